"""Reading a query or a description as terms: words and set phrases, each with what it suggests."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import Literal, NamedTuple

from .table import Entry, WordClass, lookup, lookup_stem, phrases_from
from .text import has_han, is_emoji, stem, tokens

QUERY_CHARACTERS = 200
QUERY_WORDS = 8

_UNKNOWN = Entry(0.8, WordClass.UNKNOWN, {}, {})
_LONGEST_HAN_WORD = 6
# An emoji is the agent's own summary of what it means, so it counts for more than any one word.
_EMOJI_IMPORTANCE = 1.6

_NEGATIONS = frozenset(
    {"not", "no", "never", "dont", "doesnt", "isnt", "without", "nicht", "kein", "keine", "ohne"}
    | {"nunca", "не", "без", "不", "没", "没有", "别", "不是", "不要", "不太"}
)
# Words about the request or its strength, not about the picture.
_FILLER = re.compile(
    "stickers?|emojis?|reactions?|face|feeling|mood|expression|gesture|super|totally|extremely|absolutely"
    "|ст[иі]кер.*|реакц[иі].*|очень|дуже|sehr|total|muy|cara|gesicht|表情包?|贴纸|非常|一个"
)
_STUTTER = re.compile(r"(..)\1{2,}.?")
_DRAWL = re.compile(r"(.)\1{2,}")


class Term(NamedTuple):
    """A word, a set phrase or a query's emoji: its `Entry`, and the stems that spell it."""

    importance: float
    word_class: WordClass
    emoji: dict[str, float]
    related: dict[str, float]
    stems: tuple[str, ...]

    @property
    def is_reaction(self) -> bool:
        """Tell whether it names a reaction, which many emoji can show. A thing has only one or two."""
        return sum(weight > 0.55 for weight in self.emoji.values()) > 2


def _entry(word: str) -> Entry:
    if found := lookup(_STUTTER.sub(r"\1\1", word)):  # jajajaja
        return found
    spellings = (word, _DRAWL.sub(r"\1\1", word), _DRAWL.sub(r"\1", word))  # coool, yesss
    # Diminutives and rare inflections keep the start of a known word.
    root = stem(word)
    roots = [root, *(root[:size] for size in range(len(root) - 1, max(4, len(root) - 4), -1))]
    return next(filter(None, chain(map(lookup, spellings), map(lookup_stem, roots))), _UNKNOWN)


def _split_han(run: str) -> Iterator[str]:
    """Split Chinese, which has no spaces, by taking the longest known word at each point."""
    while run:
        sizes = range(min(len(run), _LONGEST_HAN_WORD), 1, -1)
        size = next((size for size in sizes if lookup(run[:size])), 1)
        yield run[:size]
        run = run[size:]


class _Word(NamedTuple):
    term: Term | None
    phrases: frozenset[str] = frozenset()
    role: Literal["content", "negation", "filler"] = "content"


@lru_cache(maxsize=8192)
def _word(token: str) -> _Word:
    """Look a token up. An emoji or a mark has no term, and ends the clause."""
    if not token.isalnum():
        return _Word(None)
    word = _Word(Term(*_entry(token), (stem(token),)), phrases_from(stem(token)))
    if token in _NEGATIONS:
        return word._replace(role="negation")
    return word._replace(role="filler") if _FILLER.fullmatch(token) else word


def _words_and_phrases(parts: list[str]) -> Iterator[_Word]:
    """Yield the words, with the longest set phrase at each point in place of its own."""
    start = 0
    while start < len(parts):
        word, following = _word(parts[start]), start + 1
        phrases, key = word.phrases, stem(parts[start])
        for end in range(start + 1, len(parts)) if phrases else ():
            if (key := f"{key} {stem(parts[end])}") not in phrases:
                break
            if entry := lookup(key):
                word, following = _Word(Term(*entry, tuple(key.split()))), end + 1
        yield word
        start = following


def word_terms(text: str) -> list[Term]:
    """The terms of `text`. What it denies ("not angry") still has weight, but matches nothing."""
    parts = tokens(text)
    if has_han(text):
        parts = [word for part in parts for word in (_split_han(part) if has_han(part) else [part])]
    terms: list[Term] = []
    fillers: list[Term] = []
    negation: Term | None = None
    for term, _, role in _words_and_phrases([*parts, "."]):
        if term is None:
            # A negation with nothing to deny is a plain "no".
            terms += [negation] if negation else []
            negation = None
        elif role == "negation":
            negation = term
        elif role == "filler":
            fillers.append(term)
        elif term.importance > 0.1:
            # "no, never" agrees with its negation even without the comma; "no flowers" does not.
            denied = negation and not term.emoji.keys() & negation.emoji.keys()
            terms.append(Term(term.importance, WordClass.THING, {}, {}, ()) if denied else term)
            negation = None
    return terms or fillers


def query_terms(query: str) -> list[Term]:
    """Return the terms at the start of a query, so that a long one costs what a short one does."""
    query = query[:QUERY_CHARACTERS]
    distinct = list({term.stems: term for term in word_terms(query)}.values())[:QUERY_WORDS]
    # Earlier words count a little more: an evil smile is evil first.
    terms = [term._replace(importance=term.importance * 0.94**rank) for rank, term in enumerate(distinct)]
    emoji: dict[str, float] = {}
    related: dict[str, float] = {}
    for rank, symbol in enumerate(list(dict.fromkeys(filter(is_emoji, tokens(query))))[:3]):
        entry = lookup(symbol) or Entry(1, WordClass.THING, {symbol: 1}, {})
        related |= entry.related
        for other, weight in entry.emoji.items():
            emoji[other] = max(emoji.get(other, 0), weight * (1 - 0.05 * rank))
    return [Term(_EMOJI_IMPORTANCE, WordClass.THING, emoji, related, ()), *terms] if emoji else terms
