"""Running turns on one Hermes backend, over its own protocol and the additions in `child/`."""

from __future__ import annotations

import asyncio
import base64
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from .rpc import Connection, Gone, Params, Refused
from .sessions import NO_ANSWER

_BUSY, _OWNED_ELSEWHERE = 4009, 4090


class Busy(Exception):
    """Hermes did not take the prompt, because the chat is in use."""

    def __init__(self, elsewhere: bool) -> None:
        self.elsewhere = elsewhere


@dataclass
class Prompt:
    text: str
    trusted: bool = False  # Only then may `@file:` and its kin expand.
    images: list[Path] = field(default_factory=list)
    briefing: str = ""  # Follows the system prompt.
    tools: list[Params] = field(default_factory=list)
    supervised: bool = False  # Ask before a dangerous command even if the profile has approvals off.


@dataclass
class Outcome:
    status: str  # complete, interrupted, error or gone
    text: str = ""
    cause: str = ""  # Hermes' name for the last model error.


class Listener(Protocol):
    def event(self, type: str, payload: Params) -> None: ...
    async def request(self, method: str, params: Params) -> Params: ...


class Exchange:
    """One turn in flight."""

    def __init__(self, listener: Listener) -> None:
        self.listener = listener
        self.outcome: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self.cause = self.error = ""
        self.interrupted = False


@dataclass
class Session:
    id: str
    chat: str
    exchange: Exchange | None = None
    payer: Listener | None = None  # The newest turn, to which model calls are put down even after its end.
    # Events that arrive before we know whether our prompt, or one of Hermes' own, caused them.
    undecided: list[Params] | None = None
    decided: asyncio.Event = field(default_factory=asyncio.Event)


