"""The stickers in use at one moment: by id, by pack and by meaning."""

from __future__ import annotations

import random
import re
import threading
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from .errors import StickerError
from .packs import Pack
from .picking.index import Document, Index, bitset
from .picking.text import spaced, tokens
from .settings import pack_name
from .store import Store

_SHOWN_CHARACTERS = 140
_SHOWN_EMOJI = 80
# Each 👎 more than the likes leaves a sticker this share of its chances.
_CHANCE_AFTER_DISLIKE = 0.25
_ID = re.compile(r"(?:(?P<pack>[A-Za-z]\w{0,63}):|#)(?P<number>[0-9]{1,200})", re.ASCII)


class Sticker(NamedTuple):
    pack: Pack
    key: int
    number: int
    uid: str
    emoji: str
    file_id: str
    preview: str
    description: str
    banned: bool

    @property
    def id(self) -> str:
        return f"{self.pack.name}:{self.number}"

    def summary(self, to_owner: bool) -> dict[str, str]:
        """Return what may be said of it. Only the owner sees the name of a learned pack."""
        named = to_owner or self.pack.origin != "learned"
        facts = {"id": self.id if named else f"#{self.key}", "emoji": self.emoji}
        if named:
            facts["pack_title"] = self.pack.title
        if self.description:
            facts["description"] = self.description[:_SHOWN_CHARACTERS]
        return facts


class Preferences(NamedTuple):
    """A chat's stickers for one pick, as uids: the latest sent, oldest first, and those to favour or skip."""

    recent: Sequence[str] = ()
    liked: Collection[str] = ()
    skipped: Collection[str] = ()

    @classmethod
    def draw(cls, recent: Sequence[str], votes: Mapping[str, int]) -> Preferences:
        """Decide by chance which of the disliked stickers are skipped this time."""
        skipped = [uid for uid, n in votes.items() if n < 0 and random.random() >= _CHANCE_AFTER_DISLIKE**-n]
        return cls(recent, [uid for uid, n in votes.items() if n > 0], skipped)


_NO_PREFERENCES = Preferences()


def commonest_emojis(stickers: Sequence[Sticker]) -> str:
    counts = Counter(sticker.emoji for sticker in stickers if sticker.emoji and not sticker.banned)
    return " ".join(emoji for emoji, _ in counts.most_common(_SHOWN_EMOJI))


def is_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def find_pack(wanted: str, packs: Sequence[Pack]) -> Pack:
    """The one pack with this short name or link, or these words in its title."""
    name = (pack_name(wanted) or "").lower()
    words = {word for word in tokens(wanted[:200]) if word.isalnum()}
    found = (
        [pack for pack in packs if pack.name.lower() == name]
        or [pack for pack in packs if words and words == set(tokens(pack.title))]
        or [pack for pack in packs if words and words <= {*tokens(f"{pack.title} {spaced(pack.name)}")}]
    )
    if len(found) == 1:
        return found[0]
    problem = "Several packs match. Name one of" if found else "No such pack is in use. The packs are"
    raise StickerError(f"{problem}: {', '.join(pack.name for pack in found or packs) or 'none'}.")


class Catalog:
    def __init__(self, store: Store, packs: Sequence[Pack], bot_id: str, previous: Catalog | None) -> None:
        self.packs = packs
        self.stickers: list[Sticker] = []
        self._spans: dict[str, range] = {}
        for pack in packs:
            start = len(self.stickers)
            if pack.is_cached_for(bot_id):
                self.stickers += [Sticker(pack, *row) for row in store.run(_STICKERS_OF_PACK, pack.name)]
            self._spans[pack.name.lower()] = range(start, len(self.stickers))
        self._places = {sticker.uid: place for place, sticker in reversed(list(enumerate(self.stickers)))}
        banned = bitset(place for place, sticker in enumerate(self.stickers) if sticker.banned)
        self._allowed = ((1 << len(self.stickers)) - 1) ^ banned
        self._index: Index | None = None
        self._earlier: Index | None = (previous._index or previous._earlier) if previous else None
        self._indexing = threading.Lock()

    def index(self) -> Index:
        with self._indexing:
            if self._index is None:
                words = {pack.name: f"{pack.title}. {spaced(pack.name)}" for pack in self.packs}
                documents = [Document(s.emoji, s.description, words[s.pack.name]) for s in self.stickers]
                earlier = self._earlier
                self._index = (
                    earlier if earlier and earlier.documents == documents else Index(documents, earlier)
                )
                self._earlier = None
            return self._index

    @property
    def is_empty(self) -> bool:
        return not self._allowed

    @cached_property
    def emojis(self) -> str:
        return commonest_emojis(self.stickers)

    def of_pack(self, pack: Pack) -> list[Sticker]:
        return [self.stickers[place] for place in self._spans[pack.name.lower()]]

    def by_uid(self, uid: str) -> Sticker | None:
        return self.stickers[self._places[uid]] if uid in self._places else None

    def find_id(self, text: str) -> Sticker | None:
        if not (match := _ID.fullmatch(text)):
            return None
        number = int(match["number"])
        if not match["pack"]:
            return next((sticker for sticker in self.stickers if sticker.key == number), None)
        of_pack = (self.stickers[place] for place in self._spans.get(match["pack"].lower(), ()))
        return next((sticker for sticker in of_pack if sticker.number == number), None)

    def by_id(self, text: str) -> Sticker:
        if sticker := self.find_id(text):
            return sticker
        raise StickerError(
            "No sticker in use has that id. Ids look like MyPack:12; telegram_sticker_find and "
            "`hermes stickers find` show them."
        )

    def _places_of(self, uids: Collection[str]) -> list[int]:
        return [self._places[uid] for uid in uids if uid in self._places]

    def pick(self, query: str, preferences: Preferences = _NO_PREFERENCES) -> Sticker | None:
        recent, liked, skipped = map(self._places_of, preferences)
        place = self.index().pick(query, self._allowed, recent, bitset(liked), bitset(skipped))
        return None if place is None else self.stickers[place]

    def search(
        self, query: str, limit: int, pack: Pack | None = None, without: Collection[str] = ()
    ) -> list[Sticker]:
        among = self._allowed & ~bitset(self._places_of(without))
        if pack:
            span = self._spans[pack.name.lower()]
            among &= (1 << span.stop) - (1 << span.start)
        return [self.stickers[place] for place in self.index().search(query, among, limit)]


def require_stickers(catalog: Catalog) -> None:
    if not catalog.packs:
        raise StickerError(
            "No sticker packs yet. The owner can send the bot a sticker in a direct chat, set packs, or ask "
            "for the default packs."
        )
    if catalog.is_empty:
        reason = next(
            (pack.error for pack in catalog.packs if pack.error), "They are loading, or all are banned."
        )
        raise StickerError(f"No stickers are available. {reason} /stickers sync reloads the packs.")


_STICKERS_OF_PACK = """
    SELECT key, number, uid, emoji, file_id, preview, coalesce(text, ''), uid IN bans
    FROM stickers LEFT JOIN descriptions USING (uid) WHERE pack = ? AND present ORDER BY number
"""
