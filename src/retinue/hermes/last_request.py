"""The size of a session's last model request, which `child/chat_cache.py` leaves in the profile."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from pydantic import BaseModel, ValidationError


class LastRequest(BaseModel):
    window: int
    tokens: int  # Zero if the provider gave no count.
    parts: dict[str, int]  # In characters.
    characters_saved: int


def read_last_request(home: Path, session: str) -> LastRequest | None:
    path = home / "cache/retinue" / f"{quote(session, safe='')}.json"
    with suppress(OSError, ValidationError):
        request = LastRequest.model_validate_json(path.read_bytes())
        return request if request.parts else None
    return None
