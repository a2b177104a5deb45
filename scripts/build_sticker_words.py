"""Build the word table in src/telegram_stickers/picking/data/.

    npm install --prefix WORK cldr-annotations-full@49.0.0
    pip install sentence-transformers wordfreq jieba
    PYTHONPATH=src python scripts/build_sticker_words.py WORK

Anchors are phrases whose emoji are known: sticker_reactions/*.txt and CLDR's names and keywords. Every other
frequent word takes the emoji of the anchors nearest to it in a sentence embedding, and the nearest English
words as glosses, so that it can match an English description. Embeddings are cached in WORK.
"""

from __future__ import annotations

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import torch
from sentence_transformers import SentenceTransformer
from wordfreq import top_n_list, zipf_frequency

from telegram_stickers.picking.table import DATA, Entry, phrase_key, shard_of, stem_key
from telegram_stickers.picking.text import emojis, has_han, stem, tokens

MODEL = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
VOCABULARY = {"en": 22_000, "es": 14_000, "de": 14_000, "ru": 18_000, "uk": 16_000, "zh": 16_000}
GLOSS_VOCABULARY = 12_000
ALSO_MEANS, STANDS_IN, COMES_CLOSE = 0.92, 0.85, 0.72

Weights = dict[str, float]


@dataclass
class Anchor:
    emoji: Weights = field(default_factory=dict)
    reaction: bool = False
    names_emoji: bool = False
    # For a CLDR keyword, the name of each emoji that it tags.
    tags: dict[str, str] = field(default_factory=dict)


Anchors = dict[tuple[str, str], Anchor]


def merge(into: Weights, weights: Weights, scale: float = 1.0) -> None:
    for key, weight in weights.items():
        into[key] = max(into.get(key, 0), weight * scale)


def reaction_groups() -> Iterator[tuple[Weights, dict[str, list[str]]]]:
    for path in sorted(Path(__file__).with_name("sticker_reactions").glob("*.txt")):
        for block in path.read_text(encoding="utf-8").split("\n= ")[1:]:
            head, *lines = block.strip().splitlines()
            means, close = (emojis(part) for part in head.split("|"))
            weights = {emoji: COMES_CLOSE - 0.012 * rank for rank, emoji in enumerate(close)}
            weights |= dict.fromkeys(means, ALSO_MEANS) | {means[0]: 1.0}
            yield weights, {line[:2]: line[4:].split(", ") for line in lines}


def cldr(work: Path, language: str) -> Iterator[tuple[str, str, list[str]]]:
    path = work / "node_modules/cldr-annotations-full/annotations" / language / "annotations.json"
    for symbol, words in json.loads(path.read_text(encoding="utf-8"))["annotations"]["annotations"].items():
        if emojis(symbol) and "tts" in words:
            yield emojis(symbol)[0], words["tts"][0], words.get("default", [])


def plain(phrase: str) -> str:
    return " ".join(token for token in tokens(phrase) if token.isalnum())


def english_names(work: Path) -> dict[str, str]:
    return {emoji: plain(name).removesuffix(" face") for emoji, name, _ in cldr(work, "en") if plain(name)}


def neighbours(work: Path) -> dict[str, Weights]:
    """For each emoji, itself and those that can stand in for it."""
    near: dict[str, Weights] = defaultdict(dict)
    for weights, _ in reaction_groups():
        for emoji, weight in weights.items():
            if weight >= ALSO_MEANS:
                merge(near[emoji], {other: min(w, STANDS_IN) for other, w in weights.items()}, weight**0.5)
    # "cat" and "cat face"
    by_name = defaultdict(list)
    for emoji, name in english_names(work).items():
        by_name[name].append(emoji)
    for alike in by_name.values():
        for emoji in alike if len(alike) > 1 else ():
            merge(near[emoji], dict.fromkeys(alike, STANDS_IN))
    return {emoji: weights | {emoji: 1.0} for emoji, weights in near.items()}


