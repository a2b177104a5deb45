"""Running turns on one Hermes backend, over its own protocol and the additions in `child/`."""

from __future__ import annotations

import asyncio
import base64
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from ..waiting import Tasks
from .profiles import Profile
from .rpc import Connection, ConnectionClosed, Params, RpcError
from .sessions import NO_ANSWER

_BUSY, _OWNED_ELSEWHERE = 4009, 4090


class ChatBusy(Exception):
    """Hermes did not take the prompt, because the chat is in use."""

    def __init__(self, elsewhere: bool) -> None:
        self.elsewhere = elsewhere


@dataclass(frozen=True)
class Sender:
    """Who has written from a messenger, and where."""

    platform: str
    chat: str
    thread: str
    user: str
    message: str
    is_guest: bool
    # If set, a tool that reaches this machine needs approval, except to read a file in this folder.
    confined_to: str


@dataclass
class Prompt:
    text: str
    images: list[Path] = field(default_factory=list)
    skill: str | None = None  # The command of a skill, whose instructions go before the text.
    briefing: str = ""  # Follows the system prompt.
    tools: list[Params] = field(default_factory=list)
    sender: Sender | None = None
    quotes_others: bool = False  # The text holds words that the turn's author did not write.
    trusted: bool = False  # Only then may `@file:` and its kin expand.
    supervised: bool = True  # Ask before a dangerous command even if the profile has approvals off.


class Status(StrEnum):
    COMPLETE = "complete"
    INTERRUPTED = "interrupted"
    ERROR = "error"
    GONE = "gone"  # The process has ended.

    @classmethod
    def _missing_(cls, value: object) -> Status:
        return cls.ERROR


@dataclass
class Outcome:
    status: Status
    text: str = ""


class Listener(Protocol):
    def event(self, type: str, payload: Params) -> None: ...
    async def request(self, method: str, params: Params) -> Params: ...


