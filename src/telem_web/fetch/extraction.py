"""HTML to Markdown, without the site around the page.

turbohtml renders the whole page, so code and tables come out intact. Then it renders five narrower
views of the same tree, and these vote on each block. A view's objection counts in proportion to how
much of the page it kept, so one that has missed the content altogether is hardly heard.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from turbohtml import Document, Element, Text

from .markup import prepare, render


def _named(words: str) -> str:
    # A section's id is its heading, and a manual may well have a section on "cookies" or "comments".
    return ", ".join(f"[class*={w} i], :is(div, ul, ol)[id*={w} i]:not(.section)" for w in words.split())


_NAVIGATION = "nav, footer, dialog, [role=navigation], [role=contentinfo], [role=dialog]"
_FURNITURE = (
    # Inside the content, an aside is a warning, a tip or a footnote.
    "aside:not(:is(main, article, [role=main]) *), "
    "button, form, header, figcaption, [role=banner], [role=complementary], [hidden], "
    '[aria-hidden=true], [style*="display:none"], [style*="display: none"], '
) + _named(
    "comment related sidebar footer cookie consent newsletter share social breadcrumb menu modal popup "
    "promo author recommend subscribe navbar navheader navigation"
)
_TRIMMINGS = _named(
    "review banner cta signup login toc widget testimonial filter nav pagination cart meta tags byline "
    "advert sr-only hidden disclaimer drawer carousel"
)

# Rounded from a logistic regression on the benchmark's tuning pages.
_OBJECTION = {"densest": 2.0, "main": 1.7, "article": 3.4, "unfurnished": 3.0, "untrimmed": 1.3}
_START = 1.0
_SENTENCE_BONUS = 1.8
_STRUCTURE_BONUS = 2.0
_NEIGHBOUR_WEIGHT = 0.4

# Past either size a page is a manual or a data dump, and its menus are too small to be worth the time.
_MOST_VOTED_CHARS, _MOST_VOTED_ELEMENTS = 1_000_000, 50_000

# A fenced block of code, a table, or any other line.
_BLOCK = re.compile(
    r"^(?:[ >-]|\d+\. )*+(`{3,})[^`\n]*\n.*?(?:^[ >]*+\1$\n*|\Z)|(?:^\|[^\n]*\n?)+\n*|^[^\n]+\n*", re.M | re.S
)
_MARKUP = re.compile(r"\]\([^()\n]*\)|^[ >]*\d+\. |[^\S\n]+|[-#>|*`\[\]]", re.M)
_SENTENCE_ENDS = tuple(".?!:。？！：।؟")


def to_markdown(document: Document, url: str, *, whole: bool = False) -> str:
    """The page's main content, or all of its text. Takes `document` apart."""
    prepare(document, url)
    everything = render(document)
    if whole:
        return everything
    page = render(document.remove(_NAVIGATION))
    is_huge = len(page) > _MOST_VOTED_CHARS or len(document.select("*")) > _MOST_VOTED_ELEMENTS
    content = page if is_huge else _vote(page, dict(_views(document)))
    return content or page or everything


def _views(document: Document) -> Iterator[tuple[str, str]]:
    yield "densest", render(document.main_content())
    yield "main", render(document.select_one("main, [role=main]"))
    yield "article", render(max(document.select("article:not(article article)"), key=_size, default=None))
    half = len(document.text) / 2
    for name, selector in (("unfurnished", _FURNITURE), ("untrimmed", _TRIMMINGS)):
        for element in document.select(selector):
            # `<body class="has-sidebar">` is no sidebar.
            if not _is_inline(element) and _size(element) < half:
                element.extract()
        yield name, render(document)


def _is_inline(element: Element) -> bool:
    """Taking a word out of a line would make the whole line look missing from the view."""
    neighbours = (element.previous_sibling, element.next_sibling)
    return element.matches(":is(p, pre, code, tr, dt, h1, h2, h3, h4) *") or any(
        isinstance(node, Text) and node.data.strip() for node in neighbours
    )


def _size(element: Element) -> int:
    return len(element.text)


def _lines(markdown: str) -> list[str]:
    """Each line without its markup, so that it is the same however deeply a view nests it."""
    return _MARKUP.sub("", markdown).split()


def _vote(page: str, views: dict[str, str]) -> str:
    blocks = [(match[0], lines) for match in _BLOCK.finditer(page) if (lines := _lines(match[0]))]
    sizes = [sum(map(len, lines)) for _, lines in blocks]
    scores = [_START + _bonus(block) for block, _ in blocks]
    for name, view in views.items():
        seen = set(_lines(view))
        kept = [sum(len(line) for line in lines if line in seen) for _, lines in blocks]
        weight = _OBJECTION[name] * sum(kept) / max(1, sum(sizes))
        scores = [score - weight * (1 - k / size) for score, k, size in zip(scores, kept, sizes, strict=True)]

    padded = scores[:1] + scores + scores[-1:]
    keep = [
        (1 - _NEIGHBOUR_WEIGHT) * score + _NEIGHBOUR_WEIGHT * (before + after) / 2 > 0
        for before, score, after in zip(padded, scores, padded[2:], strict=False)
    ]
    for index in reversed(range(len(blocks) - 1)):
        keep[index] |= keep[index + 1] and blocks[index][0].startswith("#")
    # A dropped block leaves its blank line behind, or what follows would join the list or table before it.
    parts = []
    for (block, _), wanted in zip(blocks, keep, strict=True):
        if wanted:
            parts.append(block.rstrip("\n") + "\n")
        if block.endswith("\n\n") and parts and parts[-1] != "\n":
            parts.append("\n")
    return "".join(parts).strip()


def _bonus(block: str) -> float:
    if "```" in block or block.startswith("|"):
        return _STRUCTURE_BONUS
    return _SENTENCE_BONUS if block.rstrip().endswith(_SENTENCE_ENDS) else 0
