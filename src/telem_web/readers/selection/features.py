"""Describes each block of a page by numbers from 0 to 255, for the decision trees to judge."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise, repeat
from operator import add, mul

from .blocks import Block
from .outline import DENSEST, LANDMARKS, Container, Outline

_SENTENCE_ENDS = tuple(".?!:。？！：।؟")
# A block is also described by the smallest containers that hold this many blocks, and by its neighbours.
_CONTAINER_BLOCKS = (2, 6, 20)
_NEIGHBOURS = 8

Columns = dict[str, Sequence[int]]
Span = tuple[int, int]


@dataclass(frozen=True)
class WordWeights:
    """The log-odds of being main content that a word adds, in a block's ancestors, element or text.

    `page_types` has, for each type of page, the log-odds that each of a page's words adds to that type.
    """

    path: Mapping[str, float]
    element: Mapping[str, float]
    text: Mapping[str, float]
    page_types: Mapping[str, Mapping[str, float]]


def describe(page: Outline, weights: WordWeights) -> Columns:
    """Return each feature's values, one for each block."""
    count = len(page.blocks)
    columns = _text_features(page) | _place_features(page) | _word_features(page, weights)
    for name, words in weights.page_types.items():
        columns[f"page is {name}"] = _odds([_weigh(page.page_words, words)]) * count

    totals = _Totals(page.blocks, columns["score"], columns["wording score"])
    for name, spans in _surroundings(page):
        described = {span: totals.describe(*span) for span in set(spans)}
        figures = zip(*map(described.__getitem__, spans), strict=True)
        columns |= {
            f"{name}: {figure}": values for figure, values in zip(totals.FIGURES, figures, strict=True)
        }
    scores, mean = columns["score"], columns["page: score"][0]
    return columns | {
        "score above the page's": [(255 + score - mean) // 2 for score in scores],
        "score before": [0, *scores[:-1]],
        "score after": [*scores[1:], 0],
    }


def text_scale(words: Sequence[str]) -> float:
    """Return what the weights of a block's words are divided by, so that length alone adds little."""
    return math.sqrt(len(words) or 1)


def _text_features(page: Outline) -> Columns:
    blocks, title = page.blocks, page.title_words
    texts = [block.text for block in blocks]
    copies = Counter(texts)
    return {
        "size": _logs(block.size for block in blocks),
        "links": [255 * block.link_size // block.size for block in blocks],
        "ends a sentence": [text.endswith(_SENTENCE_ENDS) for text in texts],
        "structure": [2 * block.is_code or block.is_table for block in blocks],
        "list item": [block.markdown.lstrip(" >").startswith("- ") for block in blocks],
        "copies": _logs(map(copies.__getitem__, texts)),
        "title words": [255 * len(title.intersection(words)) // (len(title) + 1) for words in page.openings],
    }


def _place_features(page: Outline) -> Columns:
    blocks, indexes = page.blocks, range(len(page.blocks))
    ends = list(accumulate(block.size for block in blocks))
    title = next((index for index in indexes if blocks[index].text.startswith("# ")), None)
    columns: Columns = {
        "position": [255 * index // len(blocks) for index in indexes],
        "position in text": [255 * end // ends[-1] for end in ends],
        "depth": [min(255, container.depth) for container in page.containers],
        "after the title": [0 if title is None else max(1, min(255, 20 + i - title)) for i in indexes],
    }
    landmarks = [container.landmarks for container in page.containers]
    sizes: Counter[frozenset[str]] = Counter()
    for names, block in zip(landmarks, blocks, strict=True):
        sizes[names] += block.size
    for name in (*LANDMARKS, DENSEST):
        share = 127 * sum(size for names, size in sizes.items() if name in names) // ends[-1]
        # Being outside <main> says more when <main> holds most of the page, and the reverse.
        value = {names: (255 if name in names else 127) - share for names in sizes}
        columns[f"in {name}"] = list(map(value.__getitem__, landmarks))
    return columns


def _word_features(page: Outline, weights: WordWeights) -> Columns:
    for container in page.tree:
        if parent := container.parent:
            container.score, container.lowest = parent.score, parent.lowest
            if container.path_words is not parent.path_words:
                added = list(map(weights.path.get, container.words - parent.path_words, repeat(0.0)))
                container.score += sum(added)
                container.lowest = min(parent.lowest, *added)
    markup = [container.score + _weigh(container.words, weights.element) for container in page.containers]
    wording = [_weigh(words, weights.text) / text_scale(words) for words in page.openings]
    return {
        "markup score": _odds(markup),
        "wording score": _odds(wording),
        "score": _odds(map(add, markup, wording)),
        "lowest weight": _odds(4 * container.lowest for container in page.containers),
    }


def _weigh(words: Iterable[str], weights: Mapping[str, float]) -> float:
    return sum(map(weights.get, words, repeat(0.0)))


def _surroundings(page: Outline) -> Iterator[tuple[str, list[Span]]]:
    """Yield each kind of surroundings, with the span of blocks that it covers for each block."""
    count = len(page.blocks)
    yield "page", [(0, count)] * count
    yield "before", [(max(0, index - _NEIGHBOURS), index) for index in range(count)]
    yield "after", [(index + 1, min(count, index + 1 + _NEIGHBOURS)) for index in range(count)]
    containers = page.containers
    for least in _CONTAINER_BLOCKS:
        containers = [_holding(container, least) for container in containers]
        yield f"container of {least}", [(container.start, container.end) for container in containers]
    starts = [index for index, block in enumerate(page.blocks) if block.is_heading or not index]
    yield "section", [span for span in pairwise([*starts, count]) for _ in range(*span)]


def _holding(container: Container, least: int) -> Container:
    while container.end - container.start < least and container.parent:
        container = container.parent
    return container


class _Totals:
    """Running totals, from which any span of blocks is described in constant time."""

    FIGURES = ("share", "mean size", "links", "score", "wording")

    def __init__(self, blocks: list[Block], scores: Sequence[int], wording: Sequence[int]) -> None:
        sizes = [block.size for block in blocks]
        self._sizes = [0, *accumulate(sizes)]
        self._links = [0, *accumulate(block.link_size for block in blocks)]
        self._scores = [0, *accumulate(map(mul, scores, sizes))]
        self._wording = [0, *accumulate(wording)]

    def describe(self, start: int, end: int) -> tuple[int, ...]:
        if start >= end:
            return (0,) * len(self.FIGURES)
        size = self._sizes[end] - self._sizes[start]
        return (
            int(255 * math.sqrt(size / self._sizes[-1])),
            int(9 * math.log2(size / (end - start))),
            255 * (self._links[end] - self._links[start]) // size,
            (self._scores[end] - self._scores[start]) // size,
            (self._wording[end] - self._wording[start]) // (end - start),
        )


def _logs(values: Iterable[int]) -> list[int]:
    return [int(9 * math.log2(1 + value)) for value in values]


def _odds(scores: Iterable[float]) -> list[int]:
    return [int(128 + 127 * math.tanh(score / 6)) for score in scores]
