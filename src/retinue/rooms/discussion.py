"""A room's discussion, carried on by the turn queue: each member's turn ends by queueing the next."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ..bots.directory import Directory
from ..errors import Conflict, RetinueError
from ..hermes.backend import Prompt
from ..identifiers import RETINUE, USER, Author, BotName
from ..inbox.service import DISMISS, Action, Inbox, Item, ItemKind
from ..messaging.uploads import Uploads
from ..turns.core import Core
from ..turns.dispatcher import Dispatcher
from ..turns.entries import Entry, Role
from ..turns.payloads import RoomPost, RoomTurn, RoutineRun
from ..turns.queue import TURN_CHANGED, TURN_FINISHED
from ..turns.states import Reason, State
from ..turns.table import owner_key
from ..turns.turn import FROM_OWNER, Ending, Origin, Source, Trust, Turn, clip
from ..workers.pool import Pool
from . import addressing, wording
from .addressing import EVERYONE, PERSON
from .room import Room, Rooms
from .speaking_order import SpeakingOrder


def _begin_discussion(room: Room, cause: Turn, named: list[str]) -> None:
    """Whoever was called by the last message and has not had a turn is still owed one."""
    still_owed = [] if room.order.capped else room.order.owed
    room.order = SpeakingOrder(cause.id)
    room.order.call([*still_owed, *(named or room.members)])


class Discussion:
    def __init__(
        self,
        core: Core,
        rooms: Rooms,
        directory: Directory,
        dispatcher: Dispatcher,
        pool: Pool,
        inbox: Inbox,
        uploads: Uploads,
    ) -> None:
        self._core, self._rooms, self._directory = core, rooms, directory
        self._dispatcher, self._pool, self._inbox, self._uploads = dispatcher, pool, inbox, uploads
        core.prompts.register(RoomTurn, self._prompt)
        core.events.on(TURN_FINISHED, self._on_finished)
        core.events.on(TURN_CHANGED, self._on_turn)
        core.events.on(TURN_CHANGED, self._post_routine)
        inbox.register(ItemKind.MENTION, "{bot} mentioned you in a room", dismiss=DISMISS)
        lift = Action(lambda item, _: self.lift_cap(rooms.find(item.chat)))
        inbox.register(ItemKind.ROOM_CAP, "A room reached its limit", **{"continue": lift}, dismiss=DISMISS)

    async def post(self, room: Room, text: str, attachments: list[str], key: str | None) -> Turn:
        """Post the owner's message, and return its turn, which is the root of what follows."""
        core, key = self._core, owner_key(room.id, key)
        if known := core.turns.with_key(key):
            return known
        files = self._uploads.checked(text, attachments)
        said = addressing.read(text, addressing.with_room_handles(self._directory.handles))
        room = self._rooms.find(room.id)  # Reading the directory may have renamed a member.
        if not room.members:
            raise Conflict("This room has no bots. Add some in its settings.")
        for name in {*said.called, *said.stopped} - {*room.members, EVERYONE, PERSON}:
            raise RetinueError(f"{name} is not in this room. Add it, or put its name in quotes.")
        stopped = room.members if EVERYONE in said.stopped else said.stopped
        named = room.members if EVERYONE in said.called else [n for n in said.called if n != PERSON]
        room.held = [
            name for name in room.members if name in stopped or (name in room.held and name not in named)
        ]
        with core.db.transaction():
            post = core.queue.add("", room.id, RoomPost(files), FROM_OWNER, USER, text.strip(), key=key)
            core.entries.show_prompt(post)
            core.queue.finish(post.id, Ending.done())
            self._inbox.close_in_chat(room.id, ItemKind.MENTION, ItemKind.ROOM_CAP)
            if said.only_stops:
                room.order.holds.append(post.id)
            else:
                _begin_discussion(room, post, named)
            room.order.drop(room.held)
            if not said.only_stops and not room.order.participants:
                core.entries.add_notice(
                    room.id, "You have told every bot here to stop. Write @all to let them speak again."
                )
            self._advance(room)
        await self.stop_members(room, stopped)
        return core.turns.get(post.id)

    def _post_routine(self, run: Turn) -> None:
        """Post the task of a room's routine as soon as its run is queued. It releases no held member."""
        core = self._core
        if not (isinstance(run.payload, RoutineRun) and run.payload.room and run.state is State.QUEUED):
            return
        if not (room := self._rooms.get(run.payload.room)):
            core.queue.finish(
                run.id,
                Ending.failed(Reason.MISSING, "The routine's room has been deleted. Delete the routine too."),
            )
            return
        named = [name for name in self._called(room, run.text) if name != PERSON]
        if set(named or room.members) <= set(room.held):
            detail = (
                f"No bot in {room.name} can answer it. Write @all there to release any that you have told "
                "to stop."
            )
            core.queue.finish(run.id, Ending.failed(Reason.ERROR, detail))
            return
        core.entries.add(Entry(room.id, Role.USER, RETINUE, run.text, run.id))
        core.queue.finish(run.id, Ending.done(f"Posted in {room.name}."))
        self._inbox.close_in_chat(room.id, ItemKind.ROOM_CAP)
        _begin_discussion(room, run, named)
        room.order.drop(room.held)
        self._advance(room)

    def _called(self, room: Room, text: str) -> list[str]:
        """Whom a text that is not the owner's addresses: members, and perhaps the person."""
        members = [mate for name, mate in self._directory.handles.teammates.items() if name in room.members]
        called = addressing.read(text, addressing.room_handles(members), strict=False).called
        everyone = room.members if EVERYONE in called else []
        return [*everyone, *(name for name in called if name != EVERYONE and name not in everyone)]

    async def stop(self, room: Room) -> None:
        def hold_everyone() -> None:
            if now := self._rooms.get(room.id):
                now.held = list(now.members)
                now.order.drop(now.members)
                self._rooms.save(now)
                self._inbox.close(f"cap/{now.id}")

        self._core.db.eventually(hold_everyone)
        await self.stop_members(room, room.members)

    async def stop_members(self, room: Room, members: list[str]) -> None:
        if turns := [turn for name in members for turn in self._core.turns.open_in(room.chat_of(name))]:
            await self._dispatcher.stop_turns(turns)

    def lift_cap(self, room: Room) -> None:
        if not room.order.capped:
            raise Conflict(
                "This room has not reached its limit, so there is nothing to continue. Send it a message "
                "instead."
            )
        with self._core.db.transaction():
            room.order.start_over()
            self._inbox.close(f"cap/{room.id}")
            self._advance(room)

    def _advance(self, room: Room) -> None:
        """Queue the next speaker, unless one is speaking. One that is held or unreachable does not count."""
        core, order = self._core, room.order
        open_turns = [turn for turn in map(core.turns.find, room.turns.values()) if turn and turn.is_open]
        if order.cause and (core.requests.is_stopped(order.cause) or not core.turns.find(order.cause)):
            order.stop()
        if (
            all(turn.state is State.HELD or turn.progress.unreachable for turn in open_turns)
            and not order.capped
        ):
            absent = {turn.bot for turn in open_turns}

            def has_news(name: str) -> bool:
                return name not in absent and self._has_news(room, name)

            if speaker := order.next(has_news, room.max_rounds, room.max_messages):
                if self._queue_turn(room, speaker).progress.unreachable:
                    self._advance(room)
            elif order.capped:
                self._report_cap(room)
        self._rooms.save(room)

    def _has_news(self, room: Room, name: str) -> bool:
        """An order to stop another member is nothing to answer."""
        after, holds = room.read_up_to.get(name, 0), room.order.holds
        unread, _ = self._core.entries.unread_by(Author.of_bot(name), room.id, after, len(holds) + 1)
        return any(entry.turn not in holds for entry in unread)

    def _queue_turn(self, room: Room, speaker: str) -> Turn:
        core = self._core
        for name in [speaker, *room.order.owed][: self._pool.worker_slots]:
            core.chats.ensure(room.chat_of(name), name, title=f"Retinue {room.id}")
            core.db.after_commit(partial(self._dispatcher.wake, name, room.chat_of(name)))
        origin, cause = Origin(Source.ROOM, Trust.TEAM), core.turns.get(room.order.cause)
        turn = core.queue.add(
            speaker, room.chat_of(speaker), RoomTurn(room=room.id), origin, RETINUE, cause=cause
        )
        room.turns[speaker] = turn.id
        return turn

    def _report_cap(self, room: Room) -> None:
        """A discussion that has merely used up its rounds needs nobody. One that cut a call off does."""
        if owed := [name for name in room.order.owed if name in room.order.capped]:
            text = (
                f"The room reached its limit with {', '.join(owed)} still to speak. Choose Continue to "
                "let the discussion go on."
            )
            self._core.entries.add(
                Entry(room.id, Role.NOTICE, RETINUE, text, data={"state": "capped", "reason": "cap"})
            )
            key = f"cap/{room.id}"
            self._inbox.add(
                Item(kind=ItemKind.ROOM_CAP, key=key, bot="", chat=room.id, text=f"{room.name}: {text}")
            )

    def _prompt(self, turn: Turn, payload: RoomTurn) -> Prompt:
        core, room = self._core, self._rooms.find(payload.room)
        after = room.read_up_to.get(turn.bot, 0)
        entries, total = core.entries.unread_by(Author.of_bot(turn.bot), room.id, after, wording.MAX_MESSAGES)
        teammates = self._directory.handles.teammates
        members = [teammates[name] for name in room.members if name in teammates]
        prompt = Prompt(wording.news(entries, total))
        prompt.briefing = wording.briefing(room.name, teammates[turn.bot], members)
        payload = replace(payload, read_up_to=entries[-1].id if entries else after)
        files = tuple(file for entry in entries for file in entry.data.get("attachments", ()))
        if turn.bot.is_remote:
            payload = replace(payload, attachments=files)  # They travel with the turn.
        else:
            self._uploads.attach(prompt, files)
        core.queue.note(turn.id, payload=payload)
        # Its session holds what members on other machines have said.
        if any(BotName(name).is_remote for name in [*room.members, *room.read_up_to]):
            core.queue.supervise(turn.id)
        return prompt

    def _on_turn(self, turn: Turn) -> None:
        """Follow a member's turn until it ends."""
        if not (
            turn.is_open
            and isinstance(turn.payload, RoomTurn)
            and (room := self._rooms.get(turn.payload.room))
        ):
            return
        if turn.progress.retry_of and room.turns.get(turn.bot) != turn.id:
            self._rejoin(room, turn)
        if room.turns.get(turn.bot) == turn.id:
            self._advance(room)

    def _rejoin(self, room: Room, turn: Turn) -> None:
        """The discussion goes on under the retry's request. A refusal here takes the retry back."""
        name, order = turn.bot, room.order
        if name not in room.members:
            raise Conflict(f"{name} is no longer in this room. Add it again first.")
        if name in room.held:
            raise Conflict(f"You have told {name} to stop. Mention @{name} to let it speak again.")
        if (newest := self._core.turns.find(room.turns.get(name, ""))) and newest.is_open:
            raise Conflict(f"{name} already has a new turn in this room. Wait for that one.")
        room.turns[name], order.cause = turn.id, turn.request
        order.start_over()
        self._inbox.close(f"cap/{room.id}")
        order.call([name])
        order.asked.append(name)
        order.hear(name)

    def _on_finished(self, turn: Turn) -> None:
        entries = self._core.entries
        if not (isinstance(turn.payload, RoomTurn) and (room := self._rooms.get(turn.payload.room))):
            return
        if turn.state is State.DONE:
            room.read_up_to[turn.bot] = turn.payload.read_up_to
            if turn.bot in room.order.owed and not self._has_news(room, turn.bot):
                room.order.hear(turn.bot)  # It was queued before the message that called it.
        else:
            if turn.state is not State.STOPPED:
                room.order.drop([turn.bot])
                entries.add_notice(room.id, f"{turn.bot}: {turn.detail}", turn)
            # As a notice, since half a thought is for the owner and not for the members to answer.
            if words := "\n\n".join(entry.text for entry in entries.of_turn(turn, Role.ASSISTANT)):
                entries.add_notice(room.id, f"{turn.bot} had said: {words}")
        if turn.reply:
            self._say(room, turn)
        self._advance(room)

    def _say(self, room: Room, turn: Turn) -> None:
        text = clip(turn.reply)
        self._core.entries.add(Entry(room.id, Role.ASSISTANT, Author.of_bot(turn.bot), text, turn.id))
        # A bot can bring a member in. Only the owner can hold one, or release it.
        called = self._called(room, text)
        room.order.call(name for name in called if name not in (PERSON, turn.bot, *room.held))
        if turn.bot in room.order.heard:
            room.order.messages += 1
            room.order.replied.append(turn.bot)
        if PERSON in called:
            key = f"mention/{turn.id}"
            self._inbox.add(
                Item(kind=ItemKind.MENTION, key=key, bot=turn.bot, chat=room.id, turn=turn.id, text=text)
            )
