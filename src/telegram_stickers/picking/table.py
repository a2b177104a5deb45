"""The word table that scripts/build_sticker_words.py generates.

Its files are sorted lines, searched in place: parsing them would cost more time and memory than the whole
plugin.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from .text import stem

DATA = Path(__file__).with_name("data")

# Hermes' install scanner objects to files over 1 MB. Each starts at the given character.
_SHARDS = {
    "0": "latin-a",
    "e": "latin-e",
    "p": "latin-p",
    "а": "cyrillic-a",
    "м": "cyrillic-m",
    "р": "cyrillic-r",
    "\u2000": "han",
}


class Entry(NamedTuple):
    """How much a word says, the emoji that it suggests, and the stems of English words like it."""

    importance: float
    emoji: dict[str, float]
    glosses: dict[str, float]

    def dump(self) -> str:
        columns = [" ".join(f"{key}{_percent(w)}" for key, w in part.items()) for part in self[1:]]
        return "\t".join([_percent(self.importance), *columns])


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


@lru_cache(maxsize=8192)
def lookup(key: str) -> Entry | None:
    for line in _lines_starting(f"{key}\t"):
        _, importance, *columns = line.split("\t")
        return Entry(int(importance) / 99, *map(_weights, columns))
    return None


@lru_cache(maxsize=8192)
def phrases_from(root: str) -> frozenset[str]:
    """The keys of the phrases that begin with this stem, and each longer beginning of one."""
    phrases = [line.partition("\t")[0].split() for line in _lines_starting(f"{root} ")]
    return frozenset(" ".join(words[:end]) for words in phrases for end in range(2, len(words) + 1))
