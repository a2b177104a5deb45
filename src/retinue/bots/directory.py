"""Which bot a name means. Every command, route, mention and tool call asks here."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol

from ..errors import NotFound
from ..identifiers import BotName
from .handles import Handles, Teammate
from .roster import Bot, RemoteBot, Roster


class RemoteBots(Protocol):
    """The bots on other machines."""

    @property
    def bots(self) -> Mapping[str, RemoteBot]: ...

    @property
    def teammates(self) -> Sequence[Teammate]:
        """The same object for as long as those bots and their names stay as they are."""

    def introduce(self, typed: str) -> BotName | None:
        """The name of a bot that its machine cannot list. It is listed from then on."""


class Directory:
    def __init__(self, roster: Roster, remote: RemoteBots) -> None:
        self._roster, self._remote = roster, remote
        self._edition = -1
        self._remote_teammates: Sequence[Teammate] = ()
        self._handles = Handles([])

    def all(self) -> list[Bot | RemoteBot]:
        """The bots here, then those on other machines."""
        return [*self._roster.bots.values(), *self._remote.bots.values()]

    @property
    def handles(self) -> Handles:
        bots, remote = self._roster.bots, self._remote.teammates
        if self._edition != self._roster.edition or self._remote_teammates is not remote:
            local = [Teammate(bot.name, bot.title, bot.description) for bot in bots.values()]
            self._edition, self._remote_teammates = self._roster.edition, remote
            self._handles = Handles([*local, *remote])
        return self._handles

    def resolve(self, typed: str) -> BotName:
        """The bot on any machine that has this name, handle or title."""
        if typed in self._roster.bots:
            return BotName(typed)
        if name := self.handles.lookup(typed.strip().removeprefix("@")) or self._remote.introduce(typed):
            return BotName(name)
        raise NotFound(
            f"There is no bot {typed[:100]!r}. `retinue bots` lists them; `retinue bot new` makes one."
        )

    def resolve_local(self, typed: str) -> BotName:
        if (name := self.resolve(typed)).is_remote:
            raise NotFound(f"There is no bot {typed[:100]!r} on this machine. `retinue bots` lists them.")
        return name
