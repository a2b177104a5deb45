"""What other machines ask of this one, by any transport. A message's author is always someone over there."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from ..bots.directory import Directory
from ..bots.roster import Roster
from ..errors import Conflict, NotFound, RetinueError, RetryLater
from ..hermes.backend import Prompt
from ..hermes.documents import as_text
from ..identifiers import BotName, ChatId
from ..messaging.uploads import Uploads
from ..turns.asks import Answer, AskKind
from ..turns.core import Core
from ..turns.dispatcher import Dispatcher
from ..turns.payloads import Attachment, Compact, DirectMessage, FromPeer, Outgoing, Payload
from ..turns.requests import Allowance
from ..turns.turn import Ending, Origin, Source, Turn
from . import wording
from .errors import Locked
from .keys import PeerIdentity, Scope
from .protocol import PeerMessage

_MAX_WAITING = 1000


def _key(peer: PeerIdentity, id: str) -> str:
    return f"member/{peer.member}/{id}" if peer.member else f"guest/{peer.name}/{id}"


def message_id(turn: Turn, peer: PeerIdentity) -> str | None:
    """The id that the peer gave the message which became this turn, if the peer sent it."""
    return turn.key.removeprefix(_key(peer, "")) if turn.key and turn.key.startswith(_key(peer, "")) else None


def outgoing_for(turn: Turn, peer: PeerIdentity) -> Outgoing | None:
    """The turn's payload, if it is a message that waits for the peer."""
    return turn.payload if isinstance(turn.payload, Outgoing) and turn.origin.peer == peer.name else None


