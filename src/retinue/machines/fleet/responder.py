"""Answers the calls of other members, and keeps this machine's managers informed."""

from __future__ import annotations

import asyncio
import json
import logging
from collections.abc import Callable
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import partial
from urllib.parse import unquote

import httpx
from pydantic import JsonValue
from starlette.types import ASGIApp, Receive, Scope, Send

from ...errors import Conflict, Forbidden, RetinueError, StorageUnavailable
from ...hermes.documents import dig
from ...waiting import Tasks
from ..inbound import InboundMessages
from ..keys import FLEET_MEMBER, PeerIdentity
from ..keys import Scope as KeyScope
from ..protocol import ManagementRequest
from ..reports import Reports
from . import frames
from .client import Client
from .membership import Member
from .reporter import Identify
from .unlocking import Unlocked

log = logging.getLogger(__name__)


class Responder:
    def __init__(
        self,
        client: Client,
        inbound: InboundMessages,
        reports: Reports,
        unlocked: Unlocked,
        identify: Identify,
        api: ASGIApp | None,
        on_new_bot: Callable[[str], None],
    ) -> None:
        self._client, self._inbound, self._reports, self._unlocked = client, inbound, reports, unlocked
        self._identify, self._api, self._on_new_bot = identify, api, on_new_bot
        self._watches: dict[str, asyncio.Task[None]] = {}
        self._tasks = Tasks()

    async def close(self) -> None:
        await self._tasks.cancel()

    def receive_call(self, sender: Member, call: frames.Call) -> None:
        self._tasks.start(self._respond(sender, call))

    async def _respond(self, sender: Member, call: frames.Call) -> None:
        result = frames.Result(id=call.id)
        try:
            if not (peer := self._identify(sender.id)):
                return
            if call.run != self._client.identity.stamp.run:
                raise Conflict("It has just started again. Try once more.")
            result.value = await self._carry_out(peer, sender, call.action)
        except (RetinueError, StorageUnavailable) as error:
            result.failure = frames.Failure.of(error)
        except Exception:  # The caller must not be left to wait.
            log.exception("A call from %s has failed", sender.name)
            result.failure = frames.Failure(
                status=500, text="It hit a fault. `retinue doctor` there shows the log."
            )
        with suppress(RetinueError):
            await self._client.courier.send(sender, result)

    async def _carry_out(self, peer: PeerIdentity, sender: Member, action: frames.Action) -> JsonValue:
        inbound = self._inbound
        match action:
            case frames.Entries(bot=bot, after=after):
                page = await self._reports.entries(peer, inbound.bot(peer, bot), after)
                return page.model_dump(mode="json", by_alias=True)
            case frames.Wake(bot=bot):
                return inbound.wake(peer, bot)
            case frames.StopChat(bot=bot):
                return list(await inbound.stop_chat(peer, bot))
            case frames.Manage(request=request):
                return await self._manage(peer, request)
            case frames.AnswerAsk():
                if self._unlocked.proves(sender.id, action):
                    peer = replace(peer, scopes=peer.scopes | {KeyScope.APPROVE})
                await inbound.answer(peer, action.ask, action.answer)
            case frames.BeginUnlock():
                return self._unlocked.key
            case frames.Unlock():
                peer.require(KeyScope.MANAGE)
                await self._unlocked.add(sender.id, action)
        return None

    async def _manage(self, peer: PeerIdentity, request: ManagementRequest) -> JsonValue:
        """The owner's own route carries it out, behind the guard that a paired machine's request meets."""

        async def as_member(scope: Scope, receive: Receive, send: Send) -> None:
            assert self._api
            await self._api({**scope, FLEET_MEMBER: peer}, receive, send)

        peer.require(KeyScope.MANAGE)
        if ".." in unquote(request.path) or request.part[:1] not in ("", "/"):
            raise Forbidden("That is no part of a bot. Check the name.")
        source = None
        with suppress(ValueError):
            source = dig(json.loads(request.body), "clone_from")
        for name in filter(None, [request.bot, request.query.get("bot"), source]):
            self._inbound.bot(peer, str(name))
        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(as_member), base_url="http://localhost/api"
        ) as api:
            response = await api.request(request.method, request.path, **request.http_options())
        answer: JsonValue = response.json()
        if not response.is_success:
            error = RetinueError(dig(answer, "error") or "That names nothing. Check the name.")
            error.status = response.status_code
            raise error
        if response.status_code == httpx.codes.CREATED and isinstance(
            made := dig(answer, "bot", "name"), str
        ):
            self._on_new_bot(made)
        return answer

    def receive_watch(self, sender: Member, watch: frames.Watch) -> None:
        if earlier := self._watches.pop(sender.id, None):
            earlier.cancel()
        self._watches[sender.id] = self._tasks.start(self._inform(sender, watch))

    def _manager(self, id: str) -> PeerIdentity | None:
        peer = self._identify(id)
        return peer if peer and peer.manages else None

    async def _inform(self, manager: Member, watch: frames.Watch) -> None:
        with suppress(RetinueError):  # It asks again when it hears nothing.
            async with aclosing(
                self._reports.presence(partial(self._manager, manager.id), watch.after)
            ) as stream:
                async for presence in stream:
                    if not presence and not self._client.board.about[manager.id].is_online:
                        return
                    await self._client.courier.send(
                        manager, frames.Watched(stream=watch.stream, presence=presence)
                    )
