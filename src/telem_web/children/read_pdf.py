"""The text of one PDF. PDFium is not thread-safe, and a hostile file can keep it busy."""

import json
import sys
from typing import Any

import pypdfium2  # type: ignore[import-untyped]


def read(content: bytes) -> dict[str, Any]:
    try:
        document = pypdfium2.PdfDocument(content)
        pages = [page.get_textpage().get_text_range() for page in document]
    except pypdfium2.PdfiumError as error:
        problem = "needs a password" if "password" in str(error) else "is damaged"
        return {"error": f"The PDF {problem}. Look for another copy."}
    return {"result": {"title": document.get_metadata_value("Title"), "pages": pages}}


if __name__ == "__main__":
    json.dump(read(sys.stdin.buffer.read()), sys.stdout)