def collect_anchors(work: Path) -> Anchors:
    anchors: Anchors = defaultdict(Anchor)
    for weights, phrases in reaction_groups():
        for language, words in phrases.items():
            for phrase in words:
                anchor = anchors[language, plain(phrase)]
                anchor.reaction = True
                merge(anchor.emoji, weights)
    near = neighbours(work)
    for language in VOCABULARY:
        tagged: dict[str, dict[str, str]] = defaultdict(dict)
        for emoji, name, keywords in cldr(work, language):
            for keyword in keywords:
                tagged[plain(keyword)][emoji] = plain(name)
            anchor = anchors[language, plain(name)]
            anchor.names_emoji = True
            merge(anchor.emoji, {emoji: 0.95} if anchor.reaction else near.get(emoji, {emoji: 1.0}))
        for keyword, found in tagged.items():
            # A keyword such as "face" tags so many emoji that it says nothing about any.
            if keyword and len(found) <= 10:
                anchors[language, keyword].tags = found
    return {key: anchor for key, anchor in anchors.items() if key[1]}


def embed(texts: list[str], saved_at: Path) -> torch.Tensor:
    known: dict[str, torch.Tensor] = {}
    if saved_at.exists():
        saved = torch.load(saved_at)
        known = dict(zip(saved["texts"], saved["vectors"], strict=True))
    if missing := sorted(set(texts) - known.keys()):
        model = SentenceTransformer(MODEL).to(torch.bfloat16)
        vectors = model.encode(missing, batch_size=512, convert_to_tensor=True)
        known |= zip(missing, vectors, strict=True)
        torch.save({"texts": list(known), "vectors": torch.stack(list(known.values()))}, saved_at)
    vectors = torch.stack([known[text] for text in texts]).float()
    # Lone words all lean one way; without the mean, unrelated words stop looking alike.
    return torch.nn.functional.normalize(vectors - vectors.mean(0))


def nearest(queries: torch.Tensor, targets: torch.Tensor, count: int) -> Iterator[list[tuple[float, int]]]:
    for chunk in queries.split(2048):
        best = (chunk @ targets.T).topk(count)
        for scores, places in zip(best.values.tolist(), best.indices.tolist(), strict=True):
            yield list(zip(scores, places, strict=True))


def ramp(value: float, low: float, high: float) -> float:
    return min(1.0, max(0.0, (value - low) / (high - low)))


def guess_emoji(near: list[tuple[float, Anchor]]) -> Weights:
    """Let the nearest anchors vote, so that one stray neighbour decides nothing."""
    best = near[0][0]
    votes: Weights = defaultdict(float)
    total = 0.0
    for similarity, anchor in near:
        vote = 2 ** ((similarity - best) / 0.06) * (1.5 if anchor.reaction else 1)
        total += vote
        for emoji, weight in anchor.emoji.items():
            votes[emoji] += vote * weight
    return {emoji: 0.95 * ramp(best, 0.4, 0.8) * (vote / total) ** 0.8 for emoji, vote in votes.items()}


def strongest(weights: Weights, count: int, floor: float) -> Weights:
    ranked = sorted(weights.items(), key=lambda item: (-item[1], item[0]))
    return {key: weight for key, weight in ranked[:count] if weight >= floor}


@cache
def frequencies(language: str) -> dict[str, float]:
    """The commonest words, spelled as in the table, on the Zipf scale. "can't" outranks "cant"."""
    words = reversed(top_n_list(language, VOCABULARY[language]))
    return {plain(word): zipf_frequency(word, language) for word in words if plain(word).isalpha()}


def importance(word: str, language: str, anchor: Anchor | None) -> float:
    """Frequent words say little, unless they name a reaction or a thing."""
    rarity = ramp(-frequencies(language).get(word, 0), -6.2, -4.7)
    if anchor and (anchor.reaction or anchor.names_emoji):
        return 0.4 + 0.6 * rarity
    return 0.8 * rarity


