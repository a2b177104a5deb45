"""The machines that this one reaches. A name stays with the machine that had it first.

Those with a URL of their own are Hermes' peers too.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from ..errors import Conflict, NotFound, RetinueError, StorageUnavailable
from ..hermes.home import Home
from ..hermes.peers import Peer, read_peers, remove_peer, save_peer
from ..hermes.profiles import Profile, digest
from ..store.events import EventType, Signal
from ..store.tables import Cache, Table
from ..turns.core import Core
from ..waiting import Poller
from .machine import LastKnown, Machine, MachineView
from .paired import Address, PairedMachine
from .protocol import Bot, MachineKind

_SECONDS_BETWEEN_CHECKS = 2
# Makes the machine for a member of the fleet, given its id.
MemberFactory = Callable[[str, LastKnown, Callable[[Machine], None]], Machine]


@dataclass(frozen=True)
class _Saved:
    """What is known of a machine, and what Hermes' own list of peers has no place for."""

    url: str = ""
    manage_key: str = field(default="", repr=False)
    ssh: str | None = None
    peer: Peer | None = None  # For a machine behind SSH, which is not on Hermes' list.
    member: str = ""  # For a member of the fleet, which has no address.
    kind: MachineKind | None = None
    seen: float | None = None
    scopes: list[str] = field(default_factory=list)
    bots: list[Bot] = field(default_factory=list)

    @property
    def last_known(self) -> LastKnown:
        return LastKnown(self.kind, self.seen, self.scopes, self.bots)


@dataclass(frozen=True)
class _Row:
    id: str
    data: _Saved


@dataclass(frozen=True)
class MachineRemoved:
    name: str


MACHINE_CHANGED, MACHINE_DROPPED = Signal[Machine](), Signal[Machine]()
MACHINE_SHOWN = EventType[MachineView]("machine")
MACHINE_REMOVED = EventType[MachineRemoved]("machine.removed")


