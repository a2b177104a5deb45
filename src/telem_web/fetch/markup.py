"""Preparing a parsed page so that it renders as Markdown without losing code, tables or links."""

from __future__ import annotations

import re
from contextlib import suppress
from urllib.parse import urljoin

from turbohtml import Document, E, Element, Markdown, Node, Text

_STYLE = Markdown(
    inline=Markdown.Inline(sup="^"),
    strip=("b", "strong", "i", "em"),
    # The reader is a model, for which a backslash before every `_` is only noise.
    escaping=Markdown.Escaping(mode="none", asterisks=False, underscores=False),
    tables=Markdown.Tables(cell_blocks="text"),
)
_NOT_TEXT = "script, style, svg, template, iframe, canvas, video, audio, img, select, input, textarea"
_LINE_NUMBERS = "td.linenos, td.gutter, td.rouge-gutter, pre .linenos, pre .lineno"
_LAYOUT = "telem-layout"
# Shorter than this, a <noscript> is a plea to turn scripts on; forums put whole threads in longer ones.
_NOSCRIPT_CHARS = 500
_MOST_SPREAD = 20
# Tables past these limits stay as HTML, which loses nothing and takes no time.
_MOST_TABLES = 5_000
_MOST_REBUILT_CELLS = 50_000


def render(node: Node | None) -> str:
    return "" if node is None else node.to_markdown(_STYLE)


def prepare(document: Document, url: str) -> None:
    _describe_images(document)
    document.remove(f"{_NOT_TEXT}, {_LINE_NUMBERS}")
    for noscript in document.select("noscript"):
        if len(noscript.text) < _NOSCRIPT_CHARS:
            noscript.extract()
    document.strip_tags("noscript")
    _write_formulas(document)
    _undo_layout_tables(document)
    _tidy_links(document, url)
    _square_tables(document)


def _describe_images(document: Document) -> None:
    """In a table, a picture is often the value: a tick, a cross or a flag."""
    for image in document.select("td > img[alt], td > span > img[alt]"):
        image.insert_after(Text(image.attr("alt") or ""))


def _write_formulas(document: Document) -> None:
    """MathML read as text runs its symbols together. Its TeX source says what was meant."""
    document.remove(".katex-html")
    for formula in document.select("math"):
        source = formula.select_one("annotation[encoding*=tex]")
        if tex := formula.attr("alttext") if source is None else source.text:
            formula.replace_with(Text(f"${tex.strip()}$"))


def _undo_layout_tables(document: Document) -> None:
    """A Markdown cell holds one line. A table of code, articles or more tables becomes a run of blocks."""
    # `table:has(…)` would search a nested table once for each table around it.
    for block in document.select("table :is(pre, h1, h2, table)"):
        if isinstance(parent := block.parent, Element) and (table := parent.closest("table")) is not None:
            table.attrs[_LAYOUT] = ""
    for cell in document.select(f"[{_LAYOUT}] > * > tr > *"):
        cell.tag = "div"
        cell.attrs.clear()
    document.strip_tags(f"[{_LAYOUT}], [{_LAYOUT}] > *, [{_LAYOUT}] > * > tr")


def _square_tables(document: Document) -> None:
    """turbohtml leaves a table as HTML if it has merged cells, rows of unequal length or blocks in cells."""
    cells_left = _MOST_REBUILT_CELLS
    for table in document.select("table")[:_MOST_TABLES]:
        if render(table).startswith("<table") and len(cells := table.select("td, th")) <= cells_left:
            cells_left -= len(cells)
            _rebuild(table, cells)


def _rebuild(table: Element, cells: list[Element]) -> None:
    # A few bytes can ask for millions of cells.
    most = _MOST_SPREAD * len(cells)
    if sum(_span(cell, "colspan") * _span(cell, "rowspan") for cell in cells) > most:
        return
    # A merged cell is repeated in each place that it covers, but a title across a whole row is said once.
    for title in table.select("tr > [colspan]:only-child"):
        del title.attrs["colspan"]
    for cell in cells:
        cell.set_text(" ".join(render(E.div(*cell.children)).split()))
    rows = [row for row in table.rows() if any(row)]
    width = max(map(len, rows), default=0)
    if width * len(rows) <= most:
        captions = [E.p(*caption.children) for caption in table.select("caption")]
        grid = E.table(*(E.tr(*map(E.td, row + [""] * (width - len(row)))) for row in rows))
        table.replace_with(*captions, grid)


def _span(cell: Element, name: str) -> int:
    digits = re.search(r"[1-9][0-9]{0,5}", cell.attr(name) or "")
    return int(digits[0]) if digits else 1


def _tidy_links(document: Document, url: str) -> None:
    """Make links absolute, and drop what a reader cannot follow: icons, scripts, anchors and tooltips."""
    for anchor in document.select('a[href^="#"]'):
        if anchor.text.strip() in ("¶", "#", "§"):
            anchor.extract()
    document.strip_tags('a[href^="#"]:not([href^="#/"]), a[href^="javascript:" i], a[href^="data:" i]')
    if (base := document.select_one("base[href]")) is not None:
        url = absolute(url, base.attr("href") or "")
    for link in document.select("a[href]"):
        if not link.text.strip():
            link.unwrap()
    try:
        document.resolve_links(url)
    except ValueError:  # One link that does not parse ends the quick way for all of them.
        for link in document.select("a[href]"):
            link.attrs["href"] = absolute(url, link.attr("href") or "")
    for link in document.select("a[title]"):
        del link.attrs["title"]


def absolute(url: str, link: str) -> str:
    """A link that does not parse stays as it was written."""
    with suppress(ValueError):
        return urljoin(url, link.strip())
    return link
