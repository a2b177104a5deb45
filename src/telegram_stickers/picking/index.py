"""Ranking stickers.

A set of stickers is one integer with a bit for each, so thousands that match alike are scored together, and a
search visits only the combinations of matches that could still be the best.
"""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, reduce
from itertools import accumulate, chain, islice
from operator import and_
from typing import NamedTuple

from .terms import Term, query_terms, word_terms
from .text import emojis

# A score is about 1 when the sticker is exactly what one word asks for.
SURE = 0.63
WORTH_LISTING = 0.15

# What each kind of evidence is worth, where the sticker's own emoji is 1.
_DESCRIBED = 0.85
_IMPLIED = 0.6
_TITLED = 0.66
# When the emoji and the description both match, the weaker adds this share of itself.
_AGREEMENT = 0.2
# How much a further word counts against a sticker that misses it. An "evil smile" can do without the smile,
# but a "fire truck" needs the truck.
_MISSED_REACTION, _MISSED_THING = 0.4, 0.9
# A query of nothing but weak words ("on the") is measured as if it weighed this much.
_LEAST_QUERY = 0.4
# To avoid a repeat, a sticker may score this share of the best.
_NEARLY_AS_GOOD = 0.7
# A liked sticker comes first if it scores this share of the best.
_GOOD_IF_LIKED = 0.85
_MOST_KNOWN_KEYS = 1024

Levels = list[tuple[float, int]]


class Picture(NamedTuple):
    """What is known of one sticker."""

    emoji: str
    description: str
    pack_words: str


def bitset(places: Iterable[int]) -> int:
    return sum(1 << place for place in set(places))


