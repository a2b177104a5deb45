"""Waiting in the terminal for a turn or a whole request."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress

from ..errors import RetinueError
from ..turns.states import OPEN, RETRYABLE
from .client import Client
from .common import Json, printable, say
from .view import View

_CHOICES = {"y": "once", "yes": "once", "n": "deny", "no": "deny", "s": "session", "a": "always"}
APPROVAL_PROMPT = "Allow? [y]es, [n]o, for this [s]ession, [a]lways: "


def write_now(text: str) -> None:
    print(text, end="", flush=True)


def answers_to(questions: list[Json], typed: list[str]) -> dict[str, str]:
    """A number picks one of a question's choices. A lone question takes all the words."""
    answers = {}
    for question, text in zip(
        questions, [" ".join(typed)] if typed and len(questions) == 1 else typed, strict=False
    ):
        numbered = {str(number): choice for number, choice in enumerate(question["choices"], 1)}
        answers[question["id"]] = numbered.get(text.strip(), text)
    return answers


def answer_with(client: Client, ask: Json, typed: list[str]) -> None:
    if ask["kind"] == "question":
        client.post("asks", ask["id"], answers=answers_to(ask["data"]["questions"], typed))
    else:
        word = typed[0].strip().lower()
        client.post("asks", ask["id"], choice=_CHOICES.get(word, word))


def prompts(ask: Json) -> list[str]:
    if ask["kind"] != "question":
        return [APPROVAL_PROMPT]
    return [f"{printable(question['question'])} " for question in ask["data"]["questions"]]


def _attend(client: Client, view: View, ask: Json) -> None:
    if not sys.stdin.isatty():
        how = (
            "`retinue answer {0} TEXT`"
            if ask["kind"] == "question"
            else "`retinue approve {0}` or `retinue deny {0}`"
        )
        view.alert(f"Waiting for {how.format(ask['id'])}, or for the web app.")
        return
    while any(waiting["id"] == ask["id"] for waiting in client.get("status")["asks"]):
        try:
            answer_with(client, ask, [input(prompt) for prompt in prompts(ask)])
        except RetinueError as error:
            view.alert(str(error))


def _catch_up(client: Client, view: View, turn: str) -> None:
    for one in client.get("traces", turn)["turns"]:
        view.turn(one)


def follow(client: Client, view: View, sent: Json, settled: Callable[[], bool]) -> None:
    """Show what comes of a turn just sent. Ctrl+C stops all of it."""
    view.turn(sent["turn"])
    if settled():  # It was a command that needs no bot, or its key was used before.
        if sent["turn"]["reply"]:
            view.line(sent["turn"]["reply"])
        return
    try:
        for event in client.events(sent["seq"]):
            view.event(event)
            if event["type"] == "reset":  # The events since the message may no longer be in the log.
                _catch_up(client, view, sent["turn"]["id"])
            if event["type"] == "ask" and event["data"]["id"] in view.asks:
                _attend(client, view, event["data"])
            # Only after a transaction's last event is it known whether a turn has caused another.
            if not event.get("more") and settled():
                break
    except KeyboardInterrupt:
        client.post("turns", sent["turn"]["id"], "stop")
        raise
    finally:
        view.end_line()


def _asked_by(view: View, id: str) -> str:
    sent = (turn for turn in view.turns.values() if turn["parent"] == id and turn["kind"] in ("dm", "remote"))
    return ", ".join(dict.fromkeys(turn["bot"] for turn in sent))


def print_reply(client: Client, sent: Json, *, wait: bool) -> None:
    """A terminal sees the turn as it happens. A script gets the reply alone on standard output."""
    id, chat, request = (sent["turn"][name] for name in ("id", "chat", "request"))
    watching = sys.stdout.isatty()
    view = View(chat, write_now if watching else None)
    view.typed.add(id)

    def settled() -> bool:
        return view.is_settled(request) if wait else view.turns[id]["state"] not in OPEN

    follow(client, view, sent, settled)
    chat = view.turns[id]["chat"]  # Its bot may have been renamed or deleted.
    with suppress(RetinueError):
        client.post("chats", chat, "read")
    ours = [turn for turn in view.turns.values() if turn["request"] == request and turn["chat"] == chat]
    if (joined := view.turns[id]["data"].get("joined")) in view.turns:  # That turn has answered it.
        ours.insert(0, view.turns[joined])
    if not watching:
        for turn in ours:
            if turn["reply"]:
                say(turn["reply"])
        if not wait and (asked := _asked_by(view, id)):
            print(f"Asked {asked}.", file=sys.stderr if view.turns[id]["reply"] else sys.stdout)
    for turn in ours:
        if turn["state"] in RETRYABLE:
            raise RetinueError(printable(f"{turn['reason']}: {turn['detail']}"))
    if watching and not wait and view.unfinished(request):
        view.line(
            f"Teammates are still at work. `retinue chat {chat}` shows their answers; --wait waits for them."
        )
