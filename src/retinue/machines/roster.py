"""The other machines' bots as roster rows, kept in memory so that no reader waits for a machine."""

from __future__ import annotations

import time
from collections import Counter

from ..hermes.profiles import MAIN, NAME
from ..hermes.sessions import BOT_CHAT
from ..messaging.handles import Teammate, fold
from ..store.database import Row
from ..turns.core import Core
from ..turns.states import BUSIEST_FIRST, OPEN
from ..turns.turn import is_remote
from .machine import Machine
from .protocol import Bot
from .registry import Registry

_RESERVED = frozenset({MAIN, "hermes", "all", "everyone", "user"})


def author_here(author: str, machine: str) -> str:
    """Nobody on another machine is this one's person or one of its bots."""
    return author if is_remote(author) else f"{author.rstrip('@') or 'hermes'}@{machine}"


def _problem(machine: Machine) -> str:
    if not machine.trouble:
        return ""
    seen = time.strftime("%Y-%m-%d %H:%M", time.localtime(machine.seen)) if machine.seen else "never"
    return f"{machine.trouble} Last seen: {seen}."


class RemoteRoster:
    """A row's `name` is `bot@machine` for good; its `handle` is the shortest that is unique now.

    Events: `bot` and `bot.removed`, as for the bots here.
    """

    def __init__(self, core: Core, registry: Registry) -> None:
        self._core, self._registry = core, registry
        self.rows: dict[str, Row] = {}
        self.teammates: list[Teammate] = []
        self._handles: dict[str, str] = {}
        self._titles: dict[str, str] = {}  # Of the bots here.
        self._published: dict[str, tuple[object, dict[str, Bot]]] = {}
        registry.on_change.append(self._on_machine)
        registry.on_removal.append(self._on_removal)
        core.events.on("turn", lambda turn: self._update(turn["bot"]))
        core.events.on("chat", lambda chat: self._update(chat["id"]))
        core.events.on("bot", self._on_local_bot)
        core.events.on("bot.removed", self._on_local_bot)

    def introduce(self, typed: str) -> str | None:
        """The name for `spark/researcher` where spark cannot list its bots."""
        where, slash, bot = typed.strip().removeprefix("@").lower().partition("/")
        if not slash:
            bot, _, where = where.rpartition("@")
        self._registry.sync()
        machine, bot = self._registry.machines.get(where), bot or MAIN
        if not (machine and NAME.fullmatch(bot)):
            return None
        if bot not in machine.bots and machine.kind != "retinue":
            machine.want(bot)
        return f"{bot}@{machine.name}" if bot in machine.bots else None

    def _on_local_bot(self, row: Row) -> None:
        name, title = row["name"], row.get("title", "")
        if not is_remote(name) and self._titles.get(name, "") != title:
            self._titles[name] = title
            self._name_all()

    def _on_machine(self, machine: Machine) -> None:
        """Most changes touch one bot, and cost no more than that."""
        state, bots = self._published.get(machine.name, (None, {}))
        now = (machine.state, _problem(machine))
        self._published[machine.name] = now, dict(machine.bots)
        for name in bots.keys() - machine.bots.keys():
            self._forget(f"{name}@{machine.name}")
        changed = [bot for bot in machine.bots.values() if state != now or bot != bots.get(bot.name)]
        if len(bots) != len(machine.bots) or any(
            self._is_renamed(bot, bots.get(bot.name)) for bot in changed
        ):
            self._name_all()
        for bot in changed:
            self._update(f"{bot.name}@{machine.name}")

    @staticmethod
    def _is_renamed(bot: Bot, old: Bot | None) -> bool:
        return not old or (old.title, old.description) != (bot.title, bot.description)

    def _on_removal(self, machine: Machine) -> None:
        self._published.pop(machine.name, None)
        for name in machine.bots:
            self._forget(f"{name}@{machine.name}")
        self._name_all()

    def _name_all(self) -> None:
        if not (self._published or self.teammates):
            return
        bots = [(bot, name) for name, (_, bots) in self._published.items() for bot in bots.values()]
        here = [form for name, title in self._titles.items() if title for form in (name, fold(title))]
        long_forms = [f"{bot.name}-{machine}" for bot, machine in bots]
        uses = Counter([*_RESERVED, *here, *long_forms, *(bot.name for bot, _ in bots)])
        before, self._handles, self.teammates = self._handles, {}, []
        for (bot, machine), long_form in zip(bots, long_forms, strict=True):
            name = f"{bot.name}@{machine}"
            handle = self._handles[name] = next(
                (form for form in (bot.name, long_form) if uses[form] == 1), name
            )
            aliases = (
                (bot.name, f"{machine}/{bot.name}") if bot.name != MAIN else (machine, f"{machine}/{MAIN}")
            )
            self.teammates.append(Teammate(name, bot.title, bot.description, handle, aliases))
        for name, handle in self._handles.items():
            if handle != before.get(name):
                self._core.chats.ensure(name, name, title=BOT_CHAT)
                self._update(name)

    def _update(self, name: str) -> None:
        if name not in self._handles:
            return
        core, (short, _, where) = self._core, name.partition("@")
        machine = self._registry.machines.get(where)
        if not (machine and (bot := machine.bots.get(short)) and (chat := core.chats.find(name))):
            return
        online = machine.state == "online"
        states = f"SELECT DISTINCT state FROM turns WHERE state IN {OPEN} AND bot = ?"
        active = {row["state"] for row in core.db.rows(states, name)} | {bot.activity if online else "idle"}
        last = bot.last.model_dump() | {"author": author_here(bot.last.author, where)} if bot.last else None
        row = bot.model_dump() | {
            "name": name,
            "handle": self._handles[name],
            "machine": where,
            "online": online or machine.state == "slow",
            "seen": machine.last_seen,
            "problem": _problem(machine) or bot.problem,
            "activity": next((s for s in BUSIEST_FIRST if s in active), "idle"),
            "awake": bot.awake and online,
            "unread": chat["unread"],
            "last": max(filter(None, [chat["last"], last]), key=lambda said: said["at"], default=None),
        }
        if row != self.rows.get(name):
            self.rows[name] = row
            core.events.emit("bot", row)

    def _forget(self, name: str) -> None:
        self.rows.pop(name, None)
        self._handles.pop(name, None)
        self._core.db.run("DELETE FROM chats WHERE bot = ?", name)
        self._core.events.emit("bot.removed", {"name": name})
