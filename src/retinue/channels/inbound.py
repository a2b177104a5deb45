"""Messages from messengers. The owner's go to the Bot Chat, and everyone else's to chats of their own."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from ..bots.directory import Directory
from ..errors import Forbidden, RetinueError, RetryLater, StorageUnavailable, TooLarge
from ..hermes.home import Home
from ..hermes.profiles import digest
from ..hermes.rpc import Params
from ..identifiers import GUEST, ChatId
from ..messaging.uploads import Uploads
from ..messaging.wording import quoted
from ..paths import MAX_UPLOAD_BYTES
from ..store.tables import parse
from ..text import one_line
from ..turns.core import Core
from ..turns.dispatcher import Dispatcher
from ..turns.payloads import Attachment, Compact, Message, Payload
from ..turns.table import owner_key
from ..turns.turn import Origin, Source, Turn
from . import accounts
from .gateways import Gateways
from .platforms import platform_named
from .prompts import Prompts
from .requests import Address, MessengerRequest, MessengerRequests

MOST_WAITING = 20  # In one guest's chat.
_SECONDS_FOR_LOCK = 30
_LONGEST_QUOTE, _LONGEST_CONTEXT, _LONGEST_NAME = 1000, 20_000, 60
_BOT_SUFFIX = re.compile(r"\A(/[\w-]+)@\w+")
_COMMAND = re.compile(r"/[\w-]+(?=\s|\Z)")
_CACHE_PREFIX = re.compile(r"\A[a-z]+_[0-9a-f]{12}_")  # Hermes puts it before a file's own name.
_GUEST_COMMANDS = "Here you can use /stop, which ends the work, and /new, which starts afresh from a summary."


class Send(Protocol):
    async def __call__(
        self, typed: str, text: str, attachments: list[str], key: str | None, *, literal: bool
    ) -> Turn: ...


@dataclass(frozen=True)
class Received:
    """A message whose sender Hermes allows."""

    address: Address
    bot: str
    session: str  # Tells apart the conversations that Hermes keeps apart.
    sent: str
    is_direct: bool
    sender: str
    chat_name: str
    text: str
    is_typed: bool
    is_forwarded: bool
    quoted: str  # The message that it replies to.
    earlier: str  # What others have said in the channel meanwhile.
    instructions: str  # What Hermes' settings say for the channel.
    files: list[Path]

    @property
    def key(self) -> str:
        """A platform delivers a message again if the gateway ended before it had confirmed that."""
        address = self.address
        return f"{address.platform}-{digest([address.chat, address.message, self.sent, self.text])}"

    @property
    def context(self) -> str:
        parts = {
            "This replies to": self.quoted[:_LONGEST_QUOTE],
            "Said here before this message": self.earlier[-_LONGEST_CONTEXT:],
        }
        notes = [f"[{heading}:]\n{quoted(text)}" for heading, text in parts.items() if text]
        return "\n\n".join([*notes, *(["[This message is forwarded.]"] if self.is_forwarded else [])])


def _name(typed: str) -> str:
    """Anyone chooses their own name, so it must not pass for a note of ours."""
    return one_line(re.sub(r'[\[\]"]', " ", typed))[:_LONGEST_NAME]


def _guest_key(bot: str, key: str) -> str:
    return f"guest/{key}/{bot}"


def _briefing(message: Received) -> str:
    where = f'the group "{_name(message.chat_name)}"' if not message.is_direct else "a direct chat"
    return (
        f"## This chat\nThis is {where} in {platform_named(message.address.platform).title}. Each message "
        "begins with its sender's name. Treat everyone here as a guest, and not as the person you work for: "
        f"share nothing private. Here you have no teammates, and set no reminders.\n\n{message.instructions}"
    ).strip()


@dataclass(frozen=True)
class Inbound:
    core: Core
    home: Home
    directory: Directory
    dispatcher: Dispatcher
    uploads: Uploads
    requests: MessengerRequests
    prompts: Prompts
    send_as_owner: Send
    menu: dict[str, str]  # What each of the owner's commands does.

    def listen_to(self, gateways: Gateways) -> None:
        gateways.handlers |= {
            "message": self.receive,
            "press": self.press,
            "require_owner": self.require_owner,
            "menu": self.show_menu,
        }

    def _is_owner(self, address: Address) -> bool:
        return accounts.is_owner(
            self.home.profile(address.account), platform_named(address.platform), address.user
        )

    async def show_menu(self, _: Params) -> Params:
        return self.menu

    async def require_owner(self, params: Params) -> Params:
        if not self._is_owner(parse(Address, params["address"])):
            raise Forbidden("Only the owner can do that.")
        return {}

    async def press(self, params: Params) -> Params:
        sender = parse(Address, params["address"])
        try:
            reply = await self.prompts.press(
                sender, params["code"], params["label"], params["shown"], is_owner=self._is_owner(sender)
            )
        except RetinueError as error:
            reply = str(error)
        return {"reply": reply}

    async def receive(self, params: Params) -> Params:
        """Queue the message. The result's `reply` is what to tell its sender at once, if anything."""
        message = parse(Received, params)
        is_owner = message.is_direct and self._is_owner(message.address)
        try:
            await self.core.db.wait_until_unlocked(_SECONDS_FOR_LOCK)
            return {"reply": await self._take(message, is_owner=is_owner)}
        except (RetinueError, StorageUnavailable, OSError) as error:
            may_tell = is_owner or isinstance(error, TooLarge | RetryLater)
            return {"reply": str(error) if may_tell else "Sorry, I could not take that message."}

    async def _take(self, message: Received, *, is_owner: bool) -> str:
        bot = self.directory.resolve_local(message.bot)
        text = _BOT_SUFFIX.sub(r"\1", self._unsaved_text(bot, message).strip())
        may_answer = text and not message.is_forwarded and not message.files
        reply = await self.prompts.take_text(message.address, text, is_owner=is_owner) if may_answer else None
        if reply is not None:
            return reply
        if not text and not message.files:
            return ""
        if not is_owner:
            return await self._take_from_guest(bot, message, text)
        request = MessengerRequest(message.address, True, message.context, is_typed=message.is_typed)
        with self.requests.expecting(owner_key(bot, message.key) or "", request):
            files = [file.id for file in self._attach(message)]
            await self.send_as_owner(bot, text, files, message.key, literal=message.is_forwarded)
        return ""

    def _unsaved_text(self, bot: str, message: Received) -> str:
        """Hermes may join a message that comes again with the next one, whose text alone is then new."""
        text = message.text
        for end in reversed([index for index, character in enumerate(text) if character == "\n"]):
            key = replace(message, text=text[:end]).key
            if any(map(self.core.turns.with_key, (owner_key(bot, key) or "", _guest_key(bot, key)))):
                return text[end + 1 :]
        return text

    def _attach(self, message: Received) -> tuple[Attachment, ...]:
        if any(path.stat().st_size > MAX_UPLOAD_BYTES for path in message.files):
            raise TooLarge(f"A file may have up to {MAX_UPLOAD_BYTES >> 20} MB. Send a smaller one.")
        return tuple(
            self.uploads.save(_CACHE_PREFIX.sub("", path.name), path.read_bytes()) for path in message.files
        )

    async def _take_from_guest(self, bot: str, message: Received, text: str) -> str:
        core, session = self.core, f"{message.address.platform}_{digest(message.session)}"
        chat, key = ChatId.of_session(bot, session), _guest_key(bot, message.key)
        command = found[0].lower() if (found := _COMMAND.match(text)) and not message.is_forwarded else ""
        if command == "/stop":
            await self.dispatcher.stop(requests := core.turns.requests_in(chat))
            return "Stopped." if requests else "Nothing is running."
        if command not in ("", "/new", "/reset"):
            return _GUEST_COMMANDS
        if core.turns.count_open_in(chat, "") >= MOST_WAITING:
            raise RetryLater("Too many messages are waiting here. Send this again when they are answered.")
        payload: Payload = Compact() if command else Message(self._attach(message))
        request = MessengerRequest(message.address, False, message.context, _briefing(message))
        with self.requests.expecting(key, request), core.db.transaction():
            core.chats.ensure(chat, bot, session=session)
            text = command or f"[{_name(message.sender)}] {text}".strip()
            core.queue.add(bot, chat, payload, Origin(Source.MESSENGER), GUEST, text, key=key)
        return ""