class Exchange:
    """One turn in flight."""

    def __init__(self, listener: Listener) -> None:
        self.listener = listener
        self.outcome: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self.error = ""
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
    """`adopt` supplies the exchange for a turn that Hermes starts by itself in a chat.

    `profile` gives the bot's profile as the process should now see it. A trial in a scratch home has none.
    """

    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        adopt: Callable[[str], Exchange],
        profile: Callable[[], Profile | None] = lambda: None,
    ) -> None:
        self._adopt, self._profile = adopt, profile
        self._sessions: dict[str, Session] = {}
        self._by_id: dict[str, Session] = {}
        self._settling = Tasks()
        self._has_asked = self._has_spent = False  # For any model call of the process.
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
        options = {"title": title, "id": stored, "refresh": refresh, "closing": unanswered and NO_ANSWER}
        options["folder"] = str(profile.workspace) if (profile := self._profile()) else None
        if self.is_open(chat) and await self.has_background_work():
            # Closing the session would end its background jobs.
            found = await self.call("retinue.prepare", **options)
            await self.call("retinue.reload", session_id=self._sessions[chat].id, stored_id=found["id"])
            return
        await self.close(chat)
        found = await self.call("retinue.prepare", **options)
        resumed = await self.call("session.resume", session_id=found["id"], omit_messages=True)
        session = Session(resumed["session_id"], chat)
        self._sessions[chat] = self._by_id[session.id] = session
        try:
            await self.call("retinue.ready", session_id=session.id)
        except RpcError:
            await self.close(chat)
            raise

    async def close(self, chat: str) -> None:
        if session := self._sessions.pop(chat, None):
            del self._by_id[session.id]
            await self.call("retinue.close", session_id=session.id)
            self._end(session, Outcome(Status.INTERRUPTED))

    async def ping(self) -> None:
        await self.call("retinue.ping")

    async def reload_keys(self, removed: Collection[str]) -> None:
        """Read the profile's dotenv file again, and forget the variables that have left it."""
        await self.call("retinue.reload_keys", removed=list(removed))

    async def ends_unanswered(self, chat: str) -> bool:
        return bool((await self.call("retinue.unanswered", session_id=self._sessions[chat].id))["unanswered"])

    async def submit(self, chat: str, prompt: Prompt, exchange: Exchange) -> None:
        """Returns once Hermes has taken the prompt; `exchange.outcome` follows."""
        session = self._sessions[chat]
        if session.exchange:
            raise ChatBusy(elsewhere=False)
        extras = {
            "trusted": prompt.trusted,
            "skill": prompt.skill,
            "briefing": prompt.briefing,
            "tools": prompt.tools,
            "sender": prompt.sender and vars(prompt.sender),
            "supervised": prompt.supervised,
            "images": [base64.b64encode(image.read_bytes()).decode() for image in prompt.images],
        }
        early: list[Params] = []
        session.undecided = early
        session.decided.clear()
        try:
            await self.call("retinue.submit", session_id=session.id, text=prompt.text, **extras)
            session.exchange, session.payer = exchange, exchange.listener
        except RpcError as refusal:
            if refusal.code in (_BUSY, _OWNED_ELSEWHERE):
                raise ChatBusy(elsewhere=refusal.code == _OWNED_ELSEWHERE) from None
            raise
        finally:
            session.undecided = None
            session.decided.set()
            for event in early:
                self._on_event(event)
        if self.connection.closed.done():
            self._end(session, Outcome(Status.GONE))

    async def compact(self, chat: str, focus: str, payer: Listener) -> Params:
        session = self._sessions[chat]
        session.payer = payer
        await self.call("retinue.settle", session_id=session.id)
        return await self.call("session.compress", session_id=session.id, focus_topic=focus)

    async def rewind(self, chat: str, row: int) -> bool:
        """Undo the stored message `row` and all after it. Returns False if it is only in a summary by now."""
        return bool((await self.call("retinue.rewind", session_id=self._sessions[chat].id, row=row))["done"])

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
                    self._end(session, Outcome(Status.ERROR, exchange.error))
        except (ConnectionClosed, RpcError):
            pass  # Whatever closed the session has ended the turn.

    def _end(self, session: Session, outcome: Outcome) -> None:
        exchange, session.exchange = session.exchange, None
        if exchange and not exchange.outcome.done():
            if exchange.interrupted and outcome.status is not Status.COMPLETE:
                outcome = Outcome(Status.INTERRUPTED)
            exchange.outcome.set_result(outcome)

    def _on_closed(self, _: object) -> None:
        for session in self._sessions.values():
            self._end(session, Outcome(Status.GONE))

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
        self._has_spent |= type == "retinue.spent"
        if type == "retinue.spent" and session.payer:
            session.payer.event(type, payload)
        elif session.exchange:
            self._on_turn_event(session, session.exchange, type, payload)

    def _on_turn_event(self, session: Session, exchange: Exchange, type: str, payload: Params) -> None:
        # Spending alone may be a side task's, and those pass no gate.
        answered = type == "tool.start" or (
            type == "message.complete" and payload.get("status") == "complete"
        )
        if answered and self._has_spent and not self._has_asked:
            exchange.listener.event("retinue.unadmitted", {})
        if type == "message.complete":
            text = payload.get("error") or payload.get("text") or ""
            self._end(session, Outcome(Status(payload.get("status", "complete")), str(text)))
        elif type == "error":
            exchange.error = payload.get("message", "")
            self._settling.start(self._settle(session, exchange))
        else:
            exchange.listener.event(type, payload)

    async def _on_request(self, method: str, params: Params) -> Params:
        session = self._by_id.get(params.pop("session_id", ""))
        self._has_asked |= method == "retinue.admit"
        if session and session.undecided is not None:
            await session.decided.wait()
        if session and session.payer and method == "retinue.admit":
            return await session.payer.request(method, params)
        if not session or not session.exchange:
            raise RpcError(4404, "No turn is running in this chat, so nobody can answer.")
        if method == "clarify" and "questions" not in params:  # Hermes' older form, for a single question.
            reply = await session.exchange.listener.request(method, {"questions": [params | {"qid": "q0"}]})
            return {"answer": (reply["answers"] or {}).get("q0", "")}
        return await session.exchange.listener.request(method, params)
