"""Inbox items for turns and asks, and what their actions do."""

from __future__ import annotations

from functools import partial

from ..hermes.backend import Prompt
from ..messaging.wording import quoted
from ..store.database import Row
from ..turns.core import Core
from ..turns.dispatcher import Dispatcher
from ..turns.inbox import DISMISS, Action, Kind
from ..turns.limits import spender
from ..turns.turn import Turn


def _place(turn: Turn) -> Row:
    return {"bot": turn.bot, "chat": turn.data.get("room", turn.chat), "turn": turn.id}


class Items:
    def __init__(self, core: Core, dispatcher: Dispatcher) -> None:
        self._core = core
        stop = Action(lambda item, _: dispatcher.stop([core.queue.get(item["turn"]).request]))
        approve = Action(partial(self._answer, choice="once"), owner=True)
        core.inbox.kinds |= {
            "approval": Kind(
                "{bot} wants to run a command",
                {"approve": approve, "deny": Action(partial(self._answer, choice="deny"))},
            ),
            "question": Kind(
                "{bot} has a question", {"answer": Action(self._answer), "dismiss": Action(self._skip)}
            ),
            "failed": Kind(
                "A turn of {bot} did not finish",
                {"retry": Action(lambda item, _: core.queue.retry(item["turn"])), "dismiss": DISMISS},
            ),
            "limit": Kind(
                "Bots reached their limit on messages",
                {"continue": Action(self._carry_on), "dismiss": stop},
            ),
            "budget": Kind(
                "{bot} has spent a budget", {"continue": Action(self._carry_on, owner=True), "dismiss": stop}
            ),
        }
        core.events.on("ask", self._on_ask)
        core.events.on("turn", lambda turn: self._on_turn(Turn(**turn)))
        core.events.on("bot.removed", lambda bot: core.inbox.close_where("bot = ?", bot["name"]))
        core.hooks.dressers.append(self._add_late_answer)

    def _on_ask(self, ask: Row) -> None:
        """An ask whose turn was cut off stays in the inbox: answering it then starts a new turn."""
        data, key = ask["data"], f"ask/{ask['id']}"
        if ask["state"] == "answered":
            self._core.inbox.close(key)
        elif ask["state"] == "open" and ask["kind"] != "budget":
            text = data.get("command") or "\n".join(question["question"] for question in data["questions"])
            place = _place(self._core.queue.get(ask["turn"]))
            self._core.inbox.add(ask["kind"], key, text=text, data=data | {"ask": ask["id"]}, **place)

    def _on_turn(self, turn: Turn) -> None:
        inbox = self._core.inbox
        if turn.state in ("held", "waiting") and turn.reason in ("limit", "budget"):
            # One item stands for all that one Continue releases.
            scope = turn.request if turn.reason == "limit" else f"{turn.request}/{turn.bot}"
            inbox.add(turn.reason, f"{turn.reason}/{scope}", text=turn.detail, **_place(turn))
            return
        inbox.close_where("turn = ? AND kind IN ('limit', 'budget')", turn.id)
        if turn.state in ("done", "stopped") or turn.data.get("retry"):
            inbox.close_where("turn = ? AND kind IN ('approval', 'question', 'failed')", turn.id)
        elif turn.state in ("failed", "interrupted") and turn.kind in self._core.hooks.prompts:
            still_asks = self._core.db.row("SELECT 1 FROM inbox WHERE open AND turn = ?", turn.id)
            if not still_asks and turn.reason != "deleted":
                inbox.add("failed", f"failed/{turn.id}", text=turn.detail, **_place(turn))

    def _answer(self, item: Row, form: Row, choice: str | None = None) -> None:
        core, answers = self._core, form.get("answers")
        ask = core.asks.get(item["data"]["ask"])
        if ask["state"] == "open":
            core.asks.answer(ask["id"], choice, answers)
        elif choice == "once":
            core.queue.retry(item["turn"], approved=ask["data"]["command"])
        elif choice is None:
            given = core.asks.checked(ask, None, answers)["answers"]
            pairs = (
                f"{question['question']}\n{given[question['id']]}" for question in ask["data"]["questions"]
            )
            core.queue.retry(item["turn"], late_answers="\n\n".join(pairs))

    def _skip(self, item: Row, _: Row) -> None:
        if self._core.asks.get(item["data"]["ask"])["state"] == "open":
            self._answer(item, {"answers": {question["id"]: "" for question in item["data"]["questions"]}})

    def _carry_on(self, item: Row, _: Row) -> None:
        self.carry_on(self._core.queue.get(item["turn"]))

    def carry_on(self, turn: Turn) -> None:
        if turn.reason == "budget":
            self._core.budgets.grant(spender(turn))
        else:
            self._core.queue.carry_on(turn.request)

    def _add_late_answer(self, turn: Turn, prompt: Prompt) -> None:
        if command := turn.data.get("approved"):
            said = f"approved this exact command, to run once:\n{quoted(command)}"
        elif answers := turn.data.get("late_answers"):
            said = f"answered you:\n{quoted(answers)}"
        else:
            return
        prompt.trusted = False  # The bot wrote part of it.
        prompt.text += (
            f"\n\n[Your last try at this was cut off. Repeat nothing that is done.]\nThe person has {said}"
        )
