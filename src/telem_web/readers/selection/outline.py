"""The structure of a page as the model sees it: its blocks, what contains them, and its words."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from turbohtml import Document, Element

from ..hidden import PANEL
from .blocks import Block, split

LANDMARKS = {
    "main": "main, [role=main]",
    "article": "article",
    "aside": "aside, [role=complementary]",
    "header": "header, [role=banner]",
    "control": "form, button, label",
    "figure": "figcaption",
    "panel": f".{PANEL}",
    "hidden": "[hidden], [aria-hidden=true], [style*='display:none'], [style*='display: none']",
}
# The element that turbohtml's own scorer takes for the content.
DENSEST = "densest"

_NAME_WORD = re.compile(r"[A-Z]?[a-z]{2,}")
_TEXT_WORD = re.compile(r"\w+")
_SCHEMA_TYPE = re.compile(r'"@type"\s*:\s*\[?\s*"(\w+)"')
_NAMING_ATTRIBUTES = ("class", "id", "role", "itemprop")
# The first words of a block say what kind of block it is.
_OPENING_CHARS = 120


@dataclass(frozen=True)
class Metadata:
    """A page's title, and the words in its address and metadata that tell a forum from a shop."""

    title: str
    words: frozenset[str]


@dataclass(slots=True)
class Container:
    """An element that holds the blocks from `start` up to `end`."""

    parent: Container | None
    start: int
    end: int = 0
    depth: int = 0
    # The words in its tag, class and id; and those of its ancestors too.
    words: frozenset[str] = frozenset()
    path_words: frozenset[str] = frozenset()
    landmarks: frozenset[str] = frozenset()
    # The sum of the weights of `path_words`, and the lowest of them.
    score: float = 0
    lowest: float = 0


@dataclass
class Outline:
    """A page's blocks, with the container of each and the words that each begins with."""

    blocks: list[Block]
    title_words: set[str]
    page_words: set[str]
    containers: list[Container] = field(default_factory=list)
    openings: list[list[str]] = field(default_factory=list)
    # Every container, each after its parent.
    tree: list[Container] = field(default_factory=list)


def read_metadata(document: Document, url: str) -> Metadata:
    """Read the metadata of a document that still has its scripts."""
    heading, body = document.select_one("head > title, h1"), document.select_one("body")
    address = urlsplit(url)
    declared = document.select("meta[property='og:type'], meta[name=generator]")
    texts = {
        "url": (address.hostname or "").partition(".")[0] + address.path,
        "meta": " ".join(meta.attr("content") or "" for meta in declared),
        "body": "" if body is None else body.attr("class") or "",
    }
    types = [(item.attr("itemtype") or "").rpartition("/")[2] for item in document.select("[itemtype]")]
    for script in document.select("script[type*='ld+json']"):
        types += _SCHEMA_TYPE.findall(script.text)
    words = [
        f"{source}:{word}" for source, text in texts.items() for word in re.findall("[a-z]+", text.lower())
    ]
    title = "" if heading is None else heading.text
    return Metadata(title, frozenset([*words, *(f"type:{name}" for name in types)]))


def build(root: Element, metadata: Metadata) -> Outline:
    landmarks: dict[Element | None, set[str]] = {root.main_content(): {DENSEST}}
    for name, selector in LANDMARKS.items():
        for element in root.select(selector):
            landmarks.setdefault(element, set()).add(name)

    blocks, owners = split(root)
    page = Outline(blocks, set(_TEXT_WORD.findall(metadata.title.lower())), set(metadata.words))
    known = {root: Container(None, 0, len(page.blocks))}
    words_in: dict[str, frozenset[str]] = {}
    for index, (block, element) in enumerate(zip(blocks, owners, strict=True)):
        unknown = []
        while (container := known.get(element)) is None:
            unknown.append(element)
            element = parent if isinstance(parent := element.parent, Element) else root
        for element in reversed(unknown):
            names = " ".join([element.tag, *filter(None, map(element.attr, _NAMING_ATTRIBUTES))])
            if (words := words_in.get(names)) is None:
                words = words_in[names] = _words(element.tag, names)
            inside = (
                container.landmarks.union(own) if (own := landmarks.get(element)) else container.landmarks
            )
            path_words = container.path_words
            path_words = path_words if words <= path_words else path_words | words
            container = Container(container, index, 0, container.depth + 1, words, path_words, inside)
            known[element] = container
            page.tree.append(container)
        container.end = max(container.end, index + 1)
        page.containers.append(container)
        page.openings.append(_TEXT_WORD.findall(block.text[:_OPENING_CHARS].lower()))
    for container in reversed(page.tree):
        if container.parent and container.parent.end < container.end:
            container.parent.end = container.end
    page.page_words.update(*words_in.values())
    return page


def _words(tag: str, names: str) -> frozenset[str]:
    # The classes of <body> describe the whole page, as in `has-sidebar`.
    words = [] if tag == "body" else _NAME_WORD.findall(names, len(tag), 300)
    return frozenset([f"<{tag}>", *map(str.lower, words)])
