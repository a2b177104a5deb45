"""The characters of one PDF page, with their places."""

from __future__ import annotations

import ctypes
import math

import pypdfium2
from pypdfium2 import raw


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

        # The origin of each character that is not white space, by its index.
        self.origins: dict[int, tuple[float, float]] = {}
        x, y = ctypes.c_double(), ctypes.c_double()
        locate, handle, to_x, to_y = raw.FPDFText_GetCharOrigin, page.raw, ctypes.byref(x), ctypes.byref(y)
        for index, character in enumerate(self.source):
            if not character.isspace():
                locate(handle, index, to_x, to_y)
                self.origins[index] = x.value, y.value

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
        return math.fabs(raw.FPDFText_GetFontSize(self._page, index) * matrix.d)
