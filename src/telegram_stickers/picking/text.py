"""Cutting text into words and emoji, the same way for queries, descriptions and the word table."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

_PICTURE = (
    "[\u203c\u2049\u2139\u2194-\u21aa\u231a-\u23ff\u24c2\u25aa-\u27bf\u2934\u2935\u2b05-\u2b55"
    "\u3030\u303d\u3297\u3299\U0001f000-\U0001faff]"
)
_HAN = "\u3400-\u9fff"
_FLAG = "[\U0001f1e6-\U0001f1ff]{2}"
_KEYCAP = "[0-9#*]\u20e3"
_EMOJI = re.compile(f"{_FLAG}|{_KEYCAP}|{_PICTURE}(?:\u200d{_PICTURE})*")
_TOKEN = re.compile(f"{_EMOJI.pattern}|[{_HAN}]+|[^\\W_{_HAN}]+|[,.;:!?，。；！？、]")
_HAN_CHARACTER = re.compile(f"[{_HAN}]")
# Skin tones, gender signs, presentation selectors and apostrophes change no meaning.
_IGNORED = re.compile("[\U0001f3fb-\U0001f3ff\ufe0e\ufe0f'’ʼ`]|\u200d[\u2640\u2642]")
_GENDERED = re.compile("^[👨👩](?=\u200d)")
_COUPLES = {"💋": "💏", "❤": "💑"}
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")

_CYRILLIC_ENDING = re.compile(
    r"(?<=...)(?:[аеиіоуяю]?(?:ть|ти|ет|ёт|ит|ют|ут|ем|им|ешь|ишь|ете|ите|ємо|єш|є|ю|л[аио]?|в)"
    r"|[аяую]ющ..|ами|ями|ого|его|ому|ему|ыми|ими|[аяоеыиії][йехмяю]|ую|[аеиіїоуыья])(?:с[яь])?$"
)
_LATIN_ENDING = re.compile(r"(?<=...)(?:ings?|edly|ed|ly|[ai]e?ndo|[ai]d[oa]s?|en|[aeo]s?|(?<![su])s)$")
_DOUBLED = re.compile(r"([bdgmnprt])\1(?=ing$|ed$)")
# After one short syllable an e tells words apart: hat and hate, star and staring.
_SILENT_E = re.compile(r"([^aeiou]+[aeiou][^aeiouwxy])(?:e|es|ed|ing|ely)")


def tokens(text: str) -> list[str]:
    """Return the lower-case words, runs of Chinese characters, emoji and the marks that end a clause."""
    plain = unicodedata.normalize("NFC", _IGNORED.sub("", text)).casefold().replace("ё", "е")
    return [_neutral(token) if "\u200d" in token else token for token in _TOKEN.findall(plain)]


def _neutral(emoji: str) -> str:
    if "❤" in emoji and emoji[0] in "👨👩🧑":
        return next(couple for sign, couple in _COUPLES.items() if sign in emoji)
    return _GENDERED.sub("🧑", emoji)


def is_emoji(token: str) -> bool:
    return _EMOJI.fullmatch(token) is not None


def has_han(text: str) -> bool:
    return _HAN_CHARACTER.search(text) is not None


def emojis(text: str) -> list[str]:
    return [token for token in tokens(text) if is_emoji(token)]


def spaced(pack_name: str) -> str:
    """Put spaces in a pack's name: `HotCherry` becomes `Hot Cherry`."""
    return _CAMEL_CASE.sub(" ", pack_name)


@lru_cache(maxsize=16_384)
def stem(word: str) -> str:
    """Return roughly the part that a word's inflections share. It need not be a word itself."""
    if "а" <= word[0] <= "ґ":
        return _CYRILLIC_ENDING.sub("", word)
    if not word.isascii():
        word = "".join(c for c in unicodedata.normalize("NFD", word) if not unicodedata.combining(c)) or word
    word = re.sub(r"(?<=..)(?:ies|ied)$", "y", word)
    if match := _SILENT_E.fullmatch(word):
        return f"{match[1]}e"
    return _LATIN_ENDING.sub("", _DOUBLED.sub(r"\1", word))
