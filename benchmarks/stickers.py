"""Score and time the send tool, with only the HTTP call to Telegram replaced.

    python benchmarks/stickers.py FILE... [--speed]

A FILE is {catalog: [{id, pack, title, emoji, description}], queries: [{text, lang, relevant: [id]}]},
like those in benchmarks/sticker_test_set/.
"""

import argparse
import json
import random
import re
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from telegram_stickers import tools
from telegram_stickers.botapi import TELEGRAM, BotApi
from telegram_stickers.picking.table import phrase_key
from telegram_stickers.picking.text import tokens
from telegram_stickers.profiles import Caller, Profile
from telegram_stickers.settings import Settings
from telegram_stickers.turn import Turn


class Telegram(BotApi):
    """Serves a catalog's packs, and keeps the id of the last sticker sent."""

    def __init__(self, catalog):
        super().__init__("1:benchmark", TELEGRAM)
        self.packs = defaultdict(list)
        for sticker in catalog:
            self.packs[sticker["pack"]].append(sticker)
        self.sent = None
        self.message_ids = count(1)

    def call(self, method, **parameters):
        if method == "sendSticker":
            self.sent = parameters["sticker"]
            return {"message_id": next(self.message_ids)}
        pack = self.packs[parameters["name"]]
        stickers = [{"file_id": s["id"], "file_unique_id": s["id"], "emoji": s["emoji"]} for s in pack]
        return {"name": parameters["name"], "title": pack[0]["title"], "stickers": stickers}


class Host:
    def __init__(self, catalog):
        self.telegram = Telegram(catalog)
        self._settings = Settings(packs=tuple(self.telegram.packs), owners=("1",))

    def settings(self):
        return self._settings

    def api(self):
        return self.telegram


@contextmanager
def installed(catalog):
    """A profile with these stickers, and a function that sends to a new chat and returns what arrived."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        host, chats = Host(catalog), count(2)
        profile = Profile(Path(home), host)
        with profile.store.transaction():
            for sticker in catalog:
                if sticker.get("description"):
                    profile.descriptions.save(sticker["id"], sticker["description"], "vision")
        profile.sync()

        def send(text):
            host.telegram.sent = None
            tools.call("send", profile, Turn(Caller(str(next(chats)))), {"sticker": text})
            return host.telegram.sent

        yield profile, send


def words_of(text):
    return phrase_key(token for token in tokens(text) if token.isalnum())


def unlisted(queries):
    """The queries that are not in the phrase list, in any inflection. The others are answered by look-up."""
    files = (Path(__file__).parent.parent / "scripts/sticker_reactions").glob("*.txt")
    lines = (line for path in files for line in path.read_text(encoding="utf-8").splitlines())
    listed = {words_of(phrase) for line in lines if line[2:4] == ": " for phrase in line[4:].split(", ")}
    return [query for query in queries if words_of(query["text"]) not in listed]


def score(catalog, queries):
    asked, right, wrong, false = Counter(), Counter(), 0, 0
    with installed(catalog) as (_, send):
        for query in queries:
            sent = send(query["text"])
            if query["relevant"]:
                asked[query["lang"]] += 1
                right[query["lang"]] += sent in query["relevant"]
                wrong += sent is not None and sent not in query["relevant"]
            else:
                false += sent is not None
    unanswerable = len(queries) - asked.total()

    def share(part, whole):
        return f"{part / whole:.0%} ({part}/{whole})" if whole else "none asked"

    print(f"  top-1 {share(right.total(), asked.total())}, English {share(right['en'], asked['en'])}")
    print(
        f"  wrong sticker {share(wrong, asked.total())}, sent when nothing fits {share(false, unanswerable)}"
    )
    print("  by language:", ", ".join(f"{lang} {right[lang] / asked[lang]:.0%}" for lang in sorted(asked)))


def enlarged(catalog, size):
    """Packs of 120. Each description gains three words from elsewhere, so that few stickers score alike."""
    chance = random.Random(0)
    words = [word for sticker in catalog for word in (sticker.get("description") or "").split()]
    for number in range(size):
        sticker = chance.choice(catalog)
        extra = " ".join(chance.choices(words, k=3)) if words else ""
        description = sticker.get("description") and f"{extra} {sticker['description']}"
        yield sticker | {"id": str(number), "pack": f"Pack{number // 120}", "description": description}


def scan(stored, text):
    """The baseline: read the catalog's JSON, and compare each word of the query with every description."""
    wanted = re.findall(r"\w{3,}", text.lower())
    described = (
        (re.findall(r"\w+", (s.get("description") or "").lower()), s["id"]) for s in json.loads(stored)
    )
    return max((sum(word in words for word in wanted), sticker_id) for words, sticker_id in described)


def timed(name, action, texts):
    """CPU time, so that a busy machine matters less."""
    times = []
    for text in texts:
        start = time.process_time()
        action(text)
        times.append((time.process_time() - start) * 1000)
    high = sorted(times)[int(len(times) * 0.95)]
    print(f"    {name}: mean {statistics.mean(times):.2f} ms, 95th percentile {high:.2f} ms")


def speed(catalog, texts, size):
    print(f"  {size:,} stickers:")
    large = list(enlarged(catalog, size))
    stored = json.dumps(large)
    with installed(large) as (profile, send):
        timed("building the index", lambda _: profile.catalog().index(), [""])
        timed("send, each query new", send, texts)
        timed("the pick alone", profile.catalog().pick, texts)
        timed("send, 16,000 characters", send, [(f"{text} " * 16_000)[:16_000] for text in texts])
        mixed = [" ".join(texts[start:] + texts * 5)[:16_000] for start in range(0, len(texts), 5)]
        timed("send, 16,000 characters of different words", send, mixed)

        def redescribe_and_send(text):
            profile.descriptions.save("0", text, "owner")
            send(text)

        timed("the first send after a description changes", redescribe_and_send, texts[:10])
        timed("baseline scan", lambda text: scan(stored, text), texts[:10])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--speed", action="store_true", help="also time a catalog enlarged to --size")
    parser.add_argument("--size", type=int, default=12_000)
    arguments = parser.parse_args()
    for path in arguments.files:
        data = json.loads(path.read_bytes())
        if arguments.speed:
            print(f"{path.name}, speed")
            speed(data["catalog"], [query["text"] for query in data["queries"]], arguments.size)
        print(f"{path.name}, all queries")
        score(data["catalog"], data["queries"])
        print(f"{path.name}, queries that are not in the phrase list")
        score(data["catalog"], unlisted(data["queries"]))


if __name__ == "__main__":
    main()
