"""Reads Word, Excel and PowerPoint files, and their OpenDocument, RTF and EPUB relatives."""

from __future__ import annotations

import io
import re
import zipfile
import zlib

import anydoc

from ..errors import Failure
from . import Reading

_DOWNLOAD = "Download it with the terminal instead."
_TOO_LARGE = f"The document is too large once it is unpacked. {_DOWNLOAD}"
_MOST_UNPACKED_BYTES = 500_000_000

# Word, PowerPoint and Excel all keep text in runs, `r`, which hold their format and a text, `t`.
_TEXT_PART = re.compile(r"(?:word|ppt/\w*[sS]lides|xl|xl/worksheets)/\w+\.xml")
_RUN = re.compile(rb"<((?:[wa]:)?r)[ >](?:[^<]++|<(?!/?\1[ >]))*+</\1>")
_RUN_TEXT = re.compile(rb"(<(?:[wa]:)?t(?: [^>]*)?>\s*+)([^<]*[^<\s])")
_SCRIPT = re.compile(rb'"superscript"| baseline="[1-9]|(?P<lowered>"subscript"| baseline="-)')
# Noncharacters stand in for the marks, which anydoc would escape.
_RAISED, _LOWERED = "\ufdd0", "\ufdd1"
_MARKS = str.maketrans({_RAISED: "^", _LOWERED: "~"})
_ADJOINING_MARKS = re.compile(f"{_RAISED * 2}|{_LOWERED * 2}")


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
    return Reading(_ADJOINING_MARKS.sub("", text).translate(_MARKS))


def _mark_scripts(body: bytes) -> bytes:
    """Return the file with marks around its superscripts and subscripts. anydoc would read 10³ as 103."""
    try:
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            if sum(part.file_size for part in archive.infolist()) > _MOST_UNPACKED_BYTES:
                raise Failure(_TOO_LARGE)
            texts = {name: archive.read(name) for name in archive.namelist() if _TEXT_PART.fullmatch(name)}
            marked = {name: _RUN.sub(_mark_run, xml) for name, xml in texts.items() if _SCRIPT.search(xml)}
            if not marked:
                return body
            with zipfile.ZipFile(copy := io.BytesIO(), "w") as rewritten:
                for name in dict.fromkeys(archive.namelist()):
                    rewritten.writestr(name, marked.get(name) or archive.read(name))
            return copy.getvalue()
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):
        return body  # It is in another format, or anydoc will say what is wrong with it.


def _mark_run(run: re.Match[bytes]) -> bytes:
    if not (script := _SCRIPT.search(run[0])):
        return run[0]
    mark = (_LOWERED if script["lowered"] else _RAISED).encode()
    return _RUN_TEXT.sub(lambda text: text[1] + mark + text[2] + mark, run[0])
