"""The names of bots, authors and chats. Each is a string, as it is stored and sent, that knows its parts."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from pydantic import GetCoreSchemaHandler
    from pydantic_core import CoreSchema

_DELETED = " (deleted)"
ROOM_PREFIX = "room:"


class _Identifier(str):
    __slots__ = ()

    @classmethod
    def __get_pydantic_core_schema__(cls, source: type, handler: GetCoreSchemaHandler) -> CoreSchema:
        from pydantic_core import core_schema

        return core_schema.no_info_after_validator_function(cls, core_schema.str_schema())


class BotName(_Identifier):
    """`scout` for a bot on this machine, and `scout@homelab` for one on another."""

    __slots__ = ()

    @classmethod
    def on(cls, machine: str, profile: str) -> Self:
        return cls(f"{profile}@{machine}")

    @property
    def profile(self) -> str:
        """The bot's name on its own machine."""
        return self.partition("@")[0]

    @property
    def machine(self) -> str | None:
        return self.rpartition("@")[2] if self.is_remote else None

    @property
    def is_remote(self) -> bool:
        return "@" in self

    @property
    def deleted(self) -> BotName:
        """What the records of a deleted bot are filed under, once a new bot has its name."""
        return BotName(self + _DELETED)

    @property
    def is_deleted(self) -> bool:
        return self.endswith(_DELETED)


class Author(_Identifier):
    """Who wrote a message: `user`, `guest`, `retinue`, `hermes` or `@bot`. Elsewhere, `@machine` follows."""

    __slots__ = ()

    @classmethod
    def of_bot(cls, name: str) -> Self:
        return cls(f"@{name}")

    @property
    def bot(self) -> BotName | None:
        return BotName(self[1:]) if self.startswith("@") else None

    @property
    def name(self) -> str:
        """The author's name, without the machine."""
        return self.removeprefix("@").partition("@")[0]

    @property
    def machine(self) -> str | None:
        return BotName(self.removeprefix("@")).machine

    def seen_from(self, machine: str) -> Author:
        """An author that this machine has reported. Nobody there is the owner here, or a bot here."""
        return self if self.machine else Author(f"{self.rstrip('@') or HERMES}@{machine}")


USER, RETINUE, HERMES = Author("user"), Author("retinue"), Author("hermes")
GUEST = Author("guest")  # Someone in a messenger, other than the owner in a direct chat.


class ChatId(_Identifier):
    """A Bot Chat has its bot's name as its id, and a room its own id. A bot's other chats are `bot:…`."""

    __slots__ = ()

    @classmethod
    def of_session(cls, bot: str, session: str) -> Self:
        return cls(f"{bot}:{session}")

    @classmethod
    def of_member(cls, bot: str, room: str, machine: str | None = None) -> Self:
        """A member's own chat for a room. `machine` keeps the room, if this one does not."""
        return cls(":".join(filter(None, [bot, machine, room])))

    @property
    def room(self) -> str | None:
        """The room that this chat is, or is a member's own chat for."""
        _, prefix, id = self.rpartition(ROOM_PREFIX)
        return prefix + id if prefix else None

    def is_of(self, bot: str) -> bool:
        return self.partition(":")[0] == bot

    def renamed(self, old: str, new: str) -> ChatId:
        """The id that this chat has once the bot `old` is called `new`."""
        return ChatId(new + self.removeprefix(old)) if self.is_of(old) else self
