"""Puts lines of Arabic, Hebrew and other right-to-left scripts into reading order.

A PDF stores such text in any order that draws it correctly, and PDFium reverses only some of it. So a
line is rebuilt from where its glyphs are, and Unicode's bidirectional layout is then undone.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from .characters import Characters

LETTER = re.compile("[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_PRESENTATION_FORMS = re.compile("[\ufb1d-\ufdff\ufe70-\ufefc]+")
_LIGATURE = re.compile("ل[اأإآ]|ا?لله")
_BRACKETS = {"(": ")", "[": "]", "{": "}", "«": "»"}
_MIRRORED = _BRACKETS | {closing: opening for opening, closing in _BRACKETS.items()}

# These match a line in which each glyph is one letter: its direction (L or R), a digit (N), a sign that
# joins digits (S) or clings to them (T), a per cent sign (P), or anything else (a space).
_CLASSES = {"L": "L", "R": "R", "AL": "R", "EN": "N", "AN": "N", "CS": "S", "ES": "S", "ET": "T"}
_NUMBER = "T?N+(?:SN+)*[TP]?"
_LEFT_TO_RIGHT_RUN = re.compile(f"(?:{_NUMBER})?L(?:[^R]*[LN][TP]?)?|{_NUMBER}")
_RIGHT_TO_LEFT_RUN = re.compile("R(?:[^L]*R)?")


@dataclass
class _Glyph:
    """One or more characters that are drawn as a unit, such as a ligature or a letter with its vowel."""

    text: str
    left: float
    right: float
    direction: str = " "
    has_marks: bool = False

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2


def reorder(characters: Characters) -> str:
    """Return the page's text, with each line that holds right-to-left letters in reading order."""
    if not (letters := len(LETTER.findall(characters.source))):
        return "".join(characters.text)
    characters.locate_all()
    is_mostly_right_to_left = 2 * letters > sum(map(str.isalpha, characters.source))
    return "\n".join(_line(characters, line, is_mostly_right_to_left) for line in _lines(characters))


def _lines(characters: Characters) -> Iterator[range]:
    """Yield the lines. PDFium also breaks at every raised vowel, which is no new line."""
    start = 0
    for before, after in pairwise(characters.origins):
        if after > before + 1 and "\n" in characters.text[before + 1 : after]:
            drop = abs(characters.origins[before][1] - characters.origins[after][1])
            if drop > 0.75 * max(characters.size(before), characters.size(after)):
                yield range(start, before + 1)
                start = after
    yield range(start, len(characters.text))


def _line(characters: Characters, line: range, is_mostly_right_to_left: bool) -> str:
    drawn = [index for index in line if index in characters.origins]
    if not LETTER.search(characters.source, line.start, line.stop) or not (size := characters.size(drawn[0])):
        return "".join(characters.text[line.start : line.stop])
    glyphs = sorted(_glyphs(characters, drawn), key=lambda glyph: glyph.middle)
    spaces = [characters.extent(index) for index in line if characters.source[index] == " "]
    glyphs = _with_spaces(glyphs, spaces, size)

    if _runs_right_to_left(_directions(glyphs), is_mostly_right_to_left):
        glyphs = _read_backwards(glyphs)
    else:
        for run in _RIGHT_TO_LEFT_RUN.finditer(_directions(glyphs)):
            glyphs[run.start() : run.end()] = _read_backwards(glyphs[run.start() : run.end()])
    text = _mend_brackets([glyph.text for glyph in glyphs])
    text = _PRESENTATION_FORMS.sub(lambda forms: unicodedata.normalize("NFKC", forms[0]), text)
    return unicodedata.normalize("NFC", text)


def _runs_right_to_left(directions: str, is_page_right_to_left: bool) -> bool:
    """Judge a line by the letters at its two ends, and by most of its letters or the page if they differ."""
    letters = re.sub("[^LR]", "", directions)
    is_mostly_so = 2 * letters.count("R") > len(letters)
    if letters.startswith("L") and letters.endswith("L"):
        return is_page_right_to_left and is_mostly_so
    return is_page_right_to_left or is_mostly_so or letters[:1] == letters[-1:]


def _glyphs(characters: Characters, drawn: list[int]) -> Iterator[_Glyph]:
    groups: dict[tuple[float, float], list[int]] = {}
    for index in drawn:
        groups.setdefault(characters.origins[index], []).append(index)
    for (left, _), group in groups.items():
        rights = {index: characters.extent(index)[1] for index in group}
        marks = {index for index in group if unicodedata.combining(characters.source[index])}
        source = "".join(characters.source[index] for index in group)
        if LETTER.match(source) and not _LIGATURE.fullmatch(source):
            # PDFium reverses the letters of a ligature, which share one box.
            group.sort(key=lambda index: (index in marks, -rights[index], -index))
        direction = _CLASSES.get(unicodedata.bidirectional(characters.source[group[0]]), " ")
        text = "".join(characters.text[index] for index in group)
        yield _Glyph(
            text, left, max(left, *rights.values()), "P" if source in "%٪" else direction, bool(marks)
        )


def _with_spaces(glyphs: list[_Glyph], spaces: list[tuple[float, float]], size: float) -> list[_Glyph]:
    """Put a space wherever one is drawn, and wherever the glyphs are a word's distance apart."""
    drawn = [(left + right) / 2 for left, right in spaces if right > left]
    # A space with no width is PDFium's guess, which holds only if it falls in a gap.
    guessed = [left for left, right in spaces if right <= left]
    spaced, edge = glyphs[:1], glyphs[0].right
    for before, after in pairwise(glyphs):
        # A letter with a vowel may have only the vowel's box.
        least = 0.9 if before.has_marks else 0.2
        if (
            after.left - edge > least * size
            or any(before.middle < x <= after.middle for x in drawn)
            or any(edge < x < after.left - size / 20 for x in guessed)
        ):
            spaced.append(_Glyph(" ", edge, after.left))
        spaced.append(after)
        edge = max(edge, after.right)
    return spaced


def _directions(glyphs: list[_Glyph]) -> str:
    return "".join(glyph.direction for glyph in glyphs)


def _read_backwards(glyphs: list[_Glyph]) -> list[_Glyph]:
    """Return the glyphs from right to left, except within numbers and left-to-right words."""
    glyphs = list(glyphs)
    for run in _LEFT_TO_RIGHT_RUN.finditer(_directions(glyphs)):
        glyphs[run.start() : run.end()] = reversed(glyphs[run.start() : run.end()])
    return glyphs[::-1]


def _mend_brackets(texts: list[str]) -> str:
    """Join the texts, turning the brackets round if they face outwards.

    A right-to-left line shows each bracket mirrored, and producers differ in which of the two they store.
    """
    outwards = 0
    for index, text in enumerate(texts):
        if text in _MIRRORED:
            starts_word = index == 0 or texts[index - 1] == " "
            outwards += 1 if starts_word != (text in _BRACKETS) else -1
    return "".join(_MIRRORED.get(text, text) if outwards > 0 else text for text in texts)