class Registry:
    def __init__(self, core: Core, home: Home) -> None:
        self._db, self._events, self._home = core.db, core.events, home
        self._table = Table(core.db, "machines", _Row, as_json=["data"])
        self.machines: Cache[str, Machine] = Cache(core.db)
        self._saved: Cache[str, _Saved] = Cache(core.db)
        self._saved.update({row.id: row.data for row in self._table.where()})
        self._shown: Cache[str, MachineView] = Cache(core.db)
        self._watches: dict[Machine, asyncio.Task[None]] = {}
        self._unsaved: set[Machine] = set()
        self._main: Profile | None = None
        self._peers: dict[str, Peer] = {}
        self._members: Mapping[str, str] | None = None
        self._make_member: MemberFactory | None = None

    def get(self, name: str) -> Machine:
        self.refresh()
        if machine := self.machines.get(name.strip().lower()):
            return machine
        raise NotFound(f"There is no machine {name[:80]!r}. `retinue machines` lists them.")

    def holder(self, name: str) -> str:
        """What this home calls itself when it trades a password for that machine's keys. A copy differs."""
        return digest([self._home.root.resolve(), self._db.value("SELECT seed FROM identity"), name])

    def address(self, name: str) -> Address | None:
        """That of the paired machine with this name, if there is one."""
        return machine.address if isinstance(machine := self.machines.get(name), PairedMachine) else None

    def views(self) -> list[MachineView]:
        self.refresh()
        return [machine.view for _, machine in sorted(self.machines.items())]

    def refuse_member(self, name: str) -> None:
        if self._saved.get(name, _Saved()).member:
            raise Conflict(
                f"{name} is a member of the fleet. `retinue fleet --help` shows how to change that."
            )

    def set_members(self, members: Mapping[str, str], make: MemberFactory | None) -> None:
        """Have a machine for each of the fleet's other members, whose ids are given by name."""
        anew = make != self._make_member
        self._members, self._make_member = members, make
        if make or any(saved.member for saved in self._saved.values()):
            self._db.eventually(partial(self._sync_members, anew=anew))

    def _sync_members(self, *, anew: bool = False) -> None:
        if self._members is None:
            return
        for name, saved in list(self._saved.items()):
            if saved.member and saved.member != self._members.get(name):
                self._forget(self._known(name))
                self._main = None  # A paired machine may be waiting for the name.
        machines = []
        for name, id in self._members.items():
            saved = self._saved.get(name, _Saved(member=id))
            if self._make_member and saved.member and (anew or name not in self.machines):
                machines.append((self._make_member(id, saved.last_known, self._changed), saved))
        if machines:
            self._watch(machines)

    def _known(self, name: str) -> Machine:
        """The machine, or at the start a stand-in with what was saved of it."""
        return self.machines.get(name) or PairedMachine(
            name, Address(Peer("")), self._saved[name].last_known, self._changed
        )

    def save(self, name: str, address: Address) -> Machine:
        self.refuse_member(name)
        peer = address.peer
        if not address.ssh:
            save_peer(self._home.root, name, peer)
        elif name in self._peers:  # `hermes peer` would send the key to that port of this machine.
            remove_peer(self._home.root, name)
        saved = replace(self._saved.get(name, _Saved()), url=peer.url, manage_key=address.manage_key)
        self._store(name, replace(saved, ssh=address.ssh, peer=peer if address.ssh else None))
        self._main = None
        self.sync()
        return self.get(name)

    def remove(self, name: str) -> None:
        machine = self.get(name)
        self.refuse_member(machine.name)
        if machine.name in self._peers:
            with suppress(NotFound):
                remove_peer(self._home.root, machine.name)
            del self._peers[machine.name]
        self._forget(machine)
        self._sync_members()

    def refresh(self) -> None:
        """Like `sync`, for a reader, which can do with the machines as they were."""
        if not self._db.in_transaction:
            with suppress(StorageUnavailable):
                self.sync()

    def sync(self) -> None:
        """Notice peers that were added, changed or removed, by anyone."""
        if (main := self._home.main) is self._main:
            return
        self._peers = self._read(main)
        addresses = self._addresses()
        for name in self._saved.keys() | addresses.keys():
            if self._saved.get(name, _Saved()).member:
                continue
            if name not in addresses:
                self._forget(self._known(name))
            elif self.address(name) != addresses[name]:
                self._connect(name, addresses[name])
        self._main = main
        self._sync_members()

    def _read(self, main: Profile) -> dict[str, Peer]:
        """Settings that cannot be read, or that an editor has emptied to save them, remove no peer."""
        with suppress(RetinueError):  # The roster shows it.
            if main.config:
                return read_peers(main)
        return self._peers or {
            name: Peer(saved.url) for name, saved in self._saved.items() if not (saved.ssh or saved.member)
        }

    def _addresses(self) -> dict[str, Address]:
        addresses = {name: Address(peer) for name, peer in self._peers.items()}
        for name, saved in self._saved.items():
            if saved.ssh and saved.peer:
                addresses[name] = Address(saved.peer, saved.ssh, saved.manage_key)
            elif name in addresses and saved.url == addresses[name].peer.url:
                addresses[name] = replace(addresses[name], manage_key=saved.manage_key)
        return addresses

    def _connect(self, name: str, address: Address) -> None:
        saved = replace(self._saved.get(name, _Saved()), url=address.peer.url, manage_key=address.manage_key)
        self._watch([(PairedMachine(name, address, saved.last_known, self._changed), saved)])

    def _watch(self, machines: Sequence[tuple[Machine, _Saved]]) -> None:
        """All are in place before any is announced, so that the roster names their bots in one go."""
        with self._db.transaction():
            for machine, saved in machines:
                self._db.after_commit(partial(self._start, machine, self.machines.get(machine.name)))
                self._store(machine.name, saved)
                self.machines[machine.name] = machine
            for machine, _ in machines:
                self._announce(machine)

    def _start(self, machine: Machine, old: Machine | None) -> None:
        if old in self._watches:
            self._watches[old].cancel()
        self._watches[machine] = task = asyncio.create_task(machine.run())
        task.add_done_callback(lambda _: self._watches.pop(machine))

    def _store(self, name: str, saved: _Saved) -> None:
        if saved != self._saved.get(name):
            with self._db.transaction():
                self._table.insert(_Row(name, saved), replace=True)
                self._saved[name] = saved

    def _changed(self, machine: Machine) -> None:
        if machine not in self._unsaved:
            self._unsaved.add(machine)
            self._db.eventually(partial(self._announce, machine))

    def _announce(self, machine: Machine) -> None:
        self._db.after_commit(partial(self._unsaved.discard, machine))
        if self.machines.get(name := machine.name) is not machine:
            return
        view, known, saved = machine.view, machine.last_known, self._saved[name]
        seen = known.seen if view != self._shown.get(name) else saved.seen
        self._store(name, replace(saved, kind=known.kind, seen=seen, scopes=known.scopes, bots=known.bots))
        if view != self._shown.get(name):
            self._shown[name] = view
            self._events.emit(MACHINE_SHOWN, view)
        self._events.emit(MACHINE_CHANGED, machine)

    def _forget(self, machine: Machine) -> None:
        with self._db.transaction():
            for by_name in (self.machines, self._saved, self._shown):
                by_name.pop(machine.name, None)
            self._table.delete("id = ?", machine.name)
            self._events.emit(MACHINE_DROPPED, machine)
            self._events.emit(MACHINE_REMOVED, MachineRemoved(machine.name))
        if watch := self._watches.get(machine):
            self._db.after_commit(watch.cancel)

    def _check(self) -> float:
        self.sync()
        return _SECONDS_BETWEEN_CHECKS

    async def run(self) -> None:
        try:
            await Poller(self._check).run()
        finally:
            with suppress(StorageUnavailable), self._db.transaction():
                for name, machine in self.machines.items():
                    self._store(name, replace(self._saved[name], seen=machine.seen))
            for watch in list(self._watches.values()):
                watch.cancel()
                with suppress(asyncio.CancelledError):
                    await watch
