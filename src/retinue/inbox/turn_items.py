"""Inbox items for turns and their asks, and what their actions do."""

from __future__ import annotations

from functools import partial
from typing import cast

from ..hermes.backend import Prompt
from ..hermes.profiles import digest
from ..messaging.wording import quoted
from ..turns.asks import ASK_CHANGED, DENY, ONCE, Answer, Ask, AskKind, AskState
from ..turns.core import Core
from ..turns.dispatcher import Dispatcher
from ..turns.queue import TURN_CHANGED
from ..turns.states import Reason, State
from ..turns.turn import Progress, Turn
from . import outage_item
from .service import DISMISS, Action, Inbox, Item, ItemData, ItemKind


def _add_late_answer(turn: Turn, prompt: Prompt) -> None:
    if command := turn.progress.approved_command:
        said = f"approved this exact command, to run once:\n{quoted(command)}"
    elif answers := turn.progress.late_answers:
        said = f"answered you:\n{quoted(answers)}"
    else:
        return
    prompt.quotes_others = True  # The bot wrote the command or the questions.
    prompt.text += (
        f"\n\n[Your last try at this was cut off. Repeat nothing that is done.]\nThe person has {said}"
    )


class TurnItems:
    def __init__(self, core: Core, inbox: Inbox, dispatcher: Dispatcher) -> None:
        self._core, self._inbox = core, inbox
        stop = Action(lambda item, _: dispatcher.stop([self._turn(item).request]))
        inbox.register(
            ItemKind.APPROVAL,
            "{bot} wants to run a command",
            approve=Action(partial(self._answer, choice=ONCE), needs_owner=True),
            deny=Action(partial(self._answer, choice=DENY)),
        )
        inbox.register(
            ItemKind.QUESTION, "{bot} has a question", answer=Action(self._answer), dismiss=Action(self._skip)
        )
        retry = Action(lambda item, _: core.queue.retry(self._turn(item).id))
        inbox.register(ItemKind.FAILED, "A turn of {bot} did not finish", retry=retry, dismiss=DISMISS)
        for kind, title in {
            ItemKind.LIMIT: "Bots reached their limit on messages",
            ItemKind.BUDGET: "{bot} has spent a budget",
        }.items():
            allow = Action(
                lambda item, _: core.allow_more(self._turn(item)), needs_owner=kind is ItemKind.BUDGET
            )
            inbox.register(kind, title, **{"continue": allow}, stop=stop)
        outage_item.register(core, inbox, dispatcher)
        core.events.on(ASK_CHANGED, self._on_ask)
        core.events.on(TURN_CHANGED, self._on_turn)
        core.prompts.add_filter(_add_late_answer)

    def _turn(self, item: Item) -> Turn:
        return self._core.turns.get(item.turn or "")

    def _add(self, kind: ItemKind, key: str, turn: Turn, text: str, data: ItemData | None = None) -> None:
        self._inbox.add(
            Item(
                kind=kind, key=key, bot=turn.bot, chat=turn.shown_in, turn=turn.id, text=text, data=data or {}
            )
        )

    def _on_ask(self, ask: Ask) -> None:
        """An ask whose turn was cut off stays in the inbox, and answering it then starts a new turn."""
        key = f"ask/{ask.id}"
        # Only the other machine could use a late answer to its ask.
        if ask.state is AskState.ANSWERED or (ask.is_remote and ask.state is AskState.WITHDRAWN):
            self._inbox.close(key)
        elif ask.state is AskState.OPEN and ask.kind is not AskKind.BUDGET:
            questions = "\n".join(question.question for question in ask.data.get("questions", []))
            data = cast(ItemData, {**ask.data, "ask": ask.id})
            self._add(
                ItemKind(ask.kind), key, self._core.turns.get(ask.turn), data.get("command", questions), data
            )

    def _add_hold(self, turn: Turn) -> None:
        """In each chat, one item stands for all that one Continue releases."""
        text = ": ".join(filter(None, [turn.payload.subject, turn.detail]))
        scope = turn.request
        if turn.reason is Reason.BUDGET:
            spent = self._core.budgets.exceeded(turn)
            scope = f"{spent.scope if spent else scope}/{turn.bot}/{digest([turn.shown_in, text])}"
        self._add(ItemKind(turn.reason), f"{turn.reason}/{scope}", turn, text)

    def _on_turn(self, turn: Turn) -> None:
        inbox = self._inbox
        if turn.state in (State.HELD, State.WAITING) and turn.reason in (Reason.LIMIT, Reason.BUDGET):
            self._add_hold(turn)
            return
        if inbox.close_for_turn(turn.id, ItemKind.LIMIT, ItemKind.BUDGET) and not turn.is_open:
            for other in self._core.turns.open_of_bot(turn.bot):  # Its item may have stood for them too.
                if other.reason is Reason.BUDGET:
                    self._add_hold(other)
        if turn.state in (State.DONE, State.STOPPED) or turn.progress.retry:
            inbox.close_for_turn(turn.id, ItemKind.APPROVAL, ItemKind.QUESTION, ItemKind.FAILED)
        elif not turn.is_open and turn.payload.is_retryable and turn.reason is not Reason.DELETED:
            self._core.asks.withdraw_for(turn)  # This closes the items that cannot be answered late.
            if not inbox.has_open_for(turn.id):
                self._add(ItemKind.FAILED, f"failed/{turn.id}", turn, turn.detail)

    async def _answer(self, item: Item, answers: dict[str, str] | None, choice: str | None = None) -> None:
        core = self._core
        ask, answer = core.asks.get(item.data["ask"]), Answer(choice, answers)
        if ask.state is AskState.OPEN:
            await core.asks.answer(ask.id, answer)
        elif choice == ONCE:
            core.queue.retry(ask.turn, Progress(approved_command=ask.data["command"]))
        elif choice is None:
            given = ask.checked(answer).answers or {}
            pairs = (f"{question.question}\n{given[question.id]}" for question in ask.data["questions"])
            core.queue.retry(ask.turn, Progress(late_answers="\n\n".join(pairs)))

    async def _skip(self, item: Item, _: dict[str, str] | None) -> None:
        if self._core.asks.get(item.data["ask"]).state is AskState.OPEN:
            await self._answer(item, {question.id: "" for question in item.data["questions"]})
