"""The word table that scripts/build_sticker_words.py generates.

Its files are sorted lines, searched in place: parsing them would cost more time and memory than the whole
plugin.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from .text import stem

DATA = Path(__file__).with_name("data")

# Hermes' install scanner objects to files over 1 MB. Each starts at the given character.
_SHARDS = {
    "0": "latin-a",
    "c": "latin-c",
    "f": "latin-f",
    "m": "latin-m",
    "r": "latin-r",
    "t": "latin-t",
    "а": "cyrillic-a",
    "з": "cyrillic-z",
    "о": "cyrillic-o",
    "с": "cyrillic-s",
    "\u2000": "han",
}
_MOST_INFLECTIONS = 40


class WordClass(StrEnum):
    """What kind of meaning a word most often has."""

    THING = "t"
    BEING = "b"
    ABSTRACT = "n"
    ACTION = "v"
    # Adjectives and adverbs, and the nouns that act like them: feelings, qualities, times and body parts.
    MODIFIER = "m"
    UNKNOWN = "u"


class Entry(NamedTuple):
    """How much a word says, its class, the emoji that it suggests, and the stems of related English words."""

    importance: float
    word_class: WordClass
    emoji: dict[str, float]
    related: dict[str, float]

    def dump(self) -> str:
        columns = [" ".join(f"{key}{_percent(w)}" for key, w in part.items()) for part in self[2:]]
        return "\t".join([_percent(self.importance) + self.word_class, *columns])


def _percent(weight: float) -> str:
    return f"{min(99, round(weight * 99)):02}"


def _weights(column: str) -> dict[str, float]:
    return {item[:-2]: int(item[-2:]) / 99 for item in column.split()}


def stem_key(root: str) -> str:
    return f"{root}~"


def phrase_key(words: Iterable[str]) -> str:
    return " ".join(map(stem, words))


def shard_of(key: str) -> str:
    return next((name for start, name in reversed(_SHARDS.items()) if key >= start), "latin-a") + ".tsv"


@cache
def _shard(name: str) -> bytes:
    return (DATA / name).read_bytes()


def _lines_starting(prefix: str) -> Iterator[str]:
    data, wanted = _shard(shard_of(prefix)), prefix.encode()

    def line_at(offset: int) -> bytes:
        return data[data.rfind(b"\n", 0, offset) + 1 : data.find(b"\n", offset)]

    offset = bisect_left(range(len(data)), wanted, key=line_at)
    while data.startswith(wanted, offset):
        line = line_at(offset)
        yield line.decode()
        offset += len(line) + 1


def _parse(line: str) -> Entry:
    _, head, *columns = line.split("\t")
    return Entry(int(head[:2]) / 99, WordClass(head[2]), *map(_weights, columns))


@lru_cache(maxsize=8192)
def lookup(key: str) -> Entry | None:
    return next(map(_parse, _lines_starting(f"{key}\t")), None)


def lookup_stem(root: str) -> Entry | None:
    """Return the entry of a reaction or an emoji's name with this stem, else of the first word with it."""
    lines = islice(_lines_starting(root), _MOST_INFLECTIONS)
    inflections = (line for line in lines if stem(line.partition("\t")[0]) == root)
    return lookup(stem_key(root)) or next(map(_parse, inflections), None)


@lru_cache(maxsize=8192)
def phrases_from(root: str) -> frozenset[str]:
    """The keys of the phrases that begin with this stem, and each longer beginning of one."""
    phrases = [line.partition("\t")[0].split() for line in _lines_starting(f"{root} ")]
    return frozenset(" ".join(words[:end]) for words in phrases for end in range(2, len(words) + 1))
