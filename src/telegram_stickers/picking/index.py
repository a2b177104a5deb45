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
from operator import and_, itemgetter
from typing import NamedTuple

from .table import WordClass
from .terms import Term, query_terms, word_terms
from .text import emojis

# A score is about 1 when the sticker is exactly what one word asks for.
SURE = 0.6
# To be listed, a sticker must score this much more than one that matches nothing.
_WORTH_LISTING = 0.3

# What each kind of evidence is worth, where the sticker's own emoji is 1.
_DESCRIBED = 0.9
_IMPLIED = 0.45
_TITLED = 0.68
# A related word is worth this share of the word itself, times how closely they are related.
_RELATED = 0.95
# When the emoji and the description both match, the weaker adds this share of itself.
_AGREEMENT = 0.12
# The share of a word's importance that a sticker loses by missing it. "Grabbing popcorn" can do without the
# grabbing, but a "fire truck" needs the truck.
_MISS_PENALTY = {
    WordClass.THING: 0.7,
    WordClass.BEING: 0.5,
    WordClass.ABSTRACT: 0.6,
    WordClass.UNKNOWN: 0.3,
    WordClass.ACTION: 0.1,
    WordClass.MODIFIER: 0.1,
}
_MISSED_REACTION = 0.25
# A match of this strength or more is no miss at all.
_NO_MISS = 0.35
# A score is measured against the query's most important word, and this share of each other.
_FURTHER_WORD = 0.1
# A query of nothing but weak words ("on the") is measured as if it weighed this much.
_LEAST_QUERY = 0.4
# To avoid a repeat, a sticker may score this share of the best.
_NEARLY_AS_GOOD = 0.7
# A liked sticker comes first if it scores this share of the best.
_GOOD_IF_LIKED = 0.85
_MOST_KNOWN_KEYS = 1024

Levels = list[tuple[float, int]]


class Document(NamedTuple):
    """The searchable text of one sticker."""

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
    for weight, bits in sorted(levels, key=itemgetter(0), reverse=True):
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
        return [(weight * scale, self.bits(key)) for key, weight in weights.items() if key in self._places]

    def word_levels(self, term: Term, scale: float) -> Levels:
        exact = reduce(and_, map(self.bits, term.stems)) if term.stems else 0
        return [(scale, exact), *self.levels(term.related, scale * _RELATED)]


class _Analysis(NamedTuple):
    """The stems in a text, and the emoji that its words plainly stand for."""

    stems: tuple[str, ...]
    implied: tuple[str, ...]


def _analyze(text: str) -> _Analysis:
    stems: set[str] = set()
    implied: set[str] = set()
    for term in word_terms(text):
        stems.update(term.stems)
        if term.importance > 0.6 and term.emoji and term.emoji[best := next(iter(term.emoji))] > 0.7:
            implied.add(best)
    return _Analysis(tuple(stems), tuple(implied))


class _Stakes(NamedTuple):
    """What a sticker gains by matching a term exactly, and what it loses by missing it."""

    gain: float
    loss: float

    def score(self, match: float) -> float:
        return self.gain * match - self.loss * max(0, 1 - match / _NO_MISS)


def _stakes(terms: list[Term]) -> list[_Stakes]:
    """Return each term's stakes, on the scale of scores."""
    gains = [term.importance for term in terms]
    losses = [
        term.importance * (_MISSED_REACTION if term.is_reaction else _MISS_PENALTY[term.word_class])
        for term in terms
    ]
    scale = max(min(max(gains), 1) + _FURTHER_WORD * (sum(gains) - max(gains)), _LEAST_QUERY)
    if terms[0].emoji and not terms[0].stems:
        # The very emoji that was asked for outweighs the words, but words that fit can do without it.
        gains[0], losses[0] = scale + sum(losses[1:]) + max(gains[1:], default=0) / 2, 0
    return [_Stakes(gain / scale, loss / scale) for gain, loss in zip(gains, losses, strict=True)]


class Index:
    """A search index. A sticker is known by its place in `documents`, and an earlier one wins a tie."""

    def __init__(self, documents: Sequence[Document], previous: Index | None = None) -> None:
        """Build the index. Analyzing the texts is most of the work, so it reuses those of `previous`."""
        known = previous._analyses if previous else {}
        texts = {text for document in documents for text in (document.description, document.pack_words)}
        analyses = {text: known.get(text) or _analyze(text) for text in texts}
        read_emoji = cache(emojis)
        self.documents = documents
        self._analyses: dict[str, _Analysis] = analyses
        self._emoji = _Postings([read_emoji(document.emoji) for document in documents])
        self._titled = _Postings([analyses[document.pack_words].stems for document in documents])
        self._described = _Postings([analyses[document.description].stems for document in documents])
        self._implied = _Postings([analyses[document.description].implied for document in documents])

    def _levels(self, term: Term, stakes: _Stakes, among: int) -> Levels:
        """Split the stickers by what this term adds to their scores."""
        tagged = _disjoint(self._emoji.levels(term.emoji, 1), among)
        worded = _disjoint(
            self._described.word_levels(term, _DESCRIBED)
            + self._implied.levels(term.emoji, _IMPLIED)
            + self._titled.word_levels(term, _TITLED),
            among,
        )
        return [
            (stakes.score(max(a, b) + _AGREEMENT * min(a, b)), bits)
            for a, x in tagged
            for b, y in worded
            if (bits := x & y)
        ]

    def tiers(self, query: str, among: int, floor: float) -> Iterator[tuple[float, int]]:
        """Yield the sets of stickers that score alike and at least `floor`, best first."""
        terms = query_terms(query)
        if not terms or not among:
            return
        levels = [
            self._levels(term, stakes, among) for term, stakes in zip(terms, _stakes(terms), strict=True)
        ]
        levels.sort(key=lambda found: -max(found)[0])
        # The most that the terms from each depth on can still add.
        headroom = [*accumulate((max(found)[0] for found in reversed(levels)), initial=0.0)][::-1]
        queue = [(-headroom[0], 0, 0, 0.0, among)]
        while queue:
            _, _, depth, score, bits = heapq.heappop(queue)
            if depth == len(levels):
                yield score, bits
                continue
            for weight, matching in levels[depth]:
                bound = score + weight + headroom[depth + 1]
                if bound >= floor and (left := bits & matching):
                    first = (left & -left).bit_length()
                    heapq.heappush(queue, (-round(bound, 9), first, depth + 1, score + weight, left))

    def search(self, query: str, among: int, limit: int) -> list[int]:
        """Return the best matches, including those too weak to send."""
        if not (terms := query_terms(query)):
            return []
        floor = _WORTH_LISTING - sum(stakes.loss for stakes in _stakes(terms))
        places = (place for _, bits in self.tiers(query, among, floor) for place in members(bits))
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
