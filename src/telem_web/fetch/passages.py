"""Chooses the parts of a long text to show: one range of it, or its lead and what matches a goal."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ..text import without_targets

Span = tuple[int, int]

_GAP = "\n\n[… {count:,} characters skipped, from offset={offset} …]\n\n"
_GAP_CHARS = len(_GAP.format(count=10**7, offset=10**7))

_PASSAGE_CHARS = 600
_LEAD_SHARE = 0.2
_MOST_LEAD_CHARS = 2_000
_MOST_TERMS = 64
_MOST_CONTEXT_CHARS = 400
# Cutting words to this length lets "configure" find "configuration", in any language with endings.
_STEM_CHARS = 6
# BM25's usual constants.
_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75

_BREAKS = ("\n#", "\n\n", "\n", ". ", "。", ", ", "，", " ")
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: written without spaces, or with endings attached.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# `\w` leaves out the vowel signs of Indic scripts.
_WORD = re.compile(rf"[{_UNSPACED}]+|(?:[^\W_{_UNSPACED}]+|[\u0900-\u0963\u0966-\u0dff]+)+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_LANDMARK = re.compile(r"^#{1,6} .*\n|^\|.*\n\|[-:| ]+\|\n", re.MULTILINE)


@dataclass(frozen=True)
class _Passage:
    span: Span
    # The heading and the table header that it needs in order to make sense.
    context: tuple[Span, ...]


def span_from(text: str, start: int, limit: int) -> Span:
    """Return a span of at most `limit` characters from `start`, ending at a natural break if one is near."""
    return start, _end(text, start, limit, earliest=0.8)


def matching(text: str, goal: str, limit: int) -> list[Span]:
    """Return the lead and the best passages, in page order, within `limit` once the gaps are marked.

    Empty when no passage matches the goal.
    """
    lead = span_from(text, 0, min(int(limit * _LEAD_SHARE), _MOST_LEAD_CHARS))
    passages = list(_split(text, min(_PASSAGE_CHARS, max(50, limit // 3))))
    scores = _scores([_searchable(text, passage) for passage in passages], _terms(goal))
    if not any(scores) or lead[1] + _GAP_CHARS > limit:
        return []

    # An answer often runs on into the passage after the one that names the subject.
    near = zip([0.0, *scores], scores, [*scores[1:], 0.0], strict=False)
    scores = [score + 0.2 * before + 0.1 * after for before, score, after in near]
    chosen = [lead]
    ranked = sorted((index for index, score in enumerate(scores) if score), key=lambda i: -scores[i])
    for index in ranked[: 4 + limit // 100]:
        passage = passages[index]
        for spans in ([*passage.context, passage.span], [passage.span]):
            trial = _merge(chosen + spans)
            if sum(end - start + _GAP_CHARS for start, end in trial) <= limit:
                chosen = trial
                break
    return chosen


def quote(text: str, spans: list[Span]) -> str:
    """Return the spans' text, with each gap between or after them marked."""
    parts, position = [], 0
    for start, end in [*spans, (len(text), len(text))]:
        if start > position:
            parts.append(_GAP.format(count=start - position, offset=position))
        parts.append(text[start:end].strip("\n"))
        position = end
    return "".join(parts).rstrip()


def _end(text: str, start: int, limit: int, earliest: float) -> int:
    end = start + limit
    if end >= len(text):
        return len(text)
    for mark in _BREAKS:
        if (found := text.rfind(mark, start + int(limit * earliest), end)) > start:
            return found + len(mark.rstrip("#"))
    return end


def _split(text: str, size: int) -> Iterator[_Passage]:
    landmarks = [match.span() for match in _LANDMARK.finditer(text) if len(match[0]) < _MOST_CONTEXT_CHARS][
        ::-1
    ]
    newest: dict[str, Span] = {}
    start = 0
    while start < len(text):
        while landmarks and landmarks[-1][0] <= start:
            newest[text[landmarks[-1][0]]] = landmarks[-1]
            landmarks.pop()
        end = _end(text, start, size, earliest=0.4)
        kinds = "#|" if text[start] == "|" else "#"
        yield _Passage((start, end), tuple(newest[kind] for kind in kinds if kind in newest))
        start = end


def _searchable(text: str, passage: _Passage) -> str:
    own = " ".join(text[start:end] for start, end in (*passage.context[:1], passage.span))
    return f" {' '.join(_WORD.findall(without_targets(own).casefold()))} "


def _terms(goal: str) -> list[str]:
    """Return the search terms of a goal: whole short words, stems, and pairs of unspaced characters."""
    terms = []
    for word in _WORD.findall(goal.casefold()):
        if _IS_UNSPACED.match(word):
            terms += [word[start : start + 2] for start in range(max(1, len(word) - 1))]
        elif len(word) < 4 or not word.isalpha():
            terms.append(f" {word} ")
        else:
            terms.append(f" {word[:_STEM_CHARS].removesuffix('s') if len(word) > 4 else word}")
            # The very word counts for more than a relative of it.
            terms.append(f" {word} ")
    return list(dict.fromkeys(terms))[:_MOST_TERMS]


def _scores(passages: list[str], terms: list[str]) -> list[float]:
    """Score the passages by BM25. Counting a goal's few terms is far quicker than indexing the page."""
    mean = sum(map(len, passages)) / len(passages)
    damping = [_SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * len(p) / mean) for p in passages]
    scores = [0.0] * len(passages)
    for term in terms:
        counts = {index: count for index, passage in enumerate(passages) if (count := passage.count(term))}
        rarity = math.log(1 + (len(passages) - len(counts) + 0.5) / (len(counts) + 0.5))
        for index, count in counts.items():
            scores[index] += rarity * count / (count + damping[index])
    return scores


def _merge(spans: list[Span]) -> list[Span]:
    """Join the spans that overlap, or whose gap is shorter than its marker would be."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start - merged[-1][1] <= _GAP_CHARS:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
