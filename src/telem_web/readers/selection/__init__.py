"""Selects a page's main content: a trained model judges each block of its Markdown.

`scripts/train_selection.py` trains the model, and `data/NOTICE.md` credits the pages that it learned from.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby

from turbohtml import Document

from ..markdown import render
from . import blocks, model
from .outline import Metadata, Outline, build

_NAVIGATION = (
    ":is(nav, footer:not(blockquote *), dialog, [role=navigation], [role=contentinfo], [role=dialog])"
    ":not(:has(main, h1))"
)
# Past either size a page is a manual or a data dump, and its menus are too small to be worth the time.
_MOST_CHARS, _MOST_ELEMENTS = 1_000_000, 50_000
# How much a word of lost content counts beyond what it costs in F1.
_RECALL_WEIGHT = 0.2
_MOST_NEIGHBOURS, _MOST_PANEL_LINKS, _MOST_LIST_BLOCKS = 3, 8, 30
_MOST_MESSAGE_BYTES = 100
_LIST_TAGS = frozenset(["<ul>", "<ol>", "<dl>"])
_PLAIN_TAGS = frozenset(["<p>"])


def main_content(document: Document, metadata: Metadata) -> str:
    """Return the Markdown of a prepared document without the site around it. Takes the document apart."""
    page = outline_of(document, metadata)
    return render(document) if page is None else select(page, model.load().probabilities(page))


def outline_of(document: Document, metadata: Metadata) -> Outline | None:
    """Remove the navigation and return what remains, unless there is nothing or too much to judge."""
    root = document.remove(_NAVIGATION).root
    if root is None or len(root.select("*")) > _MOST_ELEMENTS or len(render(root)) > _MOST_CHARS:
        return None
    page = build(root, metadata)
    return page if page.blocks else None


def select(page: Outline, probabilities: list[float]) -> str:
    """Return the Markdown of the likeliest blocks, and of those that belong with them."""
    threshold = _best_threshold(probabilities, [block.size for block in page.blocks])
    keep = [probability >= threshold for probability in probabilities]
    _keep_panels(page, keep)
    _keep_neighbours(page, keep)
    _keep_lists(page, keep)
    _drop_hidden_messages(page, keep)
    for index in reversed(range(len(keep) - 1)):
        keep[index] |= keep[index + 1] and page.blocks[index].is_heading
    return blocks.join(page.blocks, keep)


def _best_threshold(probabilities: list[float], sizes: list[int]) -> float:
    """Return the probability down to which keeping blocks raises this page's expected F1 and recall."""
    ranked = sorted(zip(probabilities, sizes, strict=True), reverse=True)
    content = sum(probability * size for probability, size in ranked)
    kept = found = best = threshold = 0.0
    for probability, size in ranked:
        kept += size
        found += probability * size
        if (value := 2 * found / (kept + content) + _RECALL_WEIGHT * found / content) > best:
            best, threshold = value, probability
    return threshold


def _keep_panels(page: Outline, keep: list[bool]) -> None:
    """Keep the tabs and folded sections that hold or follow content, but for the links of a long menu."""
    for span in _spans("panel" in container.landmarks for container in page.containers):
        if any(keep[max(0, span.start - 1) : span.stop]):
            for index in span:
                keep[index] |= len(span) <= _MOST_PANEL_LINKS or not page.blocks[index].is_link


def _keep_neighbours(page: Outline, keep: list[bool]) -> None:
    """Extend the content over a few more blocks while they are code, tables, formulas or marked up alike."""
    for span in list(_spans(keep)):
        for edge, step in ((span.start, -1), (span.stop - 1, 1)):
            words = page.containers[edge].path_words | _PLAIN_TAGS
            for index in range(edge + step, edge + step * (_MOST_NEIGHBOURS + 1), step):
                if not 0 <= index < len(keep):
                    break
                block = page.blocks[index]
                is_alike = page.containers[index].path_words <= words and not block.is_link
                if not (is_alike or block.is_code or block.is_table or block.is_formula):
                    break
                keep[index] = True


def _keep_lists(page: Outline, keep: list[bool]) -> None:
    """Keep all of a short list if half of it is content, since a missing item would not show."""
    for container in page.tree:
        items = keep[container.start : container.end] if container.words & _LIST_TAGS else []
        if 0 < len(items) <= min(_MOST_LIST_BLOCKS, 2 * sum(items)):
            keep[container.start : container.end] = [True] * len(items)


def _drop_hidden_messages(page: Outline, keep: list[bool]) -> None:
    """Drop short hidden text, such as an "Out of stock" that a script may show. It would read as a fact.

    What follows a heading, a link, a question or a button is likely to be opened by it, and stays.
    """
    marks = [container.landmarks for container in page.containers]
    for span in _spans("hidden" in own and "panel" not in own for own in marks):
        hidden, before = page.blocks[span.start : span.stop], page.blocks[max(0, span.start - 1)]
        is_opened = (
            before.is_heading
            or before.is_link
            or before.text.rstrip("*").endswith(("?", "？", "؟"))
            or "control" in marks[max(0, span.start - 1)]
        )
        is_prose = not any(block.is_code or block.is_table or block.is_formula for block in hidden)
        if is_prose and not is_opened and sum(block.size for block in hidden) <= _MOST_MESSAGE_BYTES:
            keep[span.start : span.stop] = [False] * len(span)


def _spans(flags: Iterable[bool]) -> Iterator[range]:
    """Yield the range of each run of true flags."""
    start = 0
    for flag, group in groupby(flags):
        end = start + len(list(group))
        if flag:
            yield range(start, end)
        start = end
