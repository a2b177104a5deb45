"""Reveals the content that a browser would show once it has run a page's scripts, or after a click."""

from __future__ import annotations

import re
from itertools import islice

from turbohtml import Comment, Document, Element, Node

# The class that marks a tab, an accordion's section or anything else that a reader can open.
PANEL = "telem-panel"

_PANELS = "[role=tabpanel], [hidden=until-found], .tab-pane, .tabbed-block, .accordion-collapse"
_TOGGLES = "[aria-controls]:is([role=tab], [aria-expanded]):not([aria-haspopup])"
_STREAMED_ID = re.compile(r"(.*)S:([0-9a-f]+)")
# Shorter than this, a <noscript> is a plea to turn scripts on; forums put whole threads in longer ones.
_NOSCRIPT_CHARS = 500
_MOST_FALLBACK_NODES = 100


def reveal(document: Document) -> None:
    _place_streamed_content(document)
    while shadow_roots := document.select("template[shadowrootmode]"):
        for template in reversed(shadow_roots):
            template.replace_with(*(node for fragment in template.children for node in fragment.children))
    for noscript in document.select("noscript"):
        if len(noscript.text) < _NOSCRIPT_CHARS:
            noscript.extract()
    document.strip_tags("noscript")
    _open_panels(document)


def _place_streamed_content(document: Document) -> None:
    """Move each part that React streamed at the end of the page to its placeholder, as its script would."""
    if not (parts := document.select("[hidden][id*='S:'], table[hidden] [id*='S:']")):
        return
    placeholders = {template.attr("id"): template for template in document.select("template[id]")}
    for part in parts:
        if not (match := _STREAMED_ID.fullmatch(part.attr("id") or "")):
            continue
        prefix, number = match.groups()
        if (boundary := placeholders.pop(f"{prefix}B:{number}", None)) is not None:
            _remove_fallback(boundary)
        place = boundary or placeholders.pop(f"{prefix}P:{number}", None)
        if place is not None and part not in place.ancestors:
            place.replace_with(*part.children)
        else:
            part.attrs.pop("hidden", None)


def _remove_fallback(boundary: Element) -> None:
    """Remove the "Loading…" that runs from a placeholder to the comment that closes its boundary."""
    depth = 1
    fallback: list[Node] = []
    for node in islice(boundary.next_siblings, _MOST_FALLBACK_NODES):
        if isinstance(node, Comment):
            depth += node.data.startswith("$") - (node.data == "/$")
        if not depth:
            for shown in fallback:
                shown.extract()
            return
        fallback.append(node)


def _open_panels(document: Document) -> None:
    panels = document.select(_PANELS)
    if toggles := document.select(_TOGGLES):
        opened = {name for toggle in toggles for name in (toggle.attr("aria-controls") or "").split()}
        panels += [element for element in document.select("[id]") if element.attr("id") in opened]
    for panel in panels:
        for attribute in ("hidden", "aria-hidden", "style"):
            panel.attrs.pop(attribute, None)
        panel.remove_class("hidden").add_class(PANEL)
    for details in document.select("details"):
        details.add_class(PANEL)
