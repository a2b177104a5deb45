"""Marks superscripts as `10^3^` and subscripts as `H~2~O`, as they are written for HTML."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from .characters import Characters
from .right_to_left import LETTER

_MOST_SCRIPT_CHARS = 30


@dataclass
class _Run:
    """The characters from `first` to `last`, which share a baseline."""

    first: int
    last: int
    baseline: float
    size: float


def mark(characters: Characters) -> None:
    runs = list(_runs(characters))
    base: _Run | None = None
    for index, run in enumerate(runs):
        before, after = runs[index - 1], runs[index + 1] if index + 1 < len(runs) else None
        if base and (sign := _sign(characters, run, base)) and _touch(characters, before, run):
            _join(characters, before, run)
            if after and abs(after.baseline - base.baseline) < base.size / 20:
                _join(characters, run, after)
        elif after and _is_prefix(characters, run, after):
            sign = "^"
            _join(characters, run, after)
        else:
            base, sign = run, ""
        characters.text[run.first] = sign + characters.text[run.first]
        characters.text[run.last] += sign


def _runs(characters: Characters) -> Iterator[_Run]:
    run = None
    for index, (_, y) in characters.origins.items():
        if run and -0.3 < y - run.baseline < 0.3:
            run.last = index
            continue
        if run:
            yield run
        run = _Run(index, index, y, characters.size(index))
    if run:
        yield run


def _sign(characters: Characters, run: _Run, base: _Run) -> str:
    """Return the mark for a run that is raised or lowered from `base`, and otherwise nothing."""
    if not (base.size * 0.4 < run.size < base.size * 1.05) or run.last - run.first >= _MOST_SCRIPT_CHARS:
        return ""
    # Accents and vowel signs are placed by raising them too.
    text = characters.source[run.first : run.last + 1]
    if LETTER.search(text) or any(unicodedata.category(c) in ("Mn", "Sk", "Lm") for c in text):
        return ""
    rise = (run.baseline - base.baseline) / base.size
    least = 0.1 if run.size < base.size * 0.9 else 0.25
    return "^" if least < rise < 0.75 else "~" if least < -rise < 0.5 else ""


def _is_prefix(characters: Characters, run: _Run, after: _Run) -> bool:
    """Return whether a run is raised before its text, as the number of a footnote is."""
    return (
        run.size < after.size * 0.9
        and _sign(characters, run, after) == "^"
        and _touch(characters, run, after)
    )


def _touch(characters: Characters, left: _Run, right: _Run) -> bool:
    """Return whether one run starts where the other ends, unlike the next cell or the next line."""
    gap = characters.extent(right.first)[0] - characters.extent(left.last)[1]
    size = max(left.size, right.size)
    return -1.5 * size < gap < 0.4 * size


def _join(characters: Characters, left: _Run, right: _Run) -> None:
    """Take out a line break that PDFium inferred from the change of baseline."""
    between = range(left.last + 1, right.first)
    if "\n" in characters.source[between.start : between.stop]:
        gap = characters.extent(right.first)[0] - characters.extent(left.last)[1]
        characters.text[between.start : between.stop] = [""] * len(between)
        characters.text[between.start] = " " if gap > 0.15 * max(left.size, right.size) else ""
