"""What the search index holds for an entry, and how a query is read."""

from __future__ import annotations

import json
import re
import unicodedata
from contextlib import suppress

_ACCENTS = re.compile(r"(?<=[A-Za-z])[\u0300-\u036f]+")
_TERM = re.compile(r'["“„]([^"“”]+)["“”](?!\S)|(\S+)')


def without_accents(text: str) -> str:
    """Only Latin letters lose theirs. In other scripts such a mark often makes another letter."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", text)))


def terms(query: str) -> list[str]:
    """Its words, and as one term each phrase in quotes."""
    return [phrase or word for phrase, word in _TERM.findall(without_accents(query.replace("\0", " ")))]


def questions_and_answers(result: str) -> str:
    """The words in a result of Hermes' `clarify` tool, which has one question or a list of them."""
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        parsed = json.loads(result)
        asked = parsed.get("responses", [parsed])
        return "\n".join(f"{one['question']} {one.get('user_response') or ''}" for one in asked)
    return ""


def searched(role: str, text: str, data: str) -> str | None:
    """What an entry is found by. It is None where that is a message's own text, or nothing."""
    if role == "tool":
        is_question = '"clarify"' in data and json.loads(data).get("name") == "clarify"
        return without_accents(questions_and_answers(text)) or None if is_question else None
    if role == "notice":
        return None
    files = json.loads(data).get("attachments") or ()
    words = (part for file in files for part in (file["name"], file.get("transcript")) if part)
    whole = without_accents("\n".join([text, *words]))
    return None if whole == text else whole
