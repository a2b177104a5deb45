"""Reads a PDF: its text in reading order, with superscripts and the values of its form."""

from __future__ import annotations

from contextlib import closing

import pypdfium2

from ...errors import Failure
from .. import Reading
from . import forms, right_to_left, scripts
from .characters import Characters


def read(body: bytes) -> Reading:
    try:
        with closing(pypdfium2.PdfDocument(body)) as document:
            document.init_forms()
            pages = [_read_page(page) for page in document]
            title = document.get_metadata_value("Title")
    except pypdfium2.PdfiumError as error:
        problem = "needs a password" if "password" in str(error) else "is damaged"
        raise Failure(f"The PDF {problem}. Look for another copy.") from None
    if not any(pages):
        raise Failure("The PDF has no text, only images. It needs OCR or a vision tool.")
    blank = pages.count("")
    notes = [f"{blank} of {len(pages)} pages have no text; they may be scans."] if blank else []
    text = "\n\n".join(f"## Page {n} of {len(pages)}\n\n{text}" for n, text in enumerate(pages, 1) if text)
    return Reading(text, title, notes)


def _read_page(page: pypdfium2.PdfPage) -> str:
    with closing(page):
        characters = Characters(page.get_textpage())
        scripts.mark(characters)
        unplaced = forms.insert_values(page, characters)
        text = right_to_left.reorder(characters)
    # PDFium gives the halves of a surrogate pair apart, and has its own marks for a hyphen that ends a line.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return "\n".join([text.replace("\ufffe", "-").replace("\x02", "-"), *unplaced]).strip()
