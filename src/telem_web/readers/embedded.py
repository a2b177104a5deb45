"""Finds an article that a page carries only as data: in JSON-LD, or in the state of a JavaScript app."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeAlias

from turbohtml import Document

from ..text import without_targets
from .markdown import fragment_to_markdown

Json: TypeAlias = "dict[str, Json] | list[Json] | str | float | bool | None"

_STATE_ASSIGNMENT = re.compile(r"\s*(?:window|self)\.__\w+\s*=\s*(?=[{\[])")
_BODY_KEY = re.compile(
    r"(?:article|post|review|main|raw|rich|full|story|page)?_?"
    r"(?:(?:body|content|text|html|markdown|md|paragraph|block|section|element)s?_?){1,2}"
    r"|rendered|recipeIn(?:structions|gredient)",
    re.IGNORECASE,
)
_HEADING_KEYS = ("headline", "title", "heading", "name")
# Inside a body, these hold the text of the common rich-text formats.
_LEAF_KEYS = ("text", "value", "code")
_INLINE_TYPES = ("text", "span", "link", "hyperlink")
# An app's state also holds its interface's wording, and other pages.
_OTHER_CONTENT = re.compile(
    r"i18n|translation|locale|^messages$|dictionar|cookie|consent|footer|^nav|menu|related|recommend", re.I
)
_MARKUP = re.compile(r"</(?:p|div|h[1-6]|li|a|span|b|i|em|strong|su[pb]|table|pre)>|<(?:p|br ?/?)>", re.I)
_WORD = re.compile(r"\w+")
_LEAST_BODY_BYTES, _LEAST_ARTICLE_BYTES = 80, 150
_SAMPLE_CHARS, _MOST_COMPARED_CHARS = 20, 30_000


def data_scripts(document: Document) -> list[str]:
    """Return the source of each script that holds JSON."""
    scripts = document.select("script[type*=json], script:not([src], [type*=json])")
    return [
        text[match.end() if match else 0 :].strip()
        for script in scripts
        if (match := _STATE_ASSIGNMENT.match(text := script.text)) or "json" in (script.attr("type") or "")
    ]


def missing_article(scripts: list[str], shown: str, url: str, *, is_thin: bool) -> str:
    """Return the Markdown of the embedded texts that the page's own Markdown, `shown`, lacks.

    A page with text of its own is trusted, unless its data declares an article that it does not show.
    """
    found: dict[str, str] = {}
    for script in scripts:
        if is_thin or '"articleBody"' in script:
            # Sites write raw line breaks inside strings, and statements after the value.
            with suppress(ValueError, RecursionError):
                data, _ = json.JSONDecoder(strict=False).raw_decode(script)
                for heading, body in _bodies(data, url, declared_only=not is_thin):
                    found.setdefault(body, heading)
    known, parts = _letters(shown) if found else "", []
    for body, heading in found.items():
        if _is_new(letters := _letters(body), known):
            parts += [f"## {heading}", body] if heading and _letters(heading) not in known else [body]
            if len(known) < _MOST_COMPARED_CHARS:
                known += _letters(heading) + letters
    article = "\n\n".join(parts)
    return article if len(article.encode()) >= _LEAST_ARTICLE_BYTES else ""


def _bodies(data: Json, url: str, *, declared_only: bool) -> Iterator[tuple[str, str]]:
    """Yield the heading and the Markdown of each body of text in the data."""
    if isinstance(data, list):
        for item in data:
            yield from _bodies(item, url, declared_only=declared_only)
    if not isinstance(data, dict):
        return
    heading = next((text for key in _HEADING_KEYS if isinstance(text := data.get(key), str)), "")
    for key, value in data.items():
        if _OTHER_CONTENT.search(key):
            continue
        is_body = key == "articleBody" if declared_only else _is_body(key, data)
        if not is_body:
            yield from _bodies(value, url, declared_only=declared_only)
        elif len((body := _flatten(value, url)).encode()) >= _LEAST_BODY_BYTES and _is_prose(body):
            yield " ".join(html.unescape(heading).split()), body


def _is_body(key: str, owner: dict[str, Json]) -> bool:
    return bool(_BODY_KEY.fullmatch(key)) or (key, owner.get("@type")) == ("description", "JobPosting")


def _is_prose(text: str) -> bool:
    is_code = text.startswith(("{", '["', "[{", "/*", "function", "(function"))
    return not is_code and (" " in text or not text.isascii())


def _flatten(value: Json, url: str) -> str:
    """Return the Markdown of a string, a list of paragraphs or a tree of rich text."""
    if isinstance(value, str):
        if _MARKUP.search(value):
            return fragment_to_markdown(value, url)
        # JSON-LD is often escaped as if it were HTML, tags included.
        text = html.unescape(value)
        return fragment_to_markdown(text, url) if text.startswith("<") and _MARKUP.search(text) else text
    if isinstance(value, list):
        parts = [_flatten(item, url) for item in value]
        # Some formats call a whole paragraph "text" too, and then no space follows its full stop.
        are_paragraphs = all(part.endswith((".", "?", "!", "。")) for part in parts[:-1] if part)
        return "".join(parts) if any(map(_is_inline, value)) and not are_paragraphs else _paragraphs(parts)
    if not isinstance(value, dict):
        return ""
    text = _paragraphs(
        [
            _flatten(inner, url)
            for key, inner in value.items()
            if (key in (*_LEAF_KEYS, *_HEADING_KEYS[:3]) or _BODY_KEY.fullmatch(key))
            or (_holds_objects(inner) and not _OTHER_CONTENT.search(key))
        ]
    )
    marks = str(value.get("marks"))
    return f"^{text}^" if "'sup" in marks else f"~{text}~" if "'sub" in marks else text


def _paragraphs(parts: list[str]) -> str:
    return "\n\n".join(filter(None, parts))


def _holds_objects(value: Json) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(isinstance(v, dict) for v in value))


def _is_inline(node: Json) -> bool:
    if not isinstance(node, dict):
        return False
    kind = node.get("nodeType") or node.get("_type") or node.get("type")
    return kind in _INLINE_TYPES


def _letters(markdown: str) -> str:
    return "".join(_WORD.findall(without_targets(markdown).lower()))


def _is_new(letters: str, known: str) -> bool:
    """Return whether a third or more of a text is missing, judged by up to 30 samples of it."""
    starts = range(0, len(letters) - _SAMPLE_CHARS, max(_SAMPLE_CHARS, len(letters) // 30))
    missing = sum(letters[start : start + _SAMPLE_CHARS] not in known for start in starts)
    return missing > 0 and 3 * missing >= len(starts)
