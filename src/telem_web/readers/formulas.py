"""Rewrites the formulas of a page as TeX between dollar signs, however the page encodes them."""

from __future__ import annotations

import re
from contextlib import suppress

from turbohtml import Document, Element, Text

from .mathml import to_tex

_TEX_SCRIPT = "script[type^='math/' i]"
# KaTeX, MathJax 3 and MediaWiki draw a formula beside a hidden copy of it in MathML.
_RENDERED = ".katex, mjx-container, .mwe-math-element"
_MATHJAX_2_OUTPUT = "[class^=MathJax]"
_SOURCE_ATTRIBUTES = ("data-latex", "data-tex", "data-math")
_FORMULA_IMAGE = re.compile(r"(?<![a-z])(?:math(?:jax|tex)?|(?:la)?tex|equation|eqn|formula)(?![a-z])", re.I)
_FORMULA_FILE = re.compile(r"(?:eqn?|equation|formula|math)[-_]?\d*\.\w+", re.I)
_FORMULA_TEXT = re.compile(
    r"\\[A-Za-z]{2,}|[\w)}]\^[\w({-]|_\{|[\w)] ?[=≤≥≠≈] ?[\w(-]|[√∑∫∏∂]|(?<![A-Za-z]{2})[A-Za-zα-ω)][²³⁰-₎]"
)
_ADDRESS = re.compile(r"://|[?&]\w+=")
_DELIMITERS = re.compile(r"^(?:\$+|\\[(\[])|(?:\$+|\\[)\]])$")


def write_formulas(document: Document) -> None:
    """Replace each formula with its TeX. Read as plain text, 10³ would be 103."""
    for script in document.select(_TEX_SCRIPT):
        while isinstance(drawn := script.previous_sibling, Element) and drawn.matches(_MATHJAX_2_OUTPUT):
            drawn.extract()
        if "mml" in (script.attr("type") or ""):
            script.insert_adjacent_html("afterend", script.text)
        else:
            _replace(script, script.text)
    for wrapper in document.select(_RENDERED):
        if (mathml := wrapper.select_one("math")) is not None:
            wrapper.replace_with(mathml)
    for formula in document.select(", ".join(f"[{name}]" for name in _SOURCE_ATTRIBUTES)):
        source = next(filter(None, map(formula.attr, _SOURCE_ATTRIBUTES)), "")
        if source.lower() not in ("true", "false") and formula.select_one("p, math") is None:
            _replace(formula, source)
    for formula in document.select(r"math, m\:math, mml\:math"):
        with suppress(RecursionError):
            _replace(formula, to_tex(formula))
    for image in document.select("img[alt]:not([alt='']), svg[aria-label], mjx-container[aria-label]"):
        description = image.attr("alt") or image.attr("aria-label") or ""
        if _is_formula(image, description):
            _replace(image, description)


def _is_formula(image: Element, description: str) -> bool:
    if _ADDRESS.search(description):
        return False
    folder, _, name = (image.attr("src") or "")[:200].partition("?")[0].rpartition("/")
    origin = f"{image.attr('class')} {image.attr('role')} {folder}"
    return bool(
        _FORMULA_IMAGE.search(origin) or _FORMULA_FILE.fullmatch(name) or _FORMULA_TEXT.search(description)
    )


def _replace(element: Element, tex: str) -> None:
    if (tex := _DELIMITERS.sub("", tex.strip()).strip()) and element.parent is not None:
        element.replace_with(Element("span", {"class": "formula"}, [Text(f"${tex}$")]))
