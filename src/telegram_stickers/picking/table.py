"""The word table that scripts/build_sticker_words.py generates.

Its files are sorted lines, searched in place: parsing them would cost more time and memory than the whole
plugin.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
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


def _first_line_from(prefix: str) -> bytes:
    """The first line that sorts at or after `prefix`."""
    data = _shard(shard_of(prefix))

    def line_at(offset: int) -> bytes:
        return data[data.rfind(b"\n", 0, offset) + 1 : data.find(b"\n", offset)]

    offset = bisect_left(range(len(data)), prefix.encode(), key=line_at)
    return line_at(offset) if offset < len(data) else b""


@lru_cache(maxsize=8192)
def lookup(key: str) -> Entry | None:
    found, *columns = _first_line_from(f"{key}\t").decode().split("\t")
    return Entry(int(columns[0]) / 99, *map(_weights, columns[1:])) if found == key else None


@lru_cache(maxsize=16_384)
def begins_phrase(key: str) -> bool:
    return _first_line_from(f"{key} ").startswith(f"{key} ".encode())
