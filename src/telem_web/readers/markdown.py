"""Renders a parsed page as Markdown without losing code, formulas, tables or links."""

from __future__ import annotations

import re
from contextlib import suppress
from urllib.parse import urljoin

from turbohtml import Document, E, Element, Markdown, Node, Text, parse

from .formulas import write_formulas
from .hidden import reveal

_STYLE = Markdown(
    inline=Markdown.Inline(sup="^", sub="~"),
    strip=("b", "strong", "i", "em"),
    # The reader is a model, for which a backslash before every `_` is only noise.
    escaping=Markdown.Escaping(mode="none", asterisks=False, underscores=False),
    tables=Markdown.Tables(cell_blocks="text"),
)
_NOT_TEXT = "script, style, svg, template, iframe, canvas, video, audio, img, select, input, textarea"
_LINE_NUMBERS = "td.linenos, td.gutter, td.rouge-gutter, pre .linenos, pre .lineno"
_LAYOUT = "telem-layout"
_MOST_SPREAD = 20
# Tables past these limits stay as HTML, which loses nothing and takes no time.
_MOST_TABLES = 5_000
_MOST_REBUILT_CELLS = 50_000


def render(node: Node) -> str:
    return node.to_markdown(_STYLE)


def fragment_to_markdown(html: str, url: str) -> str:
    document = parse(html, positions=False)
    prepare(document, url)
    return render(document)


def prepare(document: Document, url: str) -> None:
    """Rewrite the document in place so that `render` loses nothing that a reader would see."""
    reveal(document)
    write_formulas(document)
    _describe_images(document)
    document.remove(f"{_NOT_TEXT}, {_LINE_NUMBERS}")
    _mark_styled_scripts(document)
    _undo_layout_tables(document)
    _tidy_links(document, url)
    _square_tables(document)


def _describe_images(document: Document) -> None:
    """Write out the pictures that stand for a value: a tick in a table, or a symbol inside a sentence."""
    for image in document.select("img[alt]:not([alt=''])"):
        in_sentence = all(
            isinstance(node, Text) and node.data.strip()
            for node in (image.previous_sibling, image.next_sibling)
        )
        if in_sentence or image.matches("td > img, td > span > img"):
            image.insert_after(Text(image.attr("alt") or ""))


def _mark_styled_scripts(document: Document) -> None:
    """Turn raised and lowered spans, which word processors export, into <sup> and <sub>."""
    for span in document.select("span[style*=vertical-align]"):
        if match := re.search(r"vertical-align:\s*(su[pb])", span.attr("style") or ""):
            span.tag = match[1]


def _undo_layout_tables(document: Document) -> None:
    """Turn each table of code, articles or more tables into a run of blocks, since a cell holds one line."""
    # `table:has(…)` would search a nested table once for each table around it.
    for block in document.select("table :is(pre, h1, h2, table)"):
        if isinstance(parent := block.parent, Element) and (table := parent.closest("table")) is not None:
            table.attrs[_LAYOUT] = ""
    for cell in document.select(f"[{_LAYOUT}] > * > tr > *"):
        cell.tag = "div"
        cell.attrs.clear()
    document.strip_tags(f"[{_LAYOUT}], [{_LAYOUT}] > *, [{_LAYOUT}] > * > tr")


def _square_tables(document: Document) -> None:
    """Rebuild the tables that turbohtml would leave as HTML: those with merged, missing or block cells."""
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
    """Resolve a link against its page. A link that does not parse stays as it was written."""
    with suppress(ValueError):
        return urljoin(url, link.strip())
    return link
