"""A Hermes gateway's API server, over its sessions and runs."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ...errors import Conflict, NotFound
from ...hermes.documents import dig
from ...hermes.profiles import MAIN
from ...hermes.rpc import Params
from ...hermes.sessions import BOT_CHAT
from ...turns.asks import Answer
from ...turns.states import State
from ...waiting import set_within
from .. import wording
from ..errors import AccessDenied, SlowToAnswer, Unsupported
from ..link import SECONDS_TO_ANSWER, Link
from ..protocol import Bot, LiveEvent, MachineKind, PeerMessage, Presence, Report, TurnReport
from .hermes_run import HermesRun
from .http import HttpTransport

_SECONDS_BETWEEN_CHECKS = 30
_SECONDS_BETWEEN_POLLS = 0.5
_SILENCE = 45  # Hermes pings a run's stream every 30 seconds.
_SECONDS_FOR_ONE_CHANCE = 600
_PAGE = 200


class HermesTransport(HttpTransport):
    kind: MachineKind = "hermes"

    def __init__(self, link: Link, capabilities: Params, keys: Callable[[], dict[str, str]]) -> None:
        """`keys` gives the key of each bot that is wanted there: Hermes does not list its profiles."""
        super().__init__(link)
        self._keys = keys
        # The releases that replay a run by its key are also those that give a run its session's history.
        self.repeatable = bool(dig(capabilities, "features", "runs_idempotency", "supported"))

    def _address(self, bot: str, path: str) -> tuple[str, dict[str, str]]:
        if not (key := self._keys().get(bot)):
            raise NotFound(f"{self._link.name} has no bot {bot!r} that we have a key for.")
        return (path if bot == MAIN else f"/p/{bot}{path}"), {"Authorization": f"Bearer {key}"}

    async def _call(
        self, bot: str, method: str, path: str, seconds: float = SECONDS_TO_ANSWER, **options: Any
    ) -> Any:
        path, headers = self._address(bot, path)
        return await self._link.call(
            method, path, seconds, headers=headers | options.pop("headers", {}), **options
        )

    async def _check(self, bot: str) -> None:
        """A gateway that serves one profile may ignore the prefix, and answer for any name."""
        name = self._link.name
        missing = NotFound(
            f"{name} serves no bot {bot!r}. Check the name, and `gateway.multiplex_profiles` there."
        )
        try:
            models = await self._call(bot, "GET", "/v1/models")
        except NotFound:
            raise missing from None
        except AccessDenied:
            if bot == MAIN:
                raise
            raise AccessDenied(
                f"{name} wants {bot}'s own key. Give it with `retinue peer add {name}/{bot}`."
            ) from None
        if bot != MAIN and all(model["id"] != bot for model in models["data"]):
            headers = self._address(bot, "")[1]
            try:
                await self._link.call("GET", f"/p/none-{secrets.token_hex(4)}/v1/models", headers=headers)
            except NotFound:
                return
            raise missing

    async def watch(self, again: asyncio.Event, after: int | None) -> AsyncGenerator[Presence]:
        while True:
            again.clear()
            bots = []
            for name in self._keys():
                bot = Bot(name=name, title=self._link.name if name == MAIN else name)
                try:
                    await self._check(name)
                except (NotFound, Unsupported):
                    continue
                except AccessDenied as refusal:
                    if len(self._keys()) == 1:
                        raise
                    bot.problem = str(refusal)
                bots.append(bot)
            if not again.is_set():  # Otherwise a bot may be wanted that this look has missed.
                yield Presence(bots=bots, scopes=["message"])
            await set_within(again, _SECONDS_BETWEEN_CHECKS)

    async def _session(self, bot: str, title: str) -> str:
        if found := await self._find_session(bot, title):
            return found
        made = await self._call(bot, "POST", "/api/sessions", json={"title": title, "source": "bot_peer_dm"})
        return str(made["session"]["id"])

    async def _find_session(self, bot: str, title: str) -> str | None:
        query: Params = {"title": title, "include_hidden": 1, "limit": _PAGE, "offset": 0}
        while True:  # 0.19.0 ignores the title, and lists them all.
            listed = (await self._call(bot, "GET", "/api/sessions", params=query))["data"]
            for session in listed:
                if session.get("title") == title:
                    return str(session["id"])
            if len(listed) < _PAGE:
                return None
            query["offset"] += _PAGE

    async def prepare(self, message: PeerMessage, files: list[Path]) -> Callable[[], Awaitable[str]]:
        if message.kind == "compact" or (files and not message.room):
            raise Unsupported(
                f"{self._link.name} has no Retinue, so it takes plain messages only. Send text."
            )
        bot = message.bot
        await self._check(bot)
        session = await self._session(bot, f"Retinue {message.room}" if message.room else BOT_CHAT)
        body: Params = {"input": wording.for_hermes(message, bool(files)), "session_id": session}
        if message.sender:
            body["author"] = {"id": f"bot:{message.sender}", "name": message.sender, "is_bot": True}
        if not self.repeatable:
            history = await self._call(bot, "GET", f"/api/sessions/{quote(session, safe='')}/messages")
            body["session_id"] = history["session_id"]
            body["conversation_history"] = [
                {"role": message["role"], "content": message["content"]}
                for message in history["data"]
                if message["role"] in ("user", "assistant") and message.get("content")
            ]
        seconds = SECONDS_TO_ANSWER if self.repeatable else _SECONDS_FOR_ONE_CHANCE

        async def send() -> str:
            headers = {"Idempotency-Key": f"retinue-{message.id}"}
            run = await self._call(bot, "POST", "/v1/runs", seconds, json=body, headers=headers)
            return TurnReport(id=run["run_id"], state=State.QUEUED).id

        return send

    async def follow(self, bot: str, request: str) -> AsyncGenerator[Report | LiveEvent]:
        """The events give words and approvals, and can be had only once. The status gives the rest."""
        run = HermesRun(bot, request)
        while (status := await self._call(bot, "GET", f"/v1/runs/{request}"))["status"] == "queued":
            yield run.report(status)
            await asyncio.sleep(_SECONDS_BETWEEN_POLLS)
        yield run.report(status)
        path, headers = self._address(bot, f"/v1/runs/{request}/events")
        with suppress(NotFound, SlowToAnswer):
            async for event in self._link.events(path, _SILENCE, headers=headers):
                for news in run.event(event):
                    yield news
        while True:
            yield run.report(await self._call(bot, "GET", f"/v1/runs/{request}"))
            await asyncio.sleep(_SECONDS_BETWEEN_POLLS)

    async def stop(self, bot: str, request: str) -> None:
        with suppress(NotFound, Conflict):  # It has ended.
            await self._call(bot, "POST", f"/v1/runs/{request}/stop", json={})

    async def answer(self, bot: str, request: str, ask: str, answer: Answer) -> None:
        body = {"choice": answer.choice} | HermesRun.binding(ask)
        await self._call(bot, "POST", f"/v1/runs/{request}/approval", json=body)

    async def delete_room(self, bot: str, room: str) -> None:
        if session := await self._find_session(bot, f"Retinue {room}"):
            await self._call(bot, "DELETE", f"/api/sessions/{quote(session, safe='')}")
