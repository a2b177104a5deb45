"""Markdown as HTML that holds no markup of the author's, runs nothing and loads nothing."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from html import escape
from itertools import pairwise
from typing import Any
from urllib.parse import urlsplit

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from ..turns.turn import MAX_TEXT

_LONGEST_HIGHLIGHTED = 30_000
_FOLLOWABLE = re.compile(r"https?://[^/]|mailto:", re.IGNORECASE)
# Brackets count only in pairs, and a sentence's punctuation is not part of the address.
_BARE_URL = re.compile(
    r"((?<![a-z])https?://(?:[^\s<>()\"\u3000-\u303f\uff00-\uffef]|\([^\s<>()]*\))+(?<![.,;:!?'\]]))"
)
_REST_OF_ADDRESS = re.compile(r"://[\w./%=?#+:@,;~-]*[^\W_]")
_LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_RUN_OF_LINES = re.compile(r"(?:.*\n|.+){1,25}")
_OUTWARD = {"target": "_blank", "rel": "noopener noreferrer"}
_BOXES = {"[ ] ": "☐", "[x] ": "☑", "[X] ": "☑"}
_DEEPEST = 40
_FORMATTER = HtmlFormatter(nowrap=True)


def _link(url: str, label: str, **attributes: str) -> list[Token]:
    opening = Token("link_open", "a", 1, attrs={"href": url, **_OUTWARD, **attributes})
    return [opening, Token("text", "", 0, content=label), Token("link_close", "a", -1)]


def _image(token: Token, in_link: bool) -> list[Token]:
    """Loading an image tells its host that it was read, and whatever its address holds. So it is a link."""
    url, label = str(token.attrs["src"]), token.content or "Image"
    if in_link or not _FOLLOWABLE.match(url):
        return [Token("text", "", 0, content=label)]
    try:
        host = urlsplit(url).hostname
    except ValueError:
        return [Token("text", "", 0, content=label)]
    return _link(url, f"{label} (open the image at {host})", **{"class": "remote-image"})


def _safe_inline(tokens: Sequence[Token]) -> Iterator[Token]:
    links: list[bool] = []  # For each open link, whether it is kept.
    for token in tokens:
        if token.type == "link_open":
            links.append(bool(_FOLLOWABLE.match(str(token.attrs["href"]))))
            token.attrs.update(_OUTWARD)
            yield from [token] * links[-1]
        elif token.type == "link_close":
            yield from [token] * links.pop()
        elif token.type == "image":
            yield from _image(token, any(links))
        elif token.type == "text" and not links:
            for index, piece in enumerate(_BARE_URL.split(token.content)):
                yield from _link(piece, piece) if index % 2 else [Token("text", "", 0, content=piece)]
        else:
            yield token


def _keep_address(state: StateInline, silent: bool) -> bool:
    """Take the rest of an address as text, so that `__init__` in it is no emphasis."""
    found = _REST_OF_ADDRESS.match(state.src, state.pos, state.posMax)
    if silent or not found or not state.pending.endswith(("http", "https")):
        return False
    state.pending, state.pos = state.pending + found[0], found.end()
    return True


def _break_lines(tokens: Sequence[Token]) -> Iterator[Token]:
    for token in tokens:
        if token.type != "text":
            yield token
            continue
        for index, piece in enumerate(_LINE_BREAK.split(token.content)):
            yield from [Token("hardbreak", "br", 0)] * (index > 0)
            yield Token("text", "", 0, content=piece)


def _break_cells(state: StateCore) -> None:
    """Markdown has no other way to begin a line in a table's cell than `<br>`."""
    for cell, inline in pairwise(state.tokens):
        if cell.type in ("td_open", "th_open") and inline.children:
            inline.children = list(_break_lines(inline.children))


def _tick_boxes(state: StateCore) -> None:
    for item, inline in zip(state.tokens, state.tokens[2:], strict=False):
        if (
            item.type == "list_item_open"
            and inline.type == "inline"
            and (box := _BOXES.get(inline.content[:4]))
        ):
            item.attrs["class"], inline.content = "task", box + inline.content[3:]


