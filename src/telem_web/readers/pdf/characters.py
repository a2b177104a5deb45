"""The characters of one PDF page, with their places."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Iterable

import pypdfium2
from pypdfium2 import raw

_LINE = re.compile("[^\r\n]+")


class Characters:
    """The characters in PDFium's order. Coordinates are in points, and y grows upwards.

    `source` is what the page says. `text` starts as a copy, in which each pass may rewrite any character.
    """

    def __init__(self, page: pypdfium2.PdfTextPage) -> None:
        self._page = page
        count = page.count_chars()
        self.source: str = page.get_text_range()
        if len(self.source) != count:
            self.source = "".join(chr(raw.FPDFText_GetUnicode(page, index)) for index in range(count))
        self.text = list(self.source)

        # By index, the origins of the characters that are not white space. Locating each takes most of the
        # time, so unless `locate_all` has been called, a piece of one text object has only its two ends.
        self.origins = self._locate(
            index for line in _LINE.finditer(self.source) for index in self._piece_ends(*line.span())
        )

    def locate_all(self) -> None:
        self.origins = self._locate(range(len(self.source)))

    def _locate(self, indexes: Iterable[int]) -> dict[int, tuple[float, float]]:
        origins = {}
        x, y = ctypes.c_double(), ctypes.c_double()
        locate, handle, to_x, to_y = (
            raw.FPDFText_GetCharOrigin,
            self._page.raw,
            ctypes.byref(x),
            ctypes.byref(y),
        )
        for index in indexes:
            if not self.source[index].isspace():
                locate(handle, index, to_x, to_y)
                origins[index] = x.value, y.value
        return origins

    def _piece_ends(self, start: int, end: int) -> Iterable[int]:
        piece = self.source[start:end]
        objects = raw.FPDFText_CountRects(self._page.raw, start, end - start)
        if 8 * objects >= len(piece) or piece.isspace():
            return range(start, end)
        if objects <= 1:
            return end - len(piece.lstrip()), start + len(piece.rstrip()) - 1
        middle = (start + end) // 2
        return *self._piece_ends(start, middle), *self._piece_ends(middle, end)

    def extent(self, index: int) -> tuple[float, float]:
        """Return the left and right edges of a character."""
        left, _, right, _ = self._page.get_charbox(index, loose=True)
        return left, right

    def size(self, index: int) -> float:
        """Return a character's font size as it is drawn, or 0 if it is not upright."""
        matrix = raw.FS_MATRIX()
        raw.FPDFText_GetMatrix(self._page, index, matrix)
        if abs(matrix.b) > abs(matrix.a) / 100:
            return 0
        return abs(float(raw.FPDFText_GetFontSize(self._page, index) * matrix.d))
