"""Reads Word, Excel and PowerPoint files, and their OpenDocument, RTF and EPUB relatives."""

from __future__ import annotations

import io
import zipfile
import zlib

import anydoc

from ..errors import Failure
from . import OLE_SIGNATURE, Reading, office_scripts

_DOWNLOAD = "Download it with the terminal instead."
_TOO_LARGE = f"The document is too large once it is unpacked. {_DOWNLOAD}"
_UNMARKED = "This old file format loses superscripts and subscripts, so 10³ reads as 103."
_MOST_UNPACKED_BYTES = 500_000_000


def read(body: bytes) -> Reading:
    try:
        text = anydoc.to_markdown_bytes(_mark_scripts(body)).strip()
    except anydoc.EncryptedError:
        raise Failure("The document needs a password. Look for another copy.") from None
    except anydoc.UnsupportedError:
        raise Failure(f"This is an archive or a damaged file, not a readable document. {_DOWNLOAD}") from None
    except anydoc.ResourceLimitError:
        raise Failure(_TOO_LARGE) from None
    except anydoc.ConvertError:
        raise Failure("The document is damaged. Look for another copy.") from None
    if not text:
        raise Failure("The document has no text. If it holds pictures, it needs OCR or a vision tool.")
    notes = [_UNMARKED] if body.startswith(OLE_SIGNATURE) else []
    return Reading(office_scripts.show_marks(text), notes=notes)


def _mark_scripts(body: bytes) -> bytes:
    """Return the file with marks around its superscripts and subscripts."""
    if body.startswith(rb"{\rtf"):
        return office_scripts.mark_rtf(body)
    try:
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            if sum(part.file_size for part in archive.infolist()) > _MOST_UNPACKED_BYTES:
                raise Failure(_TOO_LARGE)
            names = filter(office_scripts.holds_text, archive.namelist())
            if not (marked := office_scripts.mark_parts({name: archive.read(name) for name in names})):
                return body
            with zipfile.ZipFile(copy := io.BytesIO(), "w") as rewritten:
                for name in dict.fromkeys(archive.namelist()):
                    rewritten.writestr(name, marked.get(name) or archive.read(name))
            return copy.getvalue()
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):
        return body  # It is in another format, or anydoc will say what is wrong with it.
