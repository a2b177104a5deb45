"""Shows typing in a messenger for as long as a request from there is being worked on."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict

from ..hermes.rpc import ConnectionClosed, RpcError
from ..turns.core import Core
from ..turns.queue import TURN_CHANGED
from ..turns.states import Activity, State
from ..turns.tasks import is_gathered
from ..turns.turn import Turn
from ..waiting import Poller
from .gateway_process import GatewayProcess
from .gateways import Gateways
from .requests import Address, MessengerRequests

_SECONDS_WHILE_TYPING, _SECONDS_WHILE_IDLE = 2, 3600


class TypingIndicator:
    """Tells each gateway in which chats a bot is at work."""

    def __init__(self, core: Core, requests: MessengerRequests, gateways: Gateways) -> None:
        self._core, self._requests, self._gateways = core, requests, gateways
        self._open: set[str] = set()  # The requests from messengers that may have unfinished turns.
        self._told: dict[GatewayProcess, set[Address]] = {}
        self._poller = Poller(self._check)
        core.events.on(TURN_CHANGED, self._on_turn)

    async def run(self) -> None:
        self._open |= set(filter(self._requests.of, self._core.turns.open_requests()))
        await self._poller.run()

    def _on_turn(self, turn: Turn) -> None:
        if turn.request in self._open or self._requests.of(turn.request):
            self._open.add(turn.request)
            self._core.db.after_commit(self._poller.poke)

    def _at_work(self) -> set[Address]:
        addresses, blocked = set(), {turn.chat for turn in self._core.turns.in_states(State.WAITING)}
        for id in list(self._open):
            turns, request = self._core.turns.open_of_request(id), self._requests.of(id)
            states = {turn.state for turn in turns if not is_gathered(turn) and not turn.progress.retry_at}
            is_blocked = any(turn.chat in blocked for turn in turns)
            if not turns or not request:
                self._open.remove(id)
            elif Activity.of(states) in (Activity.RUNNING, Activity.QUEUED) and not is_blocked:
                addresses.add(request.address)
        return addresses

    async def _check(self) -> float:
        at_work, told = self._at_work(), {}
        for gateway in list(self._gateways.processes.values()):
            wanted = {one for one in at_work if self._gateways.serving(one.account) is gateway}
            with suppress(ConnectionClosed, RpcError):
                if wanted != self._told.get(gateway, set()):
                    await gateway.call("typing", addresses=list(map(asdict, wanted)))
                told[gateway] = wanted
        self._told = told
        return _SECONDS_WHILE_TYPING if self._open else _SECONDS_WHILE_IDLE
