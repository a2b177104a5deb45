"""`retinue chat`: typing to a bot while its chat goes on above the prompt."""

from __future__ import annotations

import secrets
import sys
import threading
import time
from contextlib import suppress
from functools import partial

from prompt_toolkit import PromptSession
from prompt_toolkit.patch_stdout import patch_stdout

from ..commands.parsing import parse
from ..errors import RetinueError
from .chats import unheard, upload
from .client import Client, NotRunning
from .common import Json, read_input
from .completion import CommandCompleter
from .following import answer_with, follow, prompts
from .view import View, entry_text

_HELP = (
    "Ctrl+C stops the bot. /help lists its commands. Here there are also /attach FILE, /continue and /quit."
)
_SECONDS_BETWEEN_WAKES = 30


class Conversation:
    def __init__(self, client: Client, bot: str) -> None:
        self._client = client
        self._page = client.get("chats", bot, limit=20)
        self._chat = self._page["id"]
        self._view = View(self._chat, self._write)
        self._attachments: list[str] = []
        self._answers: list[str] = []
        self._answering: Json | None = None
        self._typing = False
        self._unfinished_line = ""
        self._next_line = ""  # What the next prompt begins with.
        self._woken = float("-inf")
        self._session: PromptSession[str] | None = None

    def run(self) -> None:
        if not sys.stdin.isatty():
            self._run_script()
            return
        self._session = session = PromptSession[str](
            self._prompt,
            erase_when_done=True,
            completer=CommandCompleter(lambda: self._client.get("chats", self._chat, "commands")["commands"]),
            complete_in_thread=True,
        )
        session.default_buffer.on_text_insert += self._wake
        self._show_page()
        with patch_stdout():
            threading.Thread(target=self._listen, daemon=True).start()
            while self._take_a_line(session):
                with suppress(NotRunning):
                    self._client.post("chats", self._chat, "read")

    def _run_script(self) -> None:
        """Each line of standard input is a message, sent when all that the last one caused is done."""
        for line in filter(str.strip, read_input("-").split("\n")):
            sent = self._client.post("chats", self._chat, "messages", text=line)
            self._go_along(sent["turn"])
            follow(self._client, self._view, sent, partial(self._view.is_settled, sent["turn"]["request"]))

    def _go_along(self, turn: Json) -> None:
        """Outside a Bot Chat, `/new` leads to another chat."""
        if turn["kind"] == "new":
            self._chat = turn["data"]["chat"]
            self._view = View(self._chat, self._write)
            self._view.line("  A new session.")

    def _show_page(self) -> None:
        for entry in self._page["entries"]:
            self._view.line(entry_text(entry))
        for turn in self._page["turns"]:
            self._view.turn(turn)
        for ask in self._client.get("status")["asks"]:
            self._view.event({"type": "ask", "data": ask})
        self._view.line(_HELP)
        self._client.post("chats", self._chat, "read")

    def _listen(self) -> None:
        seq = self._page["seq"]
        while True:
            with suppress(NotRunning):
                self._client = Client()
                for event in self._client.events(seq):
                    seq = event.get("seq", seq)
                    self._view.event(event)
                    if self._session:
                        self._session.app.invalidate()
            time.sleep(1)

    def _write(self, text: str) -> None:
        """Only whole lines can scroll above a prompt. The rest shows as part of it."""
        lines, newline, self._unfinished_line = (self._unfinished_line + text).rpartition("\n")
        print(lines, end=newline, flush=True)

    @property
    def _ask(self) -> Json | None:
        return next(iter(list(self._view.asks.values())), None)

    def _prompt(self) -> str:
        questions = prompts(ask) if (ask := self._ask) else ["> "]
        above = f"{self._unfinished_line}\n" if self._unfinished_line else ""
        return above + questions[min(len(self._answers), len(questions) - 1)]

    def _wake(self, buffer: object) -> None:
        # A line answers only the ask that was on screen when typing began.
        if not self._typing:
            self._typing, self._answering = True, self._ask
        if time.monotonic() - self._woken > _SECONDS_BETWEEN_WAKES:
            self._woken = time.monotonic()
            with suppress(RetinueError):
                self._client.post("bots", self._page["bot"], "wake")

    def _take_a_line(self, session: PromptSession[str]) -> bool:
        self._typing, self._answering = False, None
        begun, self._next_line = self._next_line, ""
        try:
            line = session.prompt(default=begun).strip()
        except EOFError:
            return False
        except KeyboardInterrupt:
            line = "/stop" if self._view.unfinished() else "/quit"
        if line in ("/quit", "/exit"):
            return False
        try:
            if line or self._attachments:
                self._act(line)
        except RetinueError as error:
            self._view.line(f"  ! {error}")
        return True

    def _act(self, line: str) -> None:
        word, _, rest = line.partition(" ")
        is_command = (command := parse(line)) and not command.may_be_text
        if line == "/stop":  # The route works even while the disk is full.
            self._client.post("chats", self._chat, "stop")
        elif word in ("/attach", "/image"):
            self._attachments.append(upload(self._client, rest.strip().strip("'\"")))
            self._view.line("  Attached. It goes with your next message, or by itself if you press Enter.")
        elif word == "/continue":
            if not (held := [id for id, turn in list(self._view.turns.items()) if turn["state"] == "held"]):
                raise RetinueError("There is nothing to continue.")
            self._client.post("turns", held[-1], "continue")
        elif line == "/edit" and not self._attachments and (last := self._last_message()):
            self._next_line = f"/edit {last}"
        elif (ask := self._answering) and not is_command:
            self._answer(ask, line)
        else:
            self._send(line)

    def _last_message(self) -> str:
        turns = [turn for turn in list(self._view.turns.values()) if turn["chat"] == self._chat]
        own = [
            turn
            for turn in turns
            if turn["kind"] == "message" and not {"joined", "retry"} & turn["data"].keys()
        ]
        return max(own, key=lambda turn: turn["seq"])["text"] if own else ""

    def _answer(self, ask: Json, line: str) -> None:
        self._view.line(f"you: {line}")
        self._answers.append(line)
        if len(self._answers) == len(prompts(ask)):
            answers, self._answers = self._answers, []
            answer_with(self._client, ask, answers)

    def _send(self, line: str) -> None:
        self._view.typed.add(key := secrets.token_hex(8))
        self._view.line(f"you: {line}")
        files = [] if line == "/help" else self._attachments
        turn = self._client.post("chats", self._chat, "messages", text=line, attachments=files, key=key)[
            "turn"
        ]
        files.clear()
        for problem in unheard(turn):
            self._view.line(f"  ! {problem}")
        self._go_along(turn)