def members(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


def _disjoint(levels: Iterable[tuple[float, int]], among: int) -> Levels:
    """Give each sticker only its best level, and those with none a level of zero."""
    merged: dict[float, int] = defaultdict(int)
    for weight, bits in sorted(levels, key=lambda level: -level[0]):
        if bits := bits & among:
            merged[weight] |= bits
            among ^= bits
    return [*merged.items(), (0.0, among)]


class _Postings:
    """Which stickers have each key. Lists are small to keep; only keys that are asked for become bits."""

    def __init__(self, keys_of_each: Sequence[Iterable[str]]) -> None:
        self._size = len(keys_of_each)
        places: dict[str, list[int]] = defaultdict(list)
        for place, keys in enumerate(keys_of_each):
            for key in keys:
                places[key].append(place)
        self._places = places
        self._known: dict[str, int] = {}

    def bits(self, key: str) -> int:
        if key not in self._places:
            return 0
        if len(self._known) > _MOST_KNOWN_KEYS:
            self._known = {}
        return self._known.get(key) or self._known.setdefault(key, self._bits(key))

    def _bits(self, key: str) -> int:
        flags = bytearray(self._size // 8 + 1)
        for place in self._places[key]:
            flags[place >> 3] |= 1 << (place & 7)
        return int.from_bytes(flags, "little")

    def levels(self, weights: dict[str, float], scale: float) -> Levels:
        return [(weight * scale, self.bits(key)) for key, weight in weights.items()]

    def word_levels(self, term: Term, scale: float) -> Levels:
        exact = reduce(and_, map(self.bits, term.stems)) if term.stems else 0
        return [(scale, exact), *self.levels(term.glosses, scale)]


class _Reading(NamedTuple):
    """The stems in a text, and the emoji that its words plainly stand for."""

    stems: tuple[str, ...]
    implied: tuple[str, ...]


def _read(text: str) -> _Reading:
    stems: set[str] = set()
    implied: set[str] = set()
    for term in word_terms(text):
        stems.update(term.stems)
        if term.importance > 0.6 and term.emoji and term.emoji[best := next(iter(term.emoji))] > 0.9:
            implied.add(best)
    return _Reading(tuple(stems), tuple(implied))


def _demand(terms: list[Term]) -> float:
    """How much of a query a sticker must meet to score 1."""
    first, *rest = sorted(terms, key=lambda term: -term.importance)
    others = sum(term.importance * (_MISSED_REACTION if term.is_reaction else _MISSED_THING) for term in rest)
    if not first.stems and first.emoji:
        # However many words come with it, the very emoji that was asked for is enough.
        others = min(others, first.importance / 2)
    return max(first.importance + others, _LEAST_QUERY)


class Index:
    """Stickers are known by their place in `pictures`, and an earlier place wins a tie."""

    def __init__(self, pictures: Sequence[Picture], previous: Index | None = None) -> None:
        """Reading the texts is most of the work, so those that `previous` has read are taken over."""
        known = previous._readings if previous else {}
        texts = {picture.description for picture in pictures} | {picture.pack_words for picture in pictures}
        readings = {text: known.get(text) or _read(text) for text in texts}
        read_emoji = cache(emojis)
        self.pictures = pictures
        self._readings: dict[str, _Reading] = readings
        self._emoji = _Postings([read_emoji(picture.emoji) for picture in pictures])
        self._titled = _Postings([readings[picture.pack_words].stems for picture in pictures])
        self._described = _Postings([readings[picture.description].stems for picture in pictures])
        self._implied = _Postings([readings[picture.description].implied for picture in pictures])

    def _levels(self, term: Term, among: int) -> Levels:
        tagged = _disjoint(self._emoji.levels(term.emoji, 1), among)
        worded = _disjoint(
            self._described.word_levels(term, _DESCRIBED)
            + self._implied.levels(term.emoji, _IMPLIED)
            + self._titled.word_levels(term, _TITLED),
            among,
        )
        both = [(max(a, b) + _AGREEMENT * min(a, b), x & y) for a, x in tagged for b, y in worded]
        return [(weight * term.importance, bits) for weight, bits in both if bits]

    def tiers(self, query: str, among: int, floor: float) -> Iterator[tuple[float, int]]:
        """Sets of stickers that score alike and at least `floor`, best first."""
        terms = query_terms(query)
        if not terms or not among:
            return
        scale = _demand(terms)
        levels = sorted((self._levels(term, among) for term in terms), key=lambda found: -max(found)[0])
        # The most that the terms from each depth on can still add.
        headroom = [*accumulate((max(found)[0] for found in reversed(levels)), initial=0.0)][::-1]
        queue = [(-headroom[0], 0, 0, 0.0, among)]
        while queue:
            _, _, depth, score, bits = heapq.heappop(queue)
            if depth == len(levels):
                yield score / scale, bits
                continue
            for weight, matching in levels[depth]:
                bound = score + weight + headroom[depth + 1]
                if bound >= floor * scale and (left := bits & matching):
                    first = (left & -left).bit_length()
                    heapq.heappush(queue, (-round(bound, 9), first, depth + 1, score + weight, left))

    def search(self, query: str, among: int, limit: int) -> list[int]:
        """The best matches, including those too weak to send."""
        places = (place for _, bits in self.tiers(query, among, WORTH_LISTING) for place in members(bits))
        return list(islice(places, limit))

    def pick(
        self, query: str, among: int, recent: Sequence[int] = (), liked: int = 0, skipped: int = 0
    ) -> int | None:
        """Return the sticker to send, or None when unsure.

        `recent`, oldest first, are repeated only if need be, but a `liked` one waits just one turn. A
        `skipped` one gives way only to a sticker that fits nearly as well.
        """
        stale, liked = bitset(recent), liked & ~bitset(recent[-1:])
        best, fitting, fresh = 0.0, 0, 0
        for score, bits in self.tiers(query, among, SURE):
            best, bits = best or score, bits & ~skipped
            if score < best * (_GOOD_IF_LIKED if fresh else _NEARLY_AS_GOOD):
                break
            if bits & liked and score >= best * _GOOD_IF_LIKED:
                return next(members(bits & liked))
            fitting, fresh = fitting or bits, fresh or bits & ~stale
            if fresh and not liked:
                break
        return next(chain(members(fresh), (place for place in recent if fitting >> place & 1)), None)
