"""Inbox items in a messenger: approvals, questions and the like, with their buttons or typed answers."""

from __future__ import annotations

import re
from dataclasses import replace

from ..errors import RetinueError
from ..hermes.home import Home
from ..hermes.profiles import digest
from ..inbox.service import INBOX_CHANGED, Inbox, ItemKind, ItemView
from ..text import without_spaces
from ..turns.core import Core
from . import accounts
from .courier import Courier
from .outbox import Choices, Outbox, Outgoing
from .platforms import platform_named
from .prompt_wording import ask_action, ask_question
from .requests import Address, MessengerRequests

_TYPED = re.compile(r"[/!]?(approve|deny|retry|dismiss|continue|stop)\s+([0-9a-f]{6})\.?", re.IGNORECASE)
_BARE = re.compile(r"[/!](approve|deny)\b.*", re.IGNORECASE)
_GONE = "That no longer waits for an answer."
_CHANGED = "This message was changed after Retinue sent it, so it was ignored. Answer in the app."
_DONE = {
    "approve": "Approved.",
    "deny": "Denied.",
    "retry": "Trying again.",
    "dismiss": "Dismissed.",
    "continue": "Continuing.",
    "stop": "Stopped.",
}


def _code(item: ItemView, question: str = "") -> str:
    return digest([item.id, item.text, question])[:6]


class Prompts:
    """An answer counts only from the person and in the chat that the prompt was sent to."""

    def __init__(
        self,
        core: Core,
        home: Home,
        inbox: Inbox,
        requests: MessengerRequests,
        outbox: Outbox,
        courier: Courier,
    ) -> None:
        self._core, self._home, self._inbox = core, home, inbox
        self._requests, self._outbox, self._courier = requests, outbox, courier
        core.events.on(INBOX_CHANGED, self._on_item)

    def _open(self) -> list[tuple[Outgoing, Choices]]:
        return [(one, one.choices) for one in self._outbox.open_prompts() if one.choices]

    def _on_item(self, item: ItemView) -> None:
        """An item whose text has changed is put anew, so that no answer is taken for another text."""
        earlier = [(one, choices) for one, choices in self._open() if choices.item == item.id]
        for one, choices in earlier:
            self._outbox.close(one)
            if item.open:
                self._put(item, one.address, for_owner=choices.for_owner)
        turn = self._core.turns.find(item.turn)
        if earlier or not item.open or not turn or not (request := self._requests.of(turn.request)):
            return
        address = request.address
        if item.kind is ItemKind.FAILED and not (request.is_owners and self._requests.answered_by(turn)):
            return  # The asker or the guest is told.
        if request.is_owners or item.kind is ItemKind.QUESTION:
            self._put(item, address, for_owner=request.is_owners)
        elif owner := self._courier.address(address.account, address.platform):
            self._put(item, owner, guest=True)

    def offer(self, id: str, account: str, platform: str) -> bool:
        """Put an item to the owner through that account, and return whether that is possible."""
        item = next((item for item in self._inbox.items() if item.id == id), None)
        if not item or not (owner := self._courier.address(account, platform)):
            return False
        if all(choices.item != id for _, choices in self._open()):
            self._put(item, owner)
        return True

    def _may_approve(self, address: Address) -> bool:
        try:
            return accounts.may_approve(self._home.profile(address.account), platform_named(address.platform))
        except RetinueError:
            return False

    def _put(
        self,
        item: ItemView,
        address: Address,
        answers: dict[str, str] | None = None,
        *,
        for_owner: bool = True,
        guest: bool = False,
    ) -> None:
        platform, answers = platform_named(address.platform), answers or {}
        if question := next((one for one in item.data.get("questions", []) if one.id not in answers), None):
            asker = "" if item.bot == address.account else item.title
            text, choices = ask_question(asker, question, Choices(item.id, _code(item, question.id), [], ""))
        else:
            guarded = [name for name in item.actions if self._inbox.find(item.id, name)[1].needs_owner]
            refused = [] if self._may_approve(address) else guarded
            text, choices = ask_action(item, _code(item), platform, refused, guest=guest)
        choices = replace(choices, answers=answers, for_owner=for_owner)
        self._outbox.add(Outgoing(address, item.chat, text, choices=choices, turn=item.turn))

    def _put_to(self, sender: Address, *, is_owner: bool) -> list[tuple[Outgoing, Choices]]:
        return [
            (one, choices)
            for one, choices in self._open()
            if (one.address.place, one.address.user) == (sender.place, sender.user)
            and (is_owner or not choices.for_owner)
        ]

    async def press(
        self, sender: Address, code: str, label: str, shown: str | None, *, is_owner: bool
    ) -> str:
        """Take the press of a button, and return what to tell the person. `shown` is the text above it."""
        for one, choices in self._put_to(sender, is_owner=is_owner):
            if choices.code == code:
                labels = list(map(without_spaces, choices.labels))
                if without_spaces(label) not in labels or (
                    shown is not None and without_spaces(shown) != without_spaces(one.text)
                ):
                    return _CHANGED
                return await self._answer(one, choices, str(labels.index(without_spaces(label)) + 1))
        return _GONE

    async def take_text(self, sender: Address, text: str, *, is_owner: bool) -> str | None:
        """If the text answers a prompt, act on it and return what to tell the person."""
        prompts = self._put_to(sender, is_owner=is_owner)
        if typed := _TYPED.fullmatch(text):
            for one, choices in prompts:
                if choices.code == typed[2].lower() and not choices.question:
                    labels = [label.lower() for label in choices.labels]
                    if typed[1].lower() not in labels:
                        return choices.hint
                    return await self._answer(one, choices, str(labels.index(typed[1].lower()) + 1))
            return _GONE
        if _BARE.fullmatch(text):
            hints = [choices.hint for _, choices in prompts if "Deny" in choices.labels]
            return hints[-1] if hints else "Nothing here waits for approval."
        for one, choices in reversed(prompts) if not text.startswith("/") else ():
            if choices.question and one.message is not None and one.address.thread in ("", sender.thread):
                await self._answer(one, choices, text)
                return ""
        return None

    async def _answer(self, prompt: Outgoing, choices: Choices, answer: str) -> str:
        """The answer is the number of a choice, or for a question any other text."""
        if not (item := next((item for item in self._inbox.items() if item.id == choices.item), None)):
            return _GONE
        if not choices.question:
            action = choices.labels[int(answer) - 1].lower()
            if self._inbox.find(item.id, action)[1].needs_owner and not self._may_approve(prompt.address):
                return "That cannot be allowed from here. Use the app."
            await self._inbox.act(item.id, action)
            return _DONE.get(action, "Done.")
        questions = {question.id: question for question in item.data["questions"]}
        numbered = {str(n): choice for n, choice in enumerate(questions[choices.question].choices, 1)}
        answers = choices.answers | {choices.question: numbered.get(answer, answer)}
        if answers.keys() == questions.keys():
            await self._inbox.act(item.id, "answer", answers)
        else:
            with self._core.db.transaction():
                self._outbox.close(prompt)
                self._put(item, prompt.address, answers, for_owner=choices.for_owner)
        return answers[choices.question]