class InboundMessages:
    def __init__(
        self, core: Core, roster: Roster, directory: Directory, dispatcher: Dispatcher, uploads: Uploads
    ) -> None:
        self._core, self._roster, self._directory = core, roster, directory
        self._dispatcher, self._uploads = dispatcher, uploads
        core.prompts.register(FromPeer, self._prompt)

    def bot(self, peer: PeerIdentity, name: str) -> BotName:
        """Another machine names a bot by its exact name, never by its title."""
        if name not in self._roster.bots or not peer.sees(name):
            raise NotFound(f"There is no bot {name[:80]!r}. Check the name.")
        return BotName(name)

    def has_received(self, peer: PeerIdentity, message: str) -> bool:
        return bool(self._core.turns.with_key(_key(peer, message)))

    def receive(self, peer: PeerIdentity, message: PeerMessage) -> tuple[Turn, bool]:
        """Queue a message, and return its turn and whether it had come before."""
        core, key = self._core, _key(peer, message.id)
        peer.require(Scope.MESSAGE)
        if known := core.turns.with_key(key):
            # Its bot may have been renamed or deleted since.
            for_another = (
                known.bot != message.bot and message.bot in self._roster.bots and not known.bot.is_deleted
            )
            if for_another or known.text not in ("", as_text(message.text)):
                raise Conflict("That key was used for another message. Give each message its own.")
            return known, True
        bot = self.bot(peer, message.bot)
        if core.turns.count_waiting_of_peer(peer.name) >= _MAX_WAITING:
            raise RetryLater(
                f"{_MAX_WAITING:,} messages from this machine are waiting. Send more when they have run."
            )
        chat, payload = ChatId(bot), self._payload(peer, message)
        with core.db.transaction():
            if message.room:
                chat = ChatId.of_member(bot, message.room, peer.name)
                core.chats.ensure(chat, bot, title=f"Retinue {message.room} on {peer.name}")
            turn = core.queue.add(
                bot,
                chat,
                payload,
                Origin(Source.MACHINE, peer=peer.name),
                message.author(peer.name),
                message.text,
                key=key,
                allowance=Allowance(message.hops_left, message.turns_left),
            )
            if message.stopped:
                core.queue.cancel(turn.request)
        return turn, False

    def save_file(self, peer: PeerIdentity, name: str, content: bytes) -> Attachment:
        """Keep a file for a message that the peer is about to send."""
        peer.require(Scope.MESSAGE)
        return self._uploads.save(name, content)

    def newest_with_id_from(self, peer: PeerIdentity, prefix: str) -> Turn | None:
        """The turn of the peer's newest message whose id begins so."""
        return self._core.turns.newest_with_key_from(_key(peer, prefix))

    def _payload(self, peer: PeerIdentity, message: PeerMessage) -> Payload:
        files = self._uploads.checked(message.text, message.attachments)
        if message.kind == "compact":
            peer.require(Scope.MANAGE)
            return Compact()
        if message.kind == "dm" and message.sender:
            return DirectMessage(files, askers=(BotName.on(peer.name, message.sender),))
        return FromPeer(files)

    def _prompt(self, turn: Turn, payload: FromPeer) -> Prompt:
        prompt = Prompt(wording.peer_message(turn.author, turn.text))
        self._uploads.attach(prompt, payload.attachments)
        if turn.chat.room:
            prompt.briefing = wording.remote_room(self._directory.handles.teammates[turn.bot])
        return prompt

    def root(self, peer: PeerIdentity, id: str) -> Turn:
        """The first turn of a request that the peer began, or with a manage key of any request."""
        turn = self._core.turns.find(id)
        if turn and turn.request == id and (peer.manages or message_id(turn, peer)):
            return turn
        raise NotFound(f"There is no run {id[:80]!r} from this machine. Check the id.")

    def _outgoing(self, peer: PeerIdentity, request: str, id: str) -> Outgoing:
        turn = self._core.turns.get(id)
        if turn.request != request or not (outgoing := outgoing_for(turn, peer)):
            raise RetinueError("That is no message for this machine. Check the id.")
        return outgoing

    def outgoing_file(self, peer: PeerIdentity, request: str, id: str, file: str) -> Path:
        if all(attached.id != file for attached in self._outgoing(peer, request, id).files):
            raise NotFound("That message has no such file. Check the id.")
        return self._uploads.path(file)

    def note_collected(self, peer: PeerIdentity, request: str, id: str) -> None:
        self._outgoing(peer, request, id)
        self._core.queue.finish(id, Ending.done())

    def widen_share(self, peer: PeerIdentity, request: str, share: int) -> None:
        if not message_id(self.root(peer, request), peer):
            raise RetinueError("That is no request of this machine. Check the id.")
        with self._core.db.transaction():
            self._core.requests.widen_share(request, share)
            self._core.queue.readmit(request)

    def lift_limit(self, peer: PeerIdentity, request: str) -> None:
        with suppress(Conflict):  # What was held is on another machine.
            self._core.queue.lift_limit(self.root(peer, request).id, past_share=False)

    async def stop(self, peer: PeerIdentity, request: str) -> None:
        await self._dispatcher.stop([self.root(peer, request).id])

    async def stop_chat(self, peer: PeerIdentity, bot: str) -> list[str]:
        """Stop all that a bot does for anyone, and return those requests."""
        peer.require(Scope.MANAGE)
        await self._dispatcher.stop(requests := self._core.turns.requests_in(self.bot(peer, bot)))
        return sorted(requests)

    def wake(self, peer: PeerIdentity, bot: str) -> bool:
        return self._dispatcher.wake(self.bot(peer, bot), bot)

    async def answer(self, peer: PeerIdentity, id: str, answer: Answer) -> None:
        """A bot can read a stored key, so a yes needs the one that only the owner's password gives."""
        peer.require(Scope.MANAGE)
        ask = self._core.asks.get(id)
        if ask.kind is AskKind.BUDGET or ask.is_remote:
            raise NotFound("That can be answered only on the machine that asks.")
        if ask.needs_owner(answer) and Scope.APPROVE not in peer.scopes:
            raise Locked(
                "A stored key cannot approve a command. Unlock this machine with its owner's password."
            )
        await self._core.asks.answer(id, answer)

    async def delete_room(self, peer: PeerIdentity, bot: str, room: str) -> None:
        """Delete a bot's own chat for a room that the peer has disbanded."""
        peer.require(Scope.MESSAGE)
        self._core.delete_chats([ChatId.of_member(self.bot(peer, bot), room, peer.name)])
        await self._dispatcher.sessions_deleted()

    async def stop_all(self, machine: str, member: str = "") -> None:
        """Stop the requests that a paired machine began, or with its id a member of the fleet."""
        turns, peer = self._core.turns, PeerIdentity(machine, frozenset(), member=member)
        requests = {turn.request for turn in turns.open_of_peer(machine)}
        await self._dispatcher.stop({id for id in requests if message_id(turns.get(id), peer)})
