"""Turns a downloaded file into Markdown. All of the package but this module runs in a worker process."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

USE_A_BROWSER = "Use a browser tool, or another source."
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"  # The start of a .doc, .xls or .ppt file.


@dataclass(frozen=True)
class Reading:
    """What a file says, or else the address that it redirects to.

    `needs` names what seems to stand between a reader and the real page: "JavaScript" or "a login".
    """

    text: str = ""
    title: str = ""
    notes: Sequence[str] = ()
    redirect: str = ""
    needs: str = ""


def is_pdf(body: bytes | bytearray) -> bool:
    return body[:1024].lstrip().startswith(b"%PDF-")


def is_office(body: bytes | bytearray) -> bool:
    """Return whether the file is a ZIP archive, an OLE container or RTF, as office documents are."""
    return body.startswith((b"PK\x03\x04", OLE_SIGNATURE, b"{\\rtf"))