def _make_safe(state: StateCore) -> None:
    for token in state.tokens:
        if token.children:
            token.children = list(_safe_inline(token.children))
        # A table's alignment comes as an inline style, which the Content-Security-Policy forbids.
        if style := token.attrs.pop("style", None):
            token.attrs["class"] = str(style).removeprefix("text-align:")
        if token.type in ("heading_open", "heading_close"):  # The first two levels are the screen's.
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
        if token.type == "table_open":
            token.attrs["tabindex"] = "0"


@lru_cache(maxsize=128)
def _lexer(language: str) -> Any:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


@lru_cache(maxsize=256)
def _highlighted(code: str, language: str) -> str:
    lexer = _lexer(language) if language and len(code) <= _LONGEST_HIGHLIGHTED else None
    return str(highlight(code, lexer, _FORMATTER)) if lexer else escape(code)


def _code(_: RendererHTML, tokens: Sequence[Token], index: int, __: object, env: dict[str, Any]) -> str:
    """In runs of lines, so that neither we nor the browser redo all of a long block as it grows."""
    code, language = tokens[index].content, tokens[index].info.strip().partition(" ")[0][:30]
    if env.get("growing"):  # A string that spans two runs has the wrong colour until the reply ends.
        runs = [_highlighted(run, language) for run in _RUN_OF_LINES.findall(code)]
    else:
        runs = _RUN_OF_LINES.findall(_highlighted(code, language))
    body = "".join(f'<span class="lines">{run}</span>' for run in runs)
    return (
        f'<figure class="code"><figcaption><span>{escape(language)}</span>'
        '<button type="button" data-copy>Copy</button></figcaption>'
        f'<pre tabindex="0"><code>{body}</code></pre></figure>'
    )


_PARSER = MarkdownIt("commonmark", {"html": False, "breaks": True, "maxNesting": _DEEPEST})
_PARSER.enable(["table", "strikethrough"])
# A line such as "[1]: address" would be hidden as a link's definition. Models list their sources that way.
_PARSER.disable("reference")
_PARSER.core.ruler.after("block", "tick_boxes", _tick_boxes)
_PARSER.inline.ruler.after("text", "keep_address", _keep_address)
_PARSER.core.ruler.push("break_cells", _break_cells)
_PARSER.core.ruler.push("make_safe", _make_safe)
_PARSER.add_render_rule("fence", _code)
_PARSER.add_render_rule("code_block", _code)

_AS_TYPED = MarkdownIt("zero").enable(["backticks", "fence"])
_AS_TYPED.core.ruler.push("make_safe", _make_safe)
_AS_TYPED.add_render_rule("fence", _code)
_AS_TYPED.add_render_rule("paragraph_open", lambda *_: '<p class="plain">')


def render_as_typed(text: str) -> str:
    """Only code and addresses are marked up. Every other character shows as it is."""
    return str(_AS_TYPED.render(text))


@lru_cache(maxsize=200)
def render(text: str) -> str:
    tokens = _PARSER.parse(text) if len(text) <= MAX_TEXT else []
    # The parser drops what is nested too deep.
    if len(text) > MAX_TEXT or any(token.level >= _DEEPEST - 1 for token in tokens):
        return f'<p class="plain">{escape(text)}</p>'
    return str(_PARSER.renderer.render(tokens, _PARSER.options, {}))


@dataclass(frozen=True)
class Growing:
    """A reply that is still being written, as HTML."""

    settled: str  # Its first `lines`, which more text cannot change.
    lines: int
    rest: str


def render_growing(text: str) -> Growing:
    tokens = _PARSER.parse(text)
    starts = [index for index, token in enumerate(tokens) if token.level == 0 and token.map]
    # The last block may yet turn out to continue the one before it, as "2" does when it becomes "2. b".
    cut = starts[-2] if len(starts) > 2 else 0
    settled, rest = (
        _PARSER.renderer.render(part, _PARSER.options, {"growing": True})
        for part in (tokens[:cut], tokens[cut:])
    )
    return Growing(settled, (tokens[cut].map or [0])[0] if cut else 0, rest)
