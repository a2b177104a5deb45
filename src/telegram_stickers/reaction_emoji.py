"""The emoji that Telegram lets a bot react with."""

from __future__ import annotations

from functools import cache

from .errors import StickerError
from .picking.index import Document, Index, bitset
from .picking.text import emojis

# Hermes' install scanner objects to a literal zero-width joiner.
_POLITE = emojis("👍👎❤🔥🥰👏🤣😁🤔🤯😱😢🎉🤩🙏👌🕊🥱🥴😍🐳🌚🌭💯⚡🍌🏆💔🤨😐🍓🍾💋😈😴😭🤓👻👀🎃")
_POLITE += [*emojis("🙈😇😨🤝✍🤗🫡🎅🎄☃💅🤪🗿🆒💘🙉🦄😘💊🙊😎👾🤷😡"), "❤\u200d🔥", "👨\u200d💻"]
# These go only when asked for exactly, and never stand in for another emoji.
_RUDE = ["🤬", "🤮", "💩", "🤡", "🖕"]


@cache
def _index() -> Index:
    return Index([Document(emoji, "", "") for emoji in _POLITE])


def allowed_emoji(query: str) -> str:
    """Return the allowed emoji that the query names, or else the nearest in meaning: 🤣 for 😂."""
    exact = {emojis(emoji)[0]: emoji for emoji in _POLITE + _RUDE}
    if named := next((exact[emoji] for emoji in emojis(query) if emoji in exact), None):
        return named
    place = _index().pick(query, bitset(range(len(_POLITE))))
    if place is None:
        raise StickerError(f"Telegram has no such reaction. Use one of: {' '.join(_POLITE)}")
    return _POLITE[place]
