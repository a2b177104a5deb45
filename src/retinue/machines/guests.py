"""Letters from other machines, as turns here. Their author is always someone on that machine."""

from __future__ import annotations

from typing import Any

from ..bots.roster import Roster
from ..errors import Conflict, NotFound, RetinueError, RetryLater
from ..hermes.backend import Prompt
from ..hermes.documents import as_text
from ..messaging.directory import Directory
from ..messaging.uploads import Uploads
from ..turns.core import Core
from ..turns.states import OPEN
from ..turns.turn import OUTGOING, Turn
from . import wording
from .keys import Guest
from .protocol import Letter

GUEST = "guest"  # The kind of turn for any letter but a bot's own message.
_MAX_WAITING = 1000
_CAUSED_BY = "json_extract(data, '$.guest') = ?"


def letter_of(turn: Turn, guest: Guest) -> str | None:
    """The id that this guest gave the letter which became the turn."""
    prefix = f"guest/{guest.name}/"
    return turn.key.removeprefix(prefix) if turn.key and turn.key.startswith(prefix) else None


class Guests:
    """Every turn of such a request has the machine's name as `guest` in its data."""

    def __init__(self, core: Core, roster: Roster, directory: Directory, uploads: Uploads) -> None:
        self._core, self._roster, self._directory, self._uploads = core, roster, directory, uploads
        core.hooks.prompts[GUEST] = self._prompt

    def bot(self, name: str) -> str:
        if name not in self._roster.rows:
            raise NotFound(f"There is no bot {name[:80]!r}. Check the name.")
        return name

    def receive(self, guest: Guest, letter: Letter) -> tuple[Turn, bool]:
        """The letter's turn, and whether it had come before."""
        core, key = self._core, f"guest/{guest.name}/{letter.id}"
        guest.require("message")
        for known in core.queue.where("key = ?", key):
            if known.bot != letter.bot or known.text not in ("", as_text(letter.text)):
                raise Conflict("That key was used for another message. Give each message its own.")
            return known, True
        bot = chat = self.bot(letter.bot)
        waiting = f"SELECT count(*) FROM turns WHERE state IN ('queued', 'held') AND {_CAUSED_BY}"
        if core.db.scalar(waiting, guest.name) >= _MAX_WAITING:
            raise RetryLater(
                f"{_MAX_WAITING:,} messages from this machine are waiting. Send more when they have run."
            )
        data: dict[str, Any] = {"attachments": self._uploads.checked(letter.text, letter.attachments)}
        author = letter.author(guest.name)
        kind = letter.kind if letter.kind in ("dm", "compact") else GUEST
        if kind == "compact":
            guest.require("manage")
        if kind == "dm":
            data["askers"] = [author.removeprefix("@")]
        with core.db.transaction():
            if letter.room:
                chat = f"{bot}:{guest.name}:{letter.room}"
                core.chats.ensure(chat, bot, title=f"Retinue {letter.room} on {guest.name}")
            left, notes = (letter.hops_left, letter.turns_left), {"guest": guest.name}
            turn = core.queue.add(
                bot,
                chat,
                kind,
                author,
                letter.text,
                key=key,
                data=data,
                notes=notes,
                limited=False,
                left=left,
            )
            if letter.stopped:
                core.queue.cancel(turn.request)
        return turn, False

    def _prompt(self, turn: Turn) -> Prompt:
        prompt = Prompt(wording.guest_message(turn.author, turn.text))
        self._uploads.attach(prompt, turn.data["attachments"])
        if turn.chat != turn.bot:
            prompt.briefing = wording.guest_seat(self._directory.handles.teammates[turn.bot])
        return prompt

    def root(self, guest: Guest, id: str) -> Turn:
        """A request that the guest began, or with a manage key any."""
        for turn in self._core.queue.where("id = ? AND request = id", id):
            if "manage" in guest.scopes or letter_of(turn, guest):
                return turn
        raise NotFound(f"There is no run {id[:80]!r} from this machine. Check the id.")

    def collected(self, guest: Guest, request: str, id: str) -> None:
        turn = self._core.queue.get(id)
        if turn.kind != OUTGOING or turn.request != request or turn.data.get("guest") != guest.name:
            raise RetinueError("That is no message for this machine. Check the id.")
        self._core.queue.finish(id, "done")

    def widen_share(self, guest: Guest, request: str, share: int) -> None:
        if not letter_of(self.root(guest, request), guest):
            raise RetinueError("That is no request of this machine. Check the id.")
        with self._core.db.transaction():
            self._core.requests.widen_share(request, share)
            self._core.queue.readmit(request)

    def requests_of(self, name: str) -> set[str]:
        """The unfinished requests that a machine began."""
        return {turn.request for turn in self._core.queue.in_states(OPEN, _CAUSED_BY, name)}
