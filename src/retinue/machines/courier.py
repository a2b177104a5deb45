"""Takes the remote bots' turns from the dispatcher, and keeps a visit going for each."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import aclosing, suppress

from pydantic import ValidationError

from ..errors import RetinueError
from ..store.database import Row
from ..turns.turn import OUTGOING, REMOTE, Turn
from ..waiting import set_within
from . import wording
from .errors import Away
from .machine import Machine
from .protocol import Call, Report
from .shadows import add_shadow
from .tasks import Tasks
from .transports.retinue import RetinueTransport
from .visit import Post, Record, Visit

_SECONDS_TO_STOP = 8
_MAIL = f"bot GLOB ? AND kind NOT IN {REMOTE, OUTGOING}"


class Courier:
    def __init__(self, post: Post, tasks: Tasks) -> None:
        self._post, self._core, self._tasks = post, post.core, tasks
        self._visits: dict[str, Visit] = {}
        self._states: dict[str, tuple[Machine, str, list[str]]] = {}
        self._calls: set[tuple[str, str]] = set()
        post.registry.on_change.append(self._on_machine)
        post.registry.on_removal.append(self._on_removal)
        post.core.events.on("turn", self._on_turn)
        post.core.hooks.stoppers.append(self._stop)

    def start(self) -> None:
        """The other machine ran on meanwhile, so a restart here interrupts nothing."""
        for row in self._core.db.rows("SELECT * FROM visits"):
            self._begin(row["id"], Record(**row["data"]))

    @property
    def busy(self) -> set[str]:
        return {
            visit.turn.chat for visit in self._visits.values() if visit.turn.kind != REMOTE and visit.is_open
        }

    def live(self) -> list[Row]:
        return [visit.live.snapshot for visit in self._visits.values() if visit.live and visit.is_open]

    def send(self, turn: Turn) -> None:
        allowances = self._core.requests.allowances(turn.request)
        if turn.id not in self._visits:
            self._begin(turn.id, Record(turn.bot.rpartition("@")[2], allowances=allowances))

    def _begin(self, id: str, record: Record) -> None:
        self._visits[id] = visit = Visit(self._post, id, record)
        self._tasks.start(visit.run()).add_done_callback(lambda _: self._visits.pop(id))

    async def _stop(self, wanted: Callable[[Turn], bool]) -> None:
        """Returns when those machines have stopped them, or cannot be reached to be told."""
        visits = [
            visit for visit in self._visits.values() if wanted(visit.turn) and not visit.halted.is_set()
        ]
        for visit in visits:
            visit.note(stop=True)
            visit.poke()
        await asyncio.gather(*map(self._see_stopped, visits))

    async def _see_stopped(self, visit: Visit) -> None:
        record = visit.record
        if not (record.request or record.tried):
            return
        with suppress(RetinueError):
            self._post.registry.get(record.machine).reach()
            if await set_within(visit.halted, _SECONDS_TO_STOP):
                return
        detail = f"Stopped here. It may run on until {record.machine} can be told."
        with self._core.db.transaction():
            if self._core.queue.get(visit.turn.id).state == "stopped":
                self._core.queue.update(visit.turn.id, detail=detail)
            visit.end("stopped", "stopped", detail)

    def wake(self, bot: str) -> bool:
        with suppress(RetinueError):
            machine, name = self._post.registry.split(bot)
            if isinstance(transport := machine.reach(), RetinueTransport):
                self._tasks.start(self._wake(transport, name))
                return True
        return False

    @staticmethod
    async def _wake(transport: RetinueTransport, bot: str) -> None:
        with suppress(RetinueError):  # The turn will meet the same, and report it.
            await transport.call("POST", f"/peer/bots/{bot}/wake")

    def _on_turn(self, turn: Row) -> None:
        if turn["state"] != "queued" or turn["reason"]:
            return
        if turn["kind"] == REMOTE:
            self._core.db.after_commit(lambda: self._pass_on_more(turn["request"]))
        elif (machine := self._post.registry.machines.get(turn["bot"].partition("@")[2])) and machine.trouble:
            self._explain(machine)

    def _pass_on_more(self, request: str) -> None:
        """The person has chosen Continue, or turns that were lent have come back."""
        allowances = self._core.requests.allowances(request)
        for visit in self._visits.values():
            if visit.turn.request == request and (visit.short or visit.record.allowances < allowances):
                visit.poke()

    def _explain(self, machine: Machine) -> None:
        """Say of the mail that has not left why it waits."""
        queue = self._core.queue
        for turn in queue.in_states(["queued"], _MAIL, f"*@{machine.name}"):
            if (visit := self._visits.get(turn.id)) and visit.record.tried:
                continue  # It knows more.
            if isinstance(machine.trouble, Away):
                queue.update(turn.id, **wording.waiting(machine.trouble, accepted=False))
            elif turn.data.get("away"):
                queue.update(turn.id, reason="", detail="", note={"away": False})

    def _on_machine(self, machine: Machine) -> None:
        if self._states.get(machine.name) != (now := (machine, machine.state, machine.scopes)):
            self._states[machine.name] = now
            self._explain(machine)
            self._poke(machine)
        for call in machine.calls if machine.state == "online" else ():
            followed = any(
                call.letter == visit.turn.id or call.request == visit.record.request
                for visit in self._visits.values()
            )
            if not followed and (machine.name, call.request) not in self._calls:
                self._calls.add((machine.name, call.request))
                self._tasks.start(self._attend(machine, call))

    def _on_removal(self, machine: Machine) -> None:
        self._states.pop(machine.name, None)
        self._poke(machine)

    def _poke(self, machine: Machine) -> None:
        for visit in self._visits.values():
            if visit.record.machine == machine.name:
                visit.poke()

    async def _attend(self, machine: Machine, call: Call) -> None:
        """Follow a request that waits for the person over there, so that they can answer it here."""
        core = self._core
        with suppress(RetinueError, ValidationError):  # It is called again when the machine is back.
            async with aclosing(machine.reach().follow("", call.request)) as stream:
                report = await anext(stream)
            if isinstance(report, Report) and report.asks:
                with core.db.transaction():
                    turn = add_shadow(core, machine.name, report.turns[0], None)
                    if turn.id not in self._visits:
                        self._begin(turn.id, Record(machine.name, request=call.request))
                        self._visits[turn.id].note()
        self._calls.remove((machine.name, call.request))
