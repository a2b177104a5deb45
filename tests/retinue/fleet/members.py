"""Whole teams in this process, in a fleet on a real nats-server. Their bots answer at once."""

import asyncio
import shutil
import time
from contextlib import closing, contextmanager

import pytest

from retinue.errors import Conflict
from retinue.machines.fleet.nats_server import find_program
from retinue.turns.entries import Entry, Role
from retinue.turns.queue import TURN_CHANGED
from retinue.turns.states import State
from retinue.turns.turn import Ending
from tests.retinue.machines.network import free_port
from tests.support.in_process import LocalTeam


def has_nats_server():
    try:
        return bool(find_program())
    except Conflict:
        return False


needs_nats_server = pytest.mark.skipif(not has_nats_server(), reason="nats-server is not installed")


def host(server, url=""):
    """Make a real server the hub. This and the next two go through the API."""
    where = {"url": url} if url else {"address": f"127.0.0.1:{free_port()}"}
    return server.request("POST", "/fleet", owner=True, name="hub", **where)["fleet"]


def invite(hub, name):
    return hub.request("POST", "/fleet/invitations", owner=True, name=name)["token"]


def join(hub, server, name):
    server.request("POST", "/fleet/join", owner=True, token=invite(hub, name))


class Member(LocalTeam):
    """All members share one event loop, which runs while a test waits."""

    def __init__(self, runner, root, *bots):
        self.root, self.starts, self._runner = root, [], runner
        self.answers = True
        self.heard = []  # The text of each turn that has run here.
        root.mkdir(exist_ok=True)
        for name in bots:
            self.add_profile(name)
        self.start()

    def start(self):
        super().start()
        self.core.events.on(TURN_CHANGED, self._on_turn)

    def _on_turn(self, turn):
        if turn.state is State.RUNNING and not turn.bot.is_remote and self.answers:
            asyncio.get_running_loop().call_soon(self._answer, turn)

    def _answer(self, turn):
        if self.now(turn).is_open:
            self.heard.append(turn.text)
            with self.core.db.transaction():
                reply = f"re {turn.text}"
                self.core.entries.add(Entry(turn.chat, Role.ASSISTANT, f"@{turn.bot}", reply, turn.id))
                self.core.queue.finish(turn.id, Ending.done(reply))

    def close(self):
        if not self._serving.done():
            self.crash()

    sleep = close

    @property
    def fleet(self):
        return self.team.fleet

    @property
    def client(self):
        return self.fleet.node.client

    @property
    def view(self):
        return self.run(self.fleet.view)

    def wait(self, condition, seconds=60):
        async def poll():
            deadline = time.monotonic() + seconds
            while not (value := condition()):
                assert time.monotonic() < deadline, f"Still false after {seconds} s: {condition}"
                await asyncio.sleep(0.01)
            return value

        return self.run(poll)

    def wake(self):
        self.start()
        self.wait(lambda: self.client.is_connected)

    def state_of(self, name):
        return (machine := self.team.registry.machines.get(name)) and machine.state

    def sees(self, name, state="online"):
        self.wait(lambda: self.state_of(name) == state)

    def remote_bots(self):
        return {name for name in self.team.remote_roster.bots if not name.startswith("default@")}

    def because(self, turn, reason):
        self.wait(lambda: self.now(turn).reason == reason)
        return self.now(turn)

    def ended(self, turn):
        self.wait(lambda: not self.now(turn).is_open)
        return self.now(turn)

    def said(self, chat):
        return [entry.text for entry in self.core.entries.page(chat, None, 1000)[0]]


class Network:
    def __init__(self, folder):
        self.folder, self.runner, self.members = folder, asyncio.Runner(), []

    def add(self, name, *bots):
        self.members.append(member := Member(self.runner, self.folder / name, *bots))
        return member

    def host(self, *bots, address=None, url="", authority=""):
        self.hub = hub = self.add("hub", *bots)
        address = "" if url else address or f"127.0.0.1:{free_port()}"
        hub.run(hub.fleet.host, "hub", address, url, authority, None)
        assert hub.view.state == "connected", hub.view.problem
        return hub

    def invite(self, name, hours=1):
        return self.hub.run(self.hub.fleet.invite, name, hours).token

    def join(self, name, *bots, folder=None, shared=None):
        member = self.add(folder or name, *bots)
        member.run(member.fleet.join, self.invite(name), shared)
        member.sees("hub")
        self.hub.sees(name)
        return member

    def copy(self, member, name):
        """A copy of the home, as a backup would hold it."""
        shutil.copytree(member.root, self.folder / name, ignore=shutil.ignore_patterns("nats"))
        return self.folder / name

    def restore(self, member, backup):
        member.close()
        shutil.rmtree(member.root)
        shutil.copytree(backup, member.root)
        member.start()

    def close(self):
        for member in reversed(self.members):
            member.close()
        self.runner.close()


@contextmanager
def network(folder):
    with closing(Network(folder)) as net:
        yield net
