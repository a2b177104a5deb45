"""A chat's entries and events as terminal text."""

from __future__ import annotations

import sys
from collections.abc import Callable

from ..turns.states import OPEN
from .common import Json, brief, printable


def speaker(author: str) -> str:
    return "you" if author == "user" else author.removeprefix("@")


def _file_text(file: Json) -> str:
    return f" [{file['name']}: {file['transcript']}]" if file.get("transcript") else f" [{file['name']}]"


def entry_text(entry: Json) -> str:
    data = entry["data"]
    if entry["role"] == "tool":
        return f"  · {data['name']} {brief(data['arguments'], 100)}"
    if entry["role"] == "notice":
        retryable = data.get("state") in ("failed", "interrupted")
        text = entry["text"].replace("\n", "\n    ")
        return f"  ! {text}" + (f" [retinue retry {entry['turn']}]" if retryable else "")
    label = {"dm": " asks", "reply": " replies", "failure": " could not answer"}.get(data.get("kind"), "")
    files = "".join(map(_file_text, data.get("attachments", [])))
    return f"{speaker(entry['author'])}{label}: {entry['text']}{files}"


def ask_text(ask: Json) -> str:
    data = ask["data"]
    if ask["kind"] == "question":
        lines = [f"{ask['bot']} has a question:"]
        for question in data["questions"]:
            lines.append(f"  {question['question']}")
            lines += [f"    {number}. {choice}" for number, choice in enumerate(question["choices"], 1)]
        return "\n".join(lines)
    if ask["kind"] == "budget":
        return f"{ask['bot']}: {data['description']} [retinue continue {ask['turn']}]"
    command = "\n".join(f"    {line}" for line in data["command"].splitlines())
    return f"{ask['bot']} wants to run this ({data['description']}):\n{command}"


class View:
    """Follows one chat, and the requests that have had a turn in it."""

    def __init__(self, chat: str, write: Callable[[str], object] | None) -> None:
        """With no `write`, only what keeps a turn waiting is shown, on standard error."""
        self._chat, self._write, self._quiet = chat, write or (lambda _: None), write is None
        self.seq = 0
        self.turns: dict[str, Json] = {}
        self.asks: dict[str, Json] = {}
        self.typed: set[str] = set()  # Ids or keys of the messages that the terminal already shows.
        self._parts: dict[str, int] = {}
        self._streaming: str | None = None

    def unfinished(self, request: str | None = None) -> list[Json]:
        return [
            turn
            for turn in self.turns.values()
            if turn["state"] in OPEN and request in (None, turn["request"])
        ]

    def is_settled(self, request: str) -> bool:
        """Whether all that is left of the request needs the person's Continue."""
        return all(
            turn["state"] == "held" or turn["data"].get("gathered") for turn in self.unfinished(request)
        )

    def line(self, text: str) -> None:
        self.end_line()
        self._write(printable(text) + "\n")

    def alert(self, text: str) -> None:
        self.line(text)
        if self._quiet:
            print(printable(text), file=sys.stderr, flush=True)

    def end_line(self) -> None:
        if self._streaming:
            self._write("\n")
        self._streaming = None

    def event(self, event: Json) -> None:
        data = event["data"]
        here = self._chat in (data.get("chat"), data.get("room"))
        self.seq = event.get("seq", self.seq)
        if event["type"] == "turn":
            self.turn(data)
        elif event["type"] == "ask" and data["turn"] in self.turns:
            self.ask(data)
        elif event["type"] == "entry" and here:
            self._entry(data)
        elif event["type"] == "live" and here:
            self._live(data)
        elif event["type"] == "delta" and here:
            self._stream(data, data["text"])
        elif event["type"] == "storage" and data["problem"]:
            self.alert(f"  ! {data['problem']}")
        elif event["type"] == "bot.renamed" and self._chat == data["old"]:
            self._chat = data["new"]

    def turn(self, turn: Json) -> None:
        before = self.turns.get(turn["id"])
        if not (
            before or self._chat in (turn["chat"], turn["data"].get("room")) or turn["parent"] in self.turns
        ):
            return
        self.turns[turn["id"]] = turn
        if turn["data"].get("joined") and before and not before["data"].get("joined"):
            self.line(f"  … {turn['bot']} has read: {brief(turn['text'], 100)}")
        if turn["kind"] == "dm" and turn["chat"] != self._chat and not before and turn["state"] in OPEN:
            self.line(f"  → {turn['bot']}: {brief(turn['text'], 100)}")
        if turn["state"] in ("queued", "held", "running") and turn["detail"] not in (
            "",
            before and before["detail"],
        ):
            hint = f" [retinue continue {turn['id']}]" if turn["state"] == "held" else ""
            (self.line if turn["reason"] == "waking" else self.alert)(
                f"  … {turn['bot'] or turn['chat']}: {turn['detail']}{hint}"
            )
        elif turn["state"] not in OPEN and turn["id"] == self._streaming:
            self.end_line()

    def ask(self, ask: Json) -> None:
        if ask["state"] == "open":
            self.asks |= {} if ask["kind"] == "budget" else {ask["id"]: ask}
            self.alert(ask_text(ask))
        else:
            self.asks.pop(ask["id"], None)

    def _entry(self, entry: Json) -> None:
        key = self.turns.get(entry["turn"], {}).get("key") or ""
        if entry["role"] == "user":
            shown = not self.typed.isdisjoint([entry["turn"], key.rpartition("/")[2]])
        elif entry["role"] == "notice":
            shown = (
                entry["turn"] in self.typed and entry["data"].get("state") != "done"
            )  # As the command's error.
        else:
            # A tool's entry comes again with its result.
            shown = entry["turn"] in self._parts
            shown |= entry["role"] == "tool" and bool(entry["text"])
        if not shown:
            self.line(entry_text(entry))

    def _live(self, live: Json) -> None:
        for part in live["parts"][self._parts.get(live["turn"], 0) :]:
            self._parts[live["turn"]] = len(live["parts"])
            if part["type"] == "tool":
                self.line(f"  · {part['name']} {brief(part['preview'], 100)}")
            else:
                self.end_line()
                self._stream(live, part["text"])

    def _stream(self, live: Json, text: str) -> None:
        if self._streaming != live["turn"]:
            self.end_line()
            self._write(f"{live['bot']}: ")
        self._streaming = live["turn"]
        self._write(printable(text))
