"""Completes slash commands at the prompt of `retinue chat`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from ..errors import RetinueError
from .common import Json, brief, printable

_OWN = {
    "/attach": "Add a file to your next message",
    "/continue": "Go on past a limit or a budget",
    "/quit": "Leave the chat. The bot works on",
}


class CommandCompleter(Completer):
    def __init__(self, fetch: Callable[[], list[Json]]) -> None:
        self._fetch = fetch

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        if not re.fullmatch(r"/[\w-]*", typed := document.text_before_cursor.lower()):
            return
        commands: dict[str, str] = {}
        with suppress(RetinueError):  # Sending the command will report it.
            commands = {command["name"]: command["description"] for command in self._fetch()}
        for name, description in (commands | _OWN).items():
            if name.startswith(typed):
                yield Completion(name, -len(typed), display_meta=printable(brief(description, 70)))
