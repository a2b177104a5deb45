"""Recognises credentials in text that is about to leave the machine."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote

from .errors import Blocked
from .hermes import profile, safety

# Telem's keys and signed tokens, which Hermes' pattern lacks, and the commonest that it has, so that
# queries are still screened if a later Hermes moves its own.
_KEY = re.compile(
    r"(?<![A-Za-z0-9])(?:(?:tlm_|sk-|gh[pousr]_|github_pat_|xox[a-z]-)[\w-]{10,}"
    r"|AKIA[A-Z0-9]{16}|AIza[\w-]{30,}|eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,})",
    re.ASCII,
)
_PARAMETER = re.compile(
    r"[?&;#]((?:(?:access|auth|id|refresh|private|api|session|x[-_]amz[-_]security)[-_]?)?token"
    r"|(?:x[-_])?api[-_]?key|(?:access|secret)[-_]?key|awsaccesskeyid|(?:client[-_]?)?secret|authorization"
    r"|(?:x[-_](?:amz|goog)[-_])?(?:signature|credentials?)|jwt|passw(?:or)?d|session_id)=[^&#\s]+",
    re.IGNORECASE,
)
_PASSWORD = re.compile(r"://[^\s/?#@:]*:[^\s/?#@]+@")
# Hermes' pattern takes a key only as a whole word, and would miss the one in `backup-hf_…`.
_KEY_BOUNDARY = re.compile(r"(?<=[A-Za-z0-9])[-_](?=[a-z0-9]{2,8}[-_][A-Za-z0-9]{24})")
_MOST_ENCODINGS = 8
_WORD = re.compile(r"(?:[A-Za-z][a-z]{0,14}|[A-Z]{1,5})\d{0,2}|\d{1,4}[a-z]{0,2}")
_UNPRONOUNCEABLE = re.compile(r"[b-df-hj-np-tv-xz]{6}")
_ARTICLE_ID = re.compile(r"[0-9a-f]{5,12}")


def _is_phrase(token: str) -> bool:
    """Return whether a key-shaped token is words, like `sk-learn-tutorial-for-beginners`."""
    pieces = [piece for piece in re.split(r"[-_.]", token) if piece]
    if len(pieces) > 3 and _ARTICLE_ID.fullmatch(pieces[-1]):
        pieces.pop()
    return len(pieces) > 1 and all(_WORD.fullmatch(p) and not _UNPRONOUNCEABLE.search(p) for p in pieces)


def _patterns() -> Iterator[re.Pattern[str]]:
    yield _KEY
    with suppress(Blocked):
        yield safety.key_pattern()


def _has_key(text: str) -> bool:
    forms = {text, _KEY_BOUNDARY.sub(" ", text)}
    matches = (match for pattern in _patterns() for form in forms for match in pattern.finditer(form))
    return any(not _is_phrase(match[0]) for match in matches)


def _decodings(text: str) -> Iterator[str]:
    """Yield the text, and then the text with each layer of percent-encoding taken off."""
    yield text
    for _ in range(_MOST_ENCODINGS):
        if (decoded := unquote(text)) == text:
            return
        yield (text := decoded)


def find_secret(text: str) -> str | None:
    """Return what kind of secret the text holds, in words that do not repeat it."""
    own_key = profile.variable("TELEM_API_KEY")
    for form in _decodings(text):
        if len(own_key) > 8 and own_key in form:
            return "your Telem key"
        if _has_key(form):
            return "something shaped like an API key or token"
        if _PASSWORD.search(form):
            return "a username or password"
        if match := _PARAMETER.search(form):
            return f"a credential in the parameter `{match[1]}`"
    return None if unquote(form) == form else "more layers of encoding than can be checked for a key"


def redact(text: str) -> str:
    """Return the text with every word that holds a secret blanked out."""
    # Whole words go first, because Hermes' masks keep the first and last characters of a key.
    if find_secret(text):
        text = re.sub(r"\S{8,}", lambda word: "[redacted]" if find_secret(word[0]) else word[0], text)
    with suppress(Blocked):
        text = safety.redact(text)
    return text
