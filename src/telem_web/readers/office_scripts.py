"""Marks the superscripts and subscripts in an office file, since anydoc would read 10³ as 103."""

from __future__ import annotations

import re
from collections.abc import Mapping

# Noncharacters stand in for the marks, which anydoc would escape.
_RAISED, _LOWERED = "\ufdd0", "\ufdd1"
_MARKS = str.maketrans({_RAISED: "^", _LOWERED: "~"})
_ADJOINING_MARKS = re.compile(f"{_RAISED * 2}|{_LOWERED * 2}")

# Word, PowerPoint and Excel all keep text in runs, `r`, which hold their format and a text, `t`.
_OFFICE_PART = re.compile(r"(?:word|ppt/\w*[sS]lides|xl|xl/worksheets)/\w+\.xml")
_RUN = re.compile(rb"<((?:[wa]:)?r)[ >](?:[^<]++|<(?!/?\1[ >]))*+</\1>")
_RUN_TEXT = re.compile(rb"(<(?:[wa]:)?t(?: [^>]*)?>\s*+)([^<]*[^<\s])")
_RUN_SCRIPT = re.compile(rb'"superscript"| baseline="[1-9]|(?P<lowered>"subscript"| baseline="-)')

# In OpenDocument a span names a style, which either of these two parts may define.
_CONTENT, _STYLES = "content.xml", "styles.xml"
_SCRIPT_STYLE = re.compile(
    rb'<style:style [^<>]*?style:name="([^"]*)"[^<>]*(?<!/)>\s*'
    rb'<style:text-properties [^<>]*?style:text-position="(?:super|[1-9]|(?P<lowered>sub|-[1-9]))'
)
_SPAN_TAG = re.compile(rb'<text:span(?: [^<>]*?style-name="([^"]*)")?[^<>]*(?<!/)>|(?P<end></text:span>)')

_EPUB_PART = re.compile(r".*\.x?html?", re.IGNORECASE)
_EPUB_TAG = re.compile(rb"<(/?)su([pb])(?:\s[^<>]*)?(?<!/)>")

_RTF_TOKEN = re.compile(
    rb"(?P<text>(?:[^\\{}]++|\\u-?\d+ ?|\\'\w\w|\\[\\{}])++)|\\(?P<word>[a-z]+|\*)-?\d* ?|\\.|[{}]", re.DOTALL
)
# What follows `\*` is not text of the document, such as the address of a link.
_RTF_POSITIONS = {b"super": _RAISED, b"sub": _LOWERED, b"nosupersub": "", b"plain": "", b"*": ""}


def holds_text(part: str) -> bool:
    return part in (_CONTENT, _STYLES) or bool(_OFFICE_PART.fullmatch(part) or _EPUB_PART.fullmatch(part))


def mark_parts(parts: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return those parts of an archive that have something to mark, with their marks."""
    marked = {}
    for name, xml in parts.items():
        if name == _CONTENT:
            marked[name] = _mark_spans(xml, parts.get(_STYLES, b""))
        elif _EPUB_PART.fullmatch(name):
            marked[name] = _EPUB_TAG.sub(_mark_tag, xml)
        elif _RUN_SCRIPT.search(xml):
            marked[name] = _RUN.sub(_mark_run, xml)
    return {name: xml for name, xml in marked.items() if xml != parts[name]}


def mark_rtf(body: bytes) -> bytes:
    if not re.search(rb"\\su(?:per|b)(?![a-z])", body):
        return body
    positions = [""]  # One for each open group.

    def mark_text(token: re.Match[bytes]) -> bytes:
        if token[0] == b"{":
            positions.append(positions[-1])
        elif token[0] == b"}" and len(positions) > 1:
            positions.pop()
        elif token["word"] in _RTF_POSITIONS:
            positions[-1] = _RTF_POSITIONS[token["word"]]
        elif positions[-1] and token["text"] and token["text"].strip():
            mark = rb"{\uc0\u%d }" % (ord(positions[-1]) - 0x10000)
            return mark + token[0] + mark
        return token[0]

    return _RTF_TOKEN.sub(mark_text, body)


def show_marks(markdown: str) -> str:
    return _ADJOINING_MARKS.sub("", markdown).translate(_MARKS)


def _mark(*, lowered: bool) -> bytes:
    """A character reference suits a part in any encoding."""
    return b"&#%d;" % ord(_LOWERED if lowered else _RAISED)


def _mark_run(run: re.Match[bytes]) -> bytes:
    if not (script := _RUN_SCRIPT.search(run[0])):
        return run[0]
    mark = _mark(lowered=bool(script["lowered"]))
    return _RUN_TEXT.sub(lambda text: text[1] + mark + text[2] + mark, run[0])


def _mark_tag(tag: re.Match[bytes]) -> bytes:
    mark = _mark(lowered=tag[2] == b"b")
    return mark + tag[0] if tag[1] else tag[0] + mark


def _mark_spans(content: bytes, styles: bytes) -> bytes:
    # The automatic styles of `styles.xml` are its own, and may have the same names as those of the content.
    defined = styles.partition(b"<office:automatic-styles")[0] + content
    marks = {style[1]: _mark(lowered=bool(style["lowered"])) for style in _SCRIPT_STYLE.finditer(defined)}
    open_spans: list[bytes] = []

    def mark_span(tag: re.Match[bytes]) -> bytes:
        if tag["end"]:
            return (open_spans.pop() if open_spans else b"") + tag[0]
        open_spans.append(marks.get(tag[1], b""))
        return tag[0] + open_spans[-1]

    return _SPAN_TAG.sub(mark_span, content) if marks else content
