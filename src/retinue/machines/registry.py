"""The machines that this one reaches. Those with a URL of their own are Hermes' peers too."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from ..errors import NotFound, RetinueError
from ..hermes.peers import Peer, read_peers, remove_peer, save_peer
from ..hermes.profiles import MAIN, Profile
from ..store.database import Row
from ..turns.core import Core
from .machine import Address, Machine

_SECONDS_BETWEEN_LOOKS = 2
_SECONDS_BETWEEN_SAVES = 300


class Registry:
    """Events: `machine` with the whole row, and `machine.removed`."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self.machines: dict[str, Machine] = {}
        # Both are called inside the transaction of the change.
        self.on_change: list[Callable[[Machine], None]] = []
        self.on_removal: list[Callable[[Machine], None]] = []
        self._stored = {row["id"]: row["data"] for row in core.db.rows("SELECT * FROM machines")}
        self._shown: dict[str, Row] = {}
        self._watches: dict[Machine, asyncio.Task[None]] = {}
        self._main: Profile | None = None
        self._peers: dict[str, Peer] = {}

    def get(self, name: str) -> Machine:
        self.sync()
        if machine := self.machines.get(name.strip().lower()):
            return machine
        raise NotFound(f"There is no machine {name[:80]!r}. `retinue machines` lists them.")

    def split(self, bot: str) -> tuple[Machine, str]:
        """The machine of a remote bot, and the bot's name there."""
        name, _, machine = bot.rpartition("@")
        return self.get(machine), name

    def save(self, name: str, address: Address) -> Machine:
        core, peer = self._core, address.peer
        if not address.ssh:
            save_peer(core.root, name, peer)
        elif name in self._peers:  # `hermes peer` would send the key to that port of this machine.
            remove_peer(core.root, name)
        own = {"url": peer.url, "manage_key": address.manage_key, "ssh": address.ssh}
        self._store(name, own | {"peer": vars(peer) if address.ssh else None})
        self._main = None
        return self.get(name)

    def remove(self, name: str) -> None:
        machine = self.get(name)
        if machine.name in self._peers:
            with suppress(NotFound):
                remove_peer(self._core.root, machine.name)
            del self._peers[machine.name]
        self._forget(machine)

    def sync(self) -> None:
        """Notice peers that were added, changed or removed, by anyone."""
        if (main := self._core.profile(MAIN)) is self._main:
            return
        self._peers = self._read(main)
        self._main = main
        addresses = self._addresses()
        for name in self._stored.keys() | addresses.keys():
            machine = self.machines.get(name)
            if name not in addresses:
                self._forget(machine or Machine(name, Address(Peer("")), self._stored[name], self._changed))
            elif not machine or machine.address != addresses[name]:
                self._connect(name, addresses[name])

    def _read(self, main: Profile) -> dict[str, Peer]:
        """Settings that cannot be read, or that an editor has emptied to save them, remove no peer."""
        with suppress(RetinueError):  # The roster shows it.
            if main.config:
                return read_peers(main)
        return self._peers or {
            name: Peer(data["url"]) for name, data in self._stored.items() if not data.get("ssh")
        }

    def _addresses(self) -> dict[str, Address]:
        addresses = {name: Address(peer) for name, peer in self._peers.items()}
        for name, data in self._stored.items():
            if data.get("ssh"):
                addresses[name] = Address(Peer(**data["peer"]), data["ssh"], data["manage_key"])
            elif name in addresses and data["url"] == addresses[name].peer.url:
                addresses[name] = replace(addresses[name], manage_key=data.get("manage_key", ""))
        return addresses

    def _connect(self, name: str, address: Address) -> None:
        self._store(name, {"url": address.peer.url, "manage_key": address.manage_key})
        if old := self.machines.get(name):
            self._watches[old].cancel()
        self.machines[name] = machine = Machine(name, address, self._stored[name], self._changed)
        self._watches[machine] = task = asyncio.create_task(machine.run())
        task.add_done_callback(lambda _: self._watches.pop(machine))
        self._changed(machine)

    def _store(self, name: str, changes: Row) -> None:
        if (data := self._stored.get(name, {}) | changes) != self._stored.get(name):
            self._core.db.insert("machines", {"id": name, "data": data}, replace=True)
            self._stored[name] = data

    def _changed(self, machine: Machine) -> None:
        if self.machines.get(machine.name) is not machine:
            return
        with self._core.db.transaction():
            row = machine.row
            is_news = row != self._shown.get(machine.name)
            self._store(machine.name, machine.known | ({"seen": machine.seen} if is_news else {}))
            if is_news:
                self._shown[machine.name] = row
                self._core.events.emit("machine", row)
            for listener in self.on_change:
                listener(machine)

    def _forget(self, machine: Machine) -> None:
        if watch := self._watches.get(machine):
            watch.cancel()
        for by_name in (self.machines, self._stored, self._shown):
            by_name.pop(machine.name, None)
        with self._core.db.transaction():
            self._core.db.run("DELETE FROM machines WHERE id = ?", machine.name)
            for listener in self.on_removal:
                listener(machine)
            self._core.events.emit("machine.removed", {"name": machine.name})

    def _save_seen(self) -> None:
        with self._core.db.transaction():
            for machine in self.machines.values():
                self._store(machine.name, {"seen": machine.seen})

    async def run(self) -> None:
        try:
            while True:
                for _ in range(_SECONDS_BETWEEN_SAVES // _SECONDS_BETWEEN_LOOKS):
                    await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
                    self.sync()
                self._save_seen()
        finally:
            self._save_seen()
            for watch in list(self._watches.values()):
                watch.cancel()
                with suppress(asyncio.CancelledError):
                    await watch
