"""The requests that came from a messenger, each with the place that its answers go to."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from ..hermes.backend import Prompt, Sender
from ..hermes.home import Home
from ..messaging.uploads import Uploads
from ..store.database import IN_LIST, to_json
from ..store.tables import Table
from ..turns.core import BOT_REMOVED, BOT_RENAMED, TURNS_DELETED, BotRenamed, Core
from ..turns.queue import TURN_CHANGED
from ..turns.turn import Turn
from . import accounts
from .platforms import platform_named

_OF_ACCOUNT = "json_extract(address, '$.account') = ?"


@dataclass(frozen=True)
class Address:
    """A message in a messenger, or with no `message` a chat there."""

    account: str  # The profile that has the account.
    platform: str
    chat: str
    user: str
    thread: str = ""
    message: str = ""
    is_voice: bool = False
    source: str = ""  # Hermes' own record of it, which only the gateway reads.

    @property
    def place(self) -> tuple[str, str, str]:
        return self.account, self.platform, self.chat


@dataclass(frozen=True)
class MessengerRequest:
    address: Address
    is_owners: bool
    context: str = ""  # What the message quotes or follows. The bot gets it, and the chat does not.
    briefing: str = ""  # Follows the system prompt in a guest's chat.
    is_typed: bool = True  # Its sender has typed all of its text.
    id: str = ""  # Of the request.


class MessengerRequests:
    """It listens after the features that equip a turn, so that it can take the team from a guest's."""

    def __init__(self, core: Core, home: Home, uploads: Uploads) -> None:
        self._home, self._uploads = home, uploads
        self._core, self._table = core, Table(core.db, "messenger_requests", MessengerRequest, ["address"])
        self._expected: dict[str, MessengerRequest] = {}  # By the key that its first turn will have.
        events = core.events
        events.on(TURN_CHANGED, self._on_turn)
        events.on(TURNS_DELETED, lambda ids: self._table.delete(f"id {IN_LIST}", to_json(list(ids))))
        events.on(BOT_REMOVED, lambda bot: self._table.delete(_OF_ACCOUNT, bot.name))
        events.on(BOT_RENAMED, self._rename_bot)
        core.prompts.add_filter(self._describe)

    def of(self, request: str) -> MessengerRequest | None:
        return self._table.first("id = ?", request)

    def owners_newest(self, account: str, platform: str) -> Address | None:
        chosen = (
            f"is_owners AND {_OF_ACCOUNT} AND json_extract(address, '$.platform') = ? ORDER BY rowid DESC"
        )
        return found.address if (found := self._table.first(chosen, account, platform)) else None

    @contextmanager
    def expecting(self, key: str, request: MessengerRequest) -> Iterator[None]:
        """Record the request in the same transaction as the turn that is queued with this key meanwhile."""
        self._expected[key] = request
        try:
            yield
        finally:
            self._expected.pop(key, None)

    def _on_turn(self, turn: Turn) -> None:
        if turn.id != turn.request:
            return
        request = self._expected.get(turn.key or "")
        if (
            not request
            and turn.progress.retry_of
            and (earlier := self._core.turns.find(turn.progress.retry_of))
        ):
            request = self.of(earlier.request)
        if request and not self.of(turn.id):
            self._table.insert(replace(request, id=turn.id))

    def _rename_bot(self, bot: BotRenamed) -> None:
        renamed = "UPDATE messenger_requests SET address = json_set(address, '$.account', ?)"
        self._core.db.run(f"{renamed} WHERE {_OF_ACCOUNT}", bot.new, bot.old)

    def answered_by(self, turn: Turn) -> MessengerRequest | None:
        """The request, if what the turn says is for its sender."""
        if turn.payload.is_for_teammate or not (request := self.of(turn.request)):
            return None
        return request if turn.chat == self._core.turns.get(turn.request).chat else None

    def _is_trusted(self, address: Address) -> bool:
        profile, platform = self._home.profile(address.account), platform_named(address.platform)
        return accounts.trusts_guests(profile, platform) or accounts.is_owner(profile, platform, address.user)

    def _describe(self, turn: Turn, prompt: Prompt) -> None:
        if not (request := self.answered_by(turn)):
            return
        address = request.address
        place = address.platform, address.chat, address.thread, address.user, address.message
        is_confined = not request.is_owners and not self._is_trusted(address)
        prompt.sender = Sender(
            *place, not request.is_owners, str(self._uploads.folder) if is_confined else ""
        )
        if not request.is_owners:
            # A teammate would read the message in its Bot Chat, and could answer from there.
            prompt.briefing, prompt.tools = request.briefing, []
        if turn.id == turn.request:
            prompt.quotes_others |= bool(request.context) or not request.is_typed
            where = f"[Sent in {platform_named(address.platform).title}.]" if request.is_owners else ""
            prompt.text = "\n\n".join(filter(None, [prompt.text, request.context, where]))
