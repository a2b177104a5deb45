"""Approvals and questions that wait for the person."""

from __future__ import annotations

import asyncio
import secrets
import time

from ..errors import Conflict, NotFound, RetinueError
from ..hermes.rpc import Params
from ..hermes.secrets import Secrets
from ..store.database import Database, Row
from ..store.events import Events
from .turn import Turn


def describe(method: str, params: Params, hidden: Secrets) -> tuple[str, Params]:
    """Hermes' request as an ask's kind and data."""
    if method == "approval":
        shown = {name: hidden.hide(str(params.get(name) or "")) for name in ("command", "description")}
        return "approval", shown | {"choices": params.get("choices") or ["once", "deny"]}
    questions = [
        {
            "id": question["qid"],
            "question": hidden.hide(question["question"]),
            "choices": [hidden.hide(choice) for choice in question.get("choices") or []],
        }
        for question in params["questions"]
    ]
    return "question", {"questions": questions}


class Asks:
    """An ask is open, answered, or withdrawn because its turn no longer waits. Event: `ask`."""

    def __init__(self, db: Database, events: Events) -> None:
        self._db, self._events = db, events
        self._answers: dict[str, asyncio.Future[Params]] = {}

    def open(self, condition: str = "1", *values: object) -> list[Row]:
        return self._db.rows(
            f"SELECT * FROM asks WHERE state = 'open' AND {condition} ORDER BY rowid", *values
        )

    def get(self, id: str) -> Row:
        if ask := self._db.row("SELECT * FROM asks WHERE id = ?", id):
            return ask
        raise NotFound(f"There is no approval or question {id!r}. `retinue status` lists the open ones.")

    async def ask(self, turn: Turn, kind: str, data: Params) -> Params:
        """Wait for the person, however long that takes."""
        id = secrets.token_hex(4)
        ask: Row = {"id": id, "turn": turn.id, "chat": turn.chat, "bot": turn.bot, "kind": kind, "data": data}
        ask |= {"state": "open", "created": time.time()}
        self._answers[id] = asyncio.get_running_loop().create_future()
        with self._db.transaction():
            self._db.insert("asks", ask)
            self._events.emit("ask", ask)
        try:
            return await self._answers[id]
        finally:
            del self._answers[id]
            self._withdraw("id = ?", id)

    def answer(self, id: str, choice: str | None, answers: dict[str, str] | None) -> None:
        ask = self.get(id)
        if ask["state"] != "open" or self._answers[id].done():
            raise Conflict("That no longer waits for an answer. `retinue status` lists what does.")
        answer = self.checked(ask, choice, answers)
        self._close(ask, "answered", answer)
        self._answers[id].set_result(answer)

    @staticmethod
    def checked(ask: Row, choice: str | None, answers: dict[str, str] | None) -> Params:
        if ask["kind"] == "question":
            expected = [question["id"] for question in ask["data"]["questions"]]
            if sorted(answers or {}) != sorted(expected):
                raise RetinueError(f"Give one answer to each question ({', '.join(expected)}).")
            return {"answers": answers}
        if choice not in ask["data"]["choices"]:
            raise RetinueError(f"Choose one of: {', '.join(ask['data']['choices'])}.")
        return {"choice": choice}

    def withdraw_for(self, turn: Turn) -> None:
        self._withdraw("turn = ?", turn.id)

    def _withdraw(self, condition: str, value: str) -> None:
        for ask in self.open(condition, value):
            self._close(ask, "withdrawn", {})
            if waiting := self._answers.get(ask["id"]):
                waiting.cancel()

    def _close(self, ask: Row, state: str, answer: Params) -> None:
        changes = {"state": state, "data": ask["data"] | answer}
        with self._db.transaction():
            self._db.update("asks", ask["id"], changes)
            self._events.emit("ask", ask | changes)
