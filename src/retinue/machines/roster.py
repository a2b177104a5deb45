"""The other machines' bots, kept in memory so that no reader waits for a machine."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Mapping, Sequence

from ..bots.handles import Teammate, fold
from ..bots.roster import BOT_CHANGED, Bot, RemoteBot
from ..hermes.profiles import MAIN, NAME
from ..hermes.sessions import BOT_CHAT
from ..identifiers import Author, BotName
from ..store.tables import Cache
from ..turns.chats import CHAT_CHANGED, LastMessage
from ..turns.core import BOT_REMOVED, BOT_RENAMED, BotRemoved, Core
from ..turns.queue import TURN_CHANGED
from ..turns.states import Activity
from . import protocol
from .machine import Machine, MachineState
from .registry import MACHINE_CHANGED, MACHINE_DROPPED, Registry

_RESERVED = frozenset({MAIN, "hermes", "all", "everyone", "user"})


def _problem(machine: Machine) -> str:
    if not machine.trouble:
        return ""
    seen = time.strftime("%Y-%m-%d %H:%M", time.localtime(machine.seen)) if machine.seen else "never"
    return f"{machine.trouble} Last seen: {seen}."


class RemoteRoster:
    def __init__(self, core: Core, registry: Registry) -> None:
        self._core, self._registry = core, registry
        self._bots: Cache[str, RemoteBot] = Cache(core.db)
        self._teammates: dict[str, Teammate] = {}
        self._teammate_list: Sequence[Teammate] = ()
        self._local_titles: Cache[str, str] = Cache(core.db)
        self._published: Cache[str, tuple[object, dict[str, protocol.Bot]]] = Cache(core.db)
        events = core.events
        events.on(MACHINE_CHANGED, self._on_machine)
        events.on(MACHINE_DROPPED, self._on_dropped)
        events.on(TURN_CHANGED, lambda turn: self._update(turn.bot))
        events.on(CHAT_CHANGED, lambda chat: self._update(BotName(chat.id)))
        events.on(BOT_CHANGED, self._on_bot)
        events.on(BOT_REMOVED, lambda bot: self._note_local_title(bot.name, ""))
        events.on(BOT_RENAMED, lambda bot: self._note_local_title(bot.old, ""))

    @property
    def bots(self) -> Mapping[str, RemoteBot]:
        self._registry.refresh()
        return self._bots

    @property
    def teammates(self) -> Sequence[Teammate]:
        self._registry.refresh()
        return self._teammate_list

    def introduce(self, typed: str) -> BotName | None:
        """The name for `spark/researcher` where spark cannot list its bots."""
        where, slash, bot = typed.strip().removeprefix("@").lower().partition("/")
        if not slash:
            bot, _, where = where.rpartition("@")
        machine, bot = self._registry.machines.get(where), bot or MAIN
        if not (machine and NAME.fullmatch(bot)):
            return None
        if bot not in machine.bots and machine.kind != "retinue":
            machine.want(bot)
        return BotName.on(machine.name, bot) if bot in machine.bots else None

    def _on_bot(self, bot: Bot) -> None:
        self._note_local_title(bot.name, bot.title)

    def _note_local_title(self, name: BotName, title: str) -> None:
        if not name.is_remote and self._local_titles.get(name, "") != title:
            self._local_titles[name] = title
            self._name_all()

    def _on_machine(self, machine: Machine) -> None:
        """Most changes touch one bot, and cost no more than that."""
        state, bots = self._published.get(machine.name, (None, {}))
        now = (machine.state, _problem(machine))
        self._published[machine.name] = now, dict(machine.bots)
        self._forget([BotName.on(machine.name, name) for name in bots.keys() - machine.bots.keys()])
        changed = [bot for bot in machine.bots.values() if state != now or bot != bots.get(bot.name)]
        if bots.keys() - machine.bots.keys() or not all(self._is_named(machine, bot) for bot in changed):
            self._name_all()
        for bot in changed:
            self._update(BotName.on(machine.name, bot.name))

    def _is_named(self, machine: Machine, bot: protocol.Bot) -> bool:
        known = self._teammates.get(BotName.on(machine.name, bot.name))
        return known is not None and (known.title, known.description) == (bot.title, bot.description)

    def _on_dropped(self, machine: Machine) -> None:
        self._published.pop(machine.name, None)
        self._forget([BotName.on(machine.name, name) for name in machine.bots])
        self._name_all()

    def _set_teammates(self, teammates: dict[str, Teammate]) -> None:
        self._teammates, self._teammate_list = teammates, list(teammates.values())

    def _name_all(self) -> None:
        """Give each bot the shortest handle that means only it."""
        if not (self._published or self._teammates):
            return
        bots = [(bot, name) for name, one in self._registry.machines.items() for bot in one.bots.values()]
        here = [form for name, title in self._local_titles.items() if title for form in (name, fold(title))]
        long_forms = [f"{bot.name}-{machine}" for bot, machine in bots]
        uses = Counter([*_RESERVED, *here, *long_forms, *(bot.name for bot, _ in bots)])
        before, teammates = self._teammates, dict[str, Teammate]()
        for (bot, machine), long_form in zip(bots, long_forms, strict=True):
            name = BotName.on(machine, bot.name)
            handle = next((form for form in (bot.name, long_form) if uses[form] == 1), name)
            aliases = (machine if bot.name == MAIN else bot.name, f"{machine}/{bot.name}")
            teammates[name] = Teammate(name, bot.title, bot.description, handle, aliases)
        self._set_teammates(teammates)
        self._core.db.on_rollback(lambda: self._set_teammates(before))
        for id, teammate in teammates.items():
            if id not in before or teammate.handle != before[id].handle:
                self._core.chats.ensure(id, id, title=BOT_CHAT)
                self._update(BotName(id))

    def _update(self, name: BotName) -> None:
        if name not in self._teammates:
            return
        core, machine = self._core, self._registry.machines.get(name.machine or "")
        if not (machine and (theirs := machine.bots.get(name.profile)) and (chat := core.chats.find(name))):
            return
        online, said = machine.state is MachineState.ONLINE, theirs.last
        author = Author(said.author if said else "").seen_from(machine.name)
        their_last = LastMessage(author, said.text, said.at) if said else None
        bot = RemoteBot(
            name=name,
            id=name,
            title=theirs.title,
            description=theirs.description,
            model=theirs.model,
            provider=theirs.provider,
            pinned_model=theirs.pinned_model,
            problem=_problem(machine) or theirs.problem,
            activity=Activity.of({core.turns.activity(name), theirs.activity if online else Activity.IDLE}),
            awake=theirs.awake and online,
            unread=chat.unread,
            last=max(filter(None, [chat.last, their_last]), key=lambda last: last.at, default=None),
            handle=self._teammates[name].handle,
            machine=machine.name,
            online=online or machine.state is MachineState.SLOW,
            seen=machine.last_seen,
        )
        if bot != self._bots.get(name):
            self._bots[name] = bot
            core.events.emit(BOT_CHANGED, bot)

    def _forget(self, names: Sequence[BotName]) -> None:
        core = self._core
        for name in names:
            self._bots.pop(name, None)
        # The deliveries end these bots' open turns, each with its own reason.
        if chats := [chat.id for name in names for chat in core.chats.of_bot(name)]:
            core.erase_chats(chats)
        for name in names:
            core.events.emit(BOT_REMOVED, BotRemoved(name))
