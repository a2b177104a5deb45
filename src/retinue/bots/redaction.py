"""Taking keys out of what is shown or shared, including keys that no profile knows as such."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from ..hermes.secrets import HIDDEN, Secrets

# Given a word for what the secret was, such as a flag's name, it returns what to put in its place.
Substitute = Callable[[str], str]
_REFERENCE = re.compile(r"\$\{(\w+)\}")
_SECRET_WORD = re.compile(r"key|token|secret|pass|pwd|auth|cred|cookie|bearer|session|sig|header|dsn", re.I)
_SECRET_FLAGS = ("-p", "-k", "-t", "-u", "-H", "--pat", "--user")
# A flag, a path, or a package with its version.
_PLAIN = re.compile(r"[\w@~./+-]*(?:(?:==|:)(?:latest|v?\d[\d.]{0,10}))?")
_LOGIN = re.compile(r"(?<=://)([^/:@]*:(?!\d+/).*|[^/]*)@")  # A password may hold a slash.
_URL = re.compile(r"\b[a-z][a-z0-9+]{1,20}://[^\s<>\"'`)\]]*[^\s<>\"'`)\].,;]", re.I)
_LONG_WORD = re.compile(r"(?<![\w-])[\w-]{16,}", re.ASCII)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_STATED = re.compile(
    r"\b((?:password|passphrase|secret|token|api[ _-]?key)\"?\s*[:=]\s*)([^\s$\[]\S{3,})", re.I
)


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_WORD.search(name))


def _kind(char: str) -> int:
    return char.isdigit() + 2 * char.isupper()


def _changes(word: str) -> int:
    """How often it changes between small letters, capitals and digits, other than after a capital initial."""
    return sum(_kind(a) != _kind(b) and not (a.isupper() and b.islower()) for a, b in pairwise(word))


def _looks_random(word: str) -> bool:
    """A name is made of words, so it changes seldom."""
    parts = re.split(r"[_-]", word)
    mixed = [part for part in parts if not part.isalpha() and not part.isdigit()]
    if any(len(part) >= 24 or (len(part) >= 12 and _changes(part) >= 3) for part in mixed):
        return True
    return bool(_UUID.search(word)) or sum(map(_changes, parts)) >= max(5, min(len(word) / 4, 7))


class Redactor:
    def __init__(self, secrets: Secrets, substitute: Substitute = lambda _: HIDDEN) -> None:
        self._secrets, self._substitute = secrets, substitute

    def _words(self, text: str, name: str) -> str:
        """The text without known keys and random-looking words. A reference such as `${KEY}` stays."""
        parts = _REFERENCE.split(text)
        for index in range(0, len(parts), 2):
            for value in self._secrets.values:
                if value in parts[index]:
                    parts[index] = parts[index].replace(value, "\0")
            marked = _LONG_WORD.sub(lambda word: "\0" if _looks_random(word[0]) else word[0], parts[index])
            parts[index] = re.sub("\0", lambda _: self._substitute(name), marked)
        return "".join(f"${{{part}}}" if index % 2 else part for index, part in enumerate(parts))

    def value(self, name: str, value: str) -> str:
        """A value that may be a key whatever it looks like. Only a reference, or nothing, is kept."""
        rest = re.sub(r"(?i)^(Bearer|Basic|Token) ", "", value)
        return (
            value
            if not rest or _REFERENCE.fullmatch(rest)
            else value.removesuffix(rest) + self._substitute(name)
        )

    def url(self, url: str, *, keep_query: bool = False) -> str:
        """With `keep_query`, only those parameters go whose name or value looks like a key's."""

        def parameter(found: re.Match[str]) -> str:
            start, name, value = found.groups("")
            is_kept = keep_query and not is_secret_name(name)
            return start + (value if is_kept else self.value(name or "url key", value))

        url = _LOGIN.sub(lambda login: f"{self.value('login', login[1])}@", url, count=1)
        return self._words(re.sub(r"([?&#;](?:([^=&#]*)=)?)([^&#]*)", parameter, url), "url key")

    def _argument(self, word: str, flag: str) -> str:
        name, equals, value = word.partition("=")
        is_secret = flag in _SECRET_FLAGS or (
            flag.startswith("-") and "=" not in flag and is_secret_name(flag)
        )
        if is_secret and not word.startswith("--"):
            return self.value(flag, word)
        if _PLAIN.fullmatch(_REFERENCE.sub("", word)):
            return self._words(word, flag if flag.startswith("-") else "argument")
        if _URL.match(word) and len(word.split()) == 1:
            return self.url(word)
        if equals and re.fullmatch(r"[\w.-]+", name):
            is_flag = name.startswith("-")
            return f"{name}={self._argument(value, name) if is_flag else self.value(name, value)}"
        return self.value(flag if flag.startswith("-") else "argument", word)

    def command(self, words: Sequence[str]) -> list[str]:
        """Keeps only what is plainly no key: flags, paths, packages and the harmless parts of URLs."""
        return [self._argument(word, before) for before, word in pairwise(["", *words])]

    def prose(self, text: str) -> str:
        text = _URL.sub(lambda url: self.url(url[0], keep_query=True), text)
        return self._words(_STATED.sub(lambda said: said[1] + self._substitute("key"), text), "key")