def word_entries(work: Path, anchors: Anchors) -> dict[tuple[str, str], Entry]:
    keys = list(
        dict.fromkeys([*anchors, *((lang, word) for lang in VOCABULARY for word in frequencies(lang))])
    )
    vectors = embed([word for _, word in keys], work / "embeddings.pt")
    place = {key: number for number, key in enumerate(keys)}
    for (language, word), anchor in anchors.items():
        # A keyword counts as far as it resembles the emoji's name: "behind" says little about a cloud.
        most = 0.5 if anchor.emoji else 0.85 - 0.03 * len(anchor.tags)
        for symbol, name in anchor.tags.items():
            likeness = float(vectors[place[language, word]] @ vectors[place[language, name]]) if name else 0
            merge(anchor.emoji, {symbol: most * (0.45 + 0.55 * ramp(likeness, 0.15, 0.55))})
    glossary = [
        word for word in list(frequencies("en"))[-GLOSS_VOCABULARY:] if importance(word, "en", None) > 0.1
    ]
    near_anchors = nearest(vectors, vectors[: len(anchors)], 12)
    near_english = nearest(vectors, vectors[[place["en", word] for word in glossary]], 8)
    by_stem = defaultdict(list)
    for language, word in anchors:
        by_stem[language, stem(word)].append((language, word))

    names = english_names(work)
    entries = {}
    for key, similar, english in zip(keys, near_anchors, near_english, strict=True):
        language, word = key
        anchor = anchors.get(key)
        emoji = dict(anchor.emoji) if anchor else {}
        if not (anchor and (anchor.reaction or anchor.names_emoji)):
            merge(emoji, guess_emoji([(score, anchors[keys[at]]) for score, at in similar]))
        for relative in () if anchor and anchor.reaction else by_stem.get((language, stem(word)), ()):
            if vectors[place[key]] @ vectors[place[relative]] > 0.45:
                merge(emoji, anchors[relative].emoji, 0.95)
        glosses: Weights = {}
        for score, at in english:
            # An English word's nearest neighbour is itself, so a synonym is weaker than a translation.
            weight = ramp(score, 0.45, 0.92) * (0.65 if language == "en" else 1 - 3 * (english[0][0] - score))
            merge(glosses, {stem(glossary[at]): weight})
        for symbol, weight in strongest(emoji, 1, 0.7).items():
            if language != "en" and " " not in (name := names.get(symbol, " ")):
                merge(glosses, {stem(name): weight})
        glosses.pop(stem(word), None)
        weight = importance(word, language, anchor)
        floor = 0.3 if weight > 0.1 else 2
        entries[key] = Entry(
            weight, strongest(emoji, 20 if anchor else 5, floor), strongest(glosses, 3, floor + 0.15)
        )
    return entries


def table(work: Path) -> dict[str, Entry]:
    anchors = collect_anchors(work)
    entries = word_entries(work, anchors)

    def claim(key: tuple[str, str]) -> float:
        """Which language gets a spelling that several share: "gift", "pan", "так"."""
        language, word = key
        is_reaction = key in anchors and anchors[key].reaction
        return frequencies(language).get(word, 0) + (language == "en") + 1.5 * is_reaction

    rows: dict[str, Entry] = {}
    for key in sorted(entries, key=claim):
        word, entry = key[1], entries[key]
        if " " not in word:
            rows[word] = entry
    # Reactions come last, and so win a stem that they share with a thing.
    for key in sorted(anchors, key=lambda key: (anchors[key].reaction, claim(key))):
        word = key[1]
        if " " in word:
            rows[phrase_key(word.split())] = entries[key]
        elif len(stem(word)) > 3 - anchors[key].reaction and not has_han(word) and entries[key].emoji:
            rows[stem_key(stem(word))] = entries[key]
    near = neighbours(work)
    for emoji, name in english_names(work).items():
        # A name ends with its noun, unless it is a phrase, such as "face with tears of joy" or "thumbs up".
        words = name.split()
        nouns = words[-1:] if len(words) == 1 or (len(words) == 2 and emoji not in near) else []
        rows[emoji] = Entry(1.0, near.get(emoji, {emoji: 1.0}), {stem(noun): 1.0 for noun in nouns})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path, help="the folder that holds node_modules")
    shards = defaultdict(list)
    for key, entry in table(parser.parse_args().work).items():
        shards[shard_of(key)].append(f"{key}\t{entry.dump()}\n".encode())
    for name, lines in shards.items():
        (DATA / name).write_bytes(b"".join(sorted(lines)))
        print(f"{name}: {len(lines)} rows, {sum(map(len, lines)) // 1024} KB")


if __name__ == "__main__":
    main()
