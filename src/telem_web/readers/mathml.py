"""Converts MathML to TeX. Symbols stay as their Unicode characters."""

from __future__ import annotations

import re

from turbohtml import Element

_LAYOUTS = {
    "mfrac": (2, r"\frac{{{0}}}{{{1}}}"),
    "mroot": (2, r"\sqrt[{1}]{{{0}}}"),
}
_SCRIPTS = {"msup": "^", "msub": "_", "msubsup": "_^", "mover": "^", "munder": "_", "munderover": "_^"}
_ACCENTS = {
    mark: name
    for name, marks in {
        "overline": "¯‾―_\u0304\u0305",
        "hat": "^ˆ\u0302",
        "tilde": "~˜\u0303",
        "vec": "→\u20d7",
        "dot": "˙.\u0307",
        "ddot": "¨\u0308",
    }.items()
    for mark in marks
}
_FONTS = {"bold": "mathbf", "double-struck": "mathbb", "script": "mathcal", "fraktur": "mathfrak"}
_TOKENS = ("mi", "mn", "mo", "ms", "mtext", "ci", "cn", "csymbol")
_UNSEEN = ("annotation", "annotation-xml", "mphantom")
# Function application and the invisible times, separator and plus; then what TeX would take for grouping.
_CHARACTERS = str.maketrans(
    {"\u2061": " ", "\u2062": " ", "\u2063": ",", "\u2064": "+", "{": r"\{", "}": r"\}"}
)
_SIMPLE_BASE = re.compile(r".?|[\d.]+|[^\W\d_]+|\([^()]*\)|\\\w+\{[^{}]*\}")


def to_tex(math: Element) -> str:
    """Return the author's own TeX if the formula carries it, and otherwise a translation."""
    annotation = math.select_one("annotation[encoding$=tex i]")
    source = math.attr("alttext") if annotation is None else annotation.text
    return source if source and source.strip() else " ".join(_convert(math).split())


def _name(element: Element) -> str:
    return element.tag.rpartition(":")[2]


def _convert(element: Element) -> str:
    name = _name(element)
    if name in _UNSEEN:
        return ""
    if name in _TOKENS:
        return _token(element)
    children = [child for child in element.children if isinstance(child, Element)]
    parts = [_convert(child) for child in children]
    if name == "mfrac" and len(parts) == 2 and re.fullmatch(r"0\D*", element.attr("linethickness") or ""):
        return rf"{{{parts[0]} \atop {parts[1]}}}"
    if name in _LAYOUTS and len(parts) == _LAYOUTS[name][0]:
        return _LAYOUTS[name][1].format(*parts)
    if name == "mover" and len(parts) == 2 and parts[1] in _ACCENTS:
        return rf"\{_ACCENTS[parts[1]]}{{{parts[0]}}}"
    if name in _SCRIPTS and parts:
        return _base(parts[0]) + _scripts(_SCRIPTS[name], parts[1:])
    match name:
        case "msqrt":
            return rf"\sqrt{{{_row(parts)}}}"
        case "menclose":
            notation = element.attr("notation") or "longdiv"
            return rf"\enclose{{{notation}}}{{{_row(parts)}}}"
        case "mmultiscripts" if parts:
            names = [*map(_name, children), "mprescripts"]
            split = names.index("mprescripts")
            before = _scripts("_^" * len(parts), parts[split + 1 :])
            return (before and "{}" + before) + _base(parts[0]) + _scripts("_^" * len(parts), parts[1:split])
        case "mfenced":
            separator = (element.attr("separators", ",") or "").strip()[:1] or " "
            fences = (element.attr("open", "(") or "", element.attr("close", ")") or "")
            return separator.join(parts).join(fence.translate(_CHARACTERS) for fence in fences)
        case "mtable":
            return r"\begin{matrix} " + r" \\ ".join(parts) + r" \end{matrix}"
        case "mtr" | "mlabeledtr":
            return " & ".join(parts)
        case "mspace":
            return " "
        case "apply" if children:  # Content MathML names each operation.
            return f"{parts[0] or _name(children[0])}({', '.join(parts[1:])})"
        case "semantics" | "maction":
            return "".join(parts[:1])
    return _row(parts) if children else element.text.strip()


def _token(element: Element) -> str:
    text = element.text.strip().translate(_CHARACTERS)
    if _name(element) in ("mtext", "ms"):
        return rf"\text{{{element.text}}}" if text else " "
    if font := _FONTS.get(element.attr("mathvariant") or ""):
        return rf"\{font}{{{text}}}"
    return f" {text} " if len(text) > 1 and text.isalpha() else text


def _row(parts: list[str]) -> str:
    """Join the parts, keeping neighbouring numbers apart."""
    joined: list[str] = []
    for part in filter(None, parts):
        joined.append(f" {part}" if joined and joined[-1][-1].isdigit() and part[0].isdigit() else part)
    return "".join(joined).strip()


def _base(tex: str) -> str:
    return tex.rstrip() if _SIMPLE_BASE.fullmatch(tex.strip()) else f"{{{tex}}}"


def _scripts(marks: str, parts: list[str]) -> str:
    return "".join(f"{mark}{{{part.strip()}}}" for mark, part in zip(marks, parts, strict=False) if part)
