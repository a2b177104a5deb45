"""Splits a page's Markdown into blocks, and finds the element that each came from."""

from __future__ import annotations

import random
import re
from dataclasses import dataclass

from turbohtml import Element, Text

from ..markdown import render

# A fenced block of code, a table, or any other line.
_BLOCK = re.compile(
    r"^(?:[ >-]|\d+\. )*+(`{3,})[^`\n]*\n.*?(?:^[ >]*+\1$\n*|\Z)|(?:^[ >]*+\|[^\n]*\n?)+\n*|^[^\n]+\n*",
    re.M | re.S,
)
# Each text is rendered with a marker that holds its number, and the markers are then taken out again.
# No page can forge a marker, since it holds a random number.
_OPEN, _CLOSE = f"Q{random.getrandbits(48):x}q", "q"
# How a text is rendered depends on its first and last characters, so the marker goes between them.
_INSIDE_A_WORD = re.compile(r"\w(?=\S)")
_MARKER = re.compile(f"{_OPEN}([0-9]+){_CLOSE}")
_LINK = re.compile(r"\[([^\[\]]*+)\]\([^()\n]*+\)")
_LINK_TARGET = re.compile(r"\]\([^()\n]*+\)")
_INLINE = frozenset(["a", "b", "strong", "i", "em", "code", "u", "font", "sup", "sub"])
_CONTAINERS = (
    "p, li, div, pre, table, h1, h2, h3, h4, h5, h6, dt, dd, blockquote, figcaption, section, article"
)


@dataclass(slots=True)
class Block:
    """A paragraph, heading, list item, table or piece of code: the unit that is kept or dropped whole.

    Sizes are in UTF-8 bytes, which measure Chinese and English more alike than characters or words do.
    """

    markdown: str
    text: str
    size: int
    link_size: int
    is_code: bool

    @property
    def is_table(self) -> bool:
        return self.text.startswith("|")

    @property
    def is_formula(self) -> bool:
        return self.text.startswith("$") and self.text.rstrip(".,").endswith("$")

    @property
    def is_link(self) -> bool:
        return 2 * self.link_size >= self.size

    @property
    def is_heading(self) -> bool:
        return self.text.startswith("#")


def split(root: Element) -> tuple[list[Block], list[Element]]:
    """Render `root`, and return its blocks and the element of each. This leaves markers in its texts."""
    elements = _mark_texts(root)
    blocks: list[Block] = []
    element, owners = root, []
    for match in _BLOCK.finditer(render(root)):
        pieces = _MARKER.split(match[0])
        markdown = "".join(pieces[::2])
        if len(pieces) > 1:
            element = elements[int(pieces[1])]
            # A paragraph belongs to what holds all of it, not to the span that its first word is in.
            last = elements[int(pieces[-2])]
            if last != element or element.tag in _INLINE:
                element = element.closest(_CONTAINERS) or root
        elif blocks and not any(map(str.isalnum, markdown)):
            # A rule, or the blank line of a quotation, goes with the block before it.
            blocks[-1].markdown += markdown
            continue
        text, link_size = markdown, 0
        if "](" in markdown:
            link_size = len("".join(_LINK.findall(markdown)).encode())
            text = _LINK_TARGET.sub("", markdown).replace("[", "")
        text = text.lstrip(" >-").rstrip()
        size = len(text.encode()) or 1
        blocks.append(Block(markdown, text, size, min(size, link_size), bool(match[1])))
        owners.append(element)
    return blocks, owners


def _mark_texts(root: Element) -> list[Element]:
    """Put a numbered marker into each text, and return the element for each number."""
    elements: list[Element] = []
    for node in root.descendants:
        if not isinstance(node, Text) or not (word := _INSIDE_A_WORD.search(data := node.data)):
            continue
        # A link whose text is its address is rendered short only while the two are equal.
        if isinstance(parent := node.parent, Element) and not (parent.tag == "a" and "://" in data):
            node.data = f"{data[: word.end()]}{_OPEN}{len(elements)}{_CLOSE}{data[word.end() :]}"
            elements.append(parent)
    return elements


def join(blocks: list[Block], keep: list[bool]) -> str:
    """Return the Markdown of the kept blocks."""
    # A dropped block leaves its blank line behind, or what follows would join the list or table before it.
    parts: list[str] = []
    for block, wanted in zip(blocks, keep, strict=True):
        if wanted:
            parts.append(block.markdown.rstrip("\n") + "\n")
        if block.markdown.endswith("\n\n") and parts and parts[-1] != "\n":
            parts.append("\n")
    return "".join(parts).strip()