class Backend:
    """`adopt` supplies the exchange for a turn that Hermes starts by itself in a chat."""

    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, adopt: Callable[[str], Exchange]
    ) -> None:
        self._adopt = adopt
        self._sessions: dict[str, Session] = {}
        self._by_id: dict[str, Session] = {}
        self._settling: set[asyncio.Task[None]] = set()
        self.connection = Connection(reader, writer, self._on_event, self._on_request)
        self.connection.closed.add_done_callback(self._on_closed)
        self.call = self.connection.call

    def is_open(self, chat: str) -> bool:
        return chat in self._sessions

    def is_running(self, chat: str) -> bool:
        return self.is_open(chat) and self._sessions[chat].exchange is not None

    async def open(
        self, chat: str, title: str | None, stored: str | None, *, refresh: bool, unanswered: bool
    ) -> None:
        """Load the Hermes session with that title (made if missing) or id, as it is on disk now."""
        await self.close(chat)
        found = await self.call(
            "retinue.prepare", title=title, id=stored, refresh=refresh, closing=unanswered and NO_ANSWER
        )
        resumed = await self.call("session.resume", session_id=found["id"], omit_messages=True)
        session = Session(resumed["session_id"], chat)
        self._sessions[chat] = self._by_id[session.id] = session
        try:
            await self.call("retinue.ready", session_id=session.id)
        except Refused:
            await self.close(chat)
            raise

    async def close(self, chat: str) -> None:
        if session := self._sessions.pop(chat, None):
            del self._by_id[session.id]
            await self.call("session.close", session_id=session.id)
            self._end(session, Outcome("interrupted"))

    async def ends_unanswered(self, chat: str) -> bool:
        return bool((await self.call("retinue.unanswered", session_id=self._sessions[chat].id))["unanswered"])

    async def submit(self, chat: str, prompt: Prompt, exchange: Exchange) -> None:
        """Returns once Hermes has taken the prompt; `exchange.outcome` follows."""
        session = self._sessions[chat]
        if session.exchange:
            raise Busy(elsewhere=False)
        extras = {
            "trusted": prompt.trusted,
            "briefing": prompt.briefing,
            "tools": prompt.tools,
            "supervised": prompt.supervised,
            "images": [base64.b64encode(image.read_bytes()).decode() for image in prompt.images],
        }
        early: list[Params] = []
        session.undecided = early
        session.decided.clear()
        try:
            await self.call("retinue.submit", session_id=session.id, text=prompt.text, **extras)
            session.exchange, session.payer = exchange, exchange.listener
        except Refused as refusal:
            if refusal.code in (_BUSY, _OWNED_ELSEWHERE):
                raise Busy(elsewhere=refusal.code == _OWNED_ELSEWHERE) from None
            raise
        finally:
            session.undecided = None
            session.decided.set()
            for event in early:
                self._on_event(event)
        if self.connection.closed.done():
            self._end(session, Outcome("gone"))

    async def compact(self, chat: str, focus: str, payer: Listener) -> Params:
        session = self._sessions[chat]
        session.payer = payer
        await self.call("retinue.settle", session_id=session.id)
        return await self.call("session.compress", session_id=session.id, focus_topic=focus)

    async def interrupt(self, chat: str) -> None:
        session = self._sessions.get(chat)
        if session and (exchange := session.exchange):
            exchange.interrupted = True
            await self.call("session.interrupt", session_id=session.id)
            await self._settle(session, exchange)

    async def release(self) -> None:
        """Let other Hermes programs into the idle chats."""
        await self.call("retinue.release")

    async def has_background_work(self) -> bool:
        return bool((await self.call("retinue.background"))["running"])

    async def _settle(self, session: Session, exchange: Exchange) -> None:
        """An early error or interrupt ends a turn with no `message.complete`."""
        try:
            while session.exchange is exchange:
                idle = (await self.call("retinue.settle", session_id=session.id))["idle"]
                if idle and session.exchange is exchange:
                    self._end(session, Outcome("error", exchange.error, exchange.cause))
        except (Gone, Refused):
            pass  # Whatever closed the session has ended the turn.

    def _end(self, session: Session, outcome: Outcome) -> None:
        exchange, session.exchange = session.exchange, None
        if exchange and not exchange.outcome.done():
            if exchange.interrupted and outcome.status != "complete":
                outcome = Outcome("interrupted")
            exchange.outcome.set_result(outcome)

    def _on_closed(self, _: object) -> None:
        for session in self._sessions.values():
            self._end(session, Outcome("gone"))

    def _on_event(self, event: Params) -> None:
        session = self._by_id.get(event.get("session_id", ""))
        if session is None:
            return
        if session.undecided is not None:
            session.undecided.append(event)
            return
        type, payload = event["type"], event.get("payload") or {}
        if type == "message.start" and not session.exchange:
            session.exchange = self._adopt(session.chat)
            session.payer = session.exchange.listener
        if type == "retinue.spent" and session.payer:
            session.payer.event(type, payload)
        elif session.exchange:
            self._on_turn_event(session, session.exchange, type, payload)

    def _on_turn_event(self, session: Session, exchange: Exchange, type: str, payload: Params) -> None:
        if type == "message.complete":
            text = payload.get("error") or payload.get("text") or ""
            self._end(session, Outcome(payload.get("status", "complete"), str(text), exchange.cause))
        elif type == "error":
            exchange.error = payload.get("message", "")
            self._settling.add(task := asyncio.create_task(self._settle(session, exchange)))
            task.add_done_callback(self._settling.remove)
        elif type == "retinue.model_error":
            exchange.cause = payload["cause"]
        else:
            exchange.listener.event(type, payload)

    async def _on_request(self, method: str, params: Params) -> Params:
        session = self._by_id.get(params.pop("session_id", ""))
        if session and session.undecided is not None:
            await session.decided.wait()
        if session and session.payer and method == "retinue.admit":
            return await session.payer.request(method, params)
        if not session or not session.exchange:
            raise Refused(4404, "No turn is running in this chat, so nobody can answer.")
        return await session.exchange.listener.request(method, params)
