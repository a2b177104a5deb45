"""A room's discussion, carried on by the turn queue: each member's turn ends by queueing the next."""

from __future__ import annotations

from functools import partial

from ..errors import Conflict, RetinueError
from ..hermes.backend import Prompt
from ..messaging.directory import Directory
from ..messaging.uploads import Uploads
from ..store.database import Row
from ..turns.core import Core
from ..turns.dispatcher import Dispatcher
from ..turns.inbox import DISMISS, Action, Kind
from ..turns.states import OPEN
from ..turns.turn import RETINUE, USER, Turn, clip, is_remote
from . import addressing, wording
from .addressing import EVERYONE, PERSON
from .floor import Floor
from .room import Room, Rooms

_UNREAD = "FROM entries WHERE chat = ? AND id > ? AND role != 'notice' AND author != ?"


class Discussion:
    def __init__(
        self, core: Core, rooms: Rooms, directory: Directory, dispatcher: Dispatcher, uploads: Uploads
    ) -> None:
        self._core, self._rooms, self._directory = core, rooms, directory
        self._dispatcher, self._uploads = dispatcher, uploads
        core.hooks.prompts["room"] = self._prompt
        core.hooks.finished.append(self._hear)
        core.events.on("turn", self._on_turn)
        core.inbox.kinds["mention"] = Kind("{bot} calls you in a room")
        carry_on = Action(lambda item, _: self.carry_on(rooms.find(item["chat"])))
        core.inbox.kinds["room_cap"] = Kind(
            "A room reached its cap", {"continue": carry_on, "dismiss": DISMISS}
        )

    async def post(self, room: Room, text: str, attachments: list[str], key: str | None) -> Turn:
        """Returns the turn that stands for the person's message, at the root of what follows."""
        core, key = self._core, key and f"person/{room.id}/{key}"
        if known := core.queue.where("key = ?", key):
            return known[0]
        files = self._uploads.checked(text, attachments)
        said = addressing.read(text, addressing.with_room_handles(self._directory.handles))
        for name in {*said.called, *said.stopped} - {*room.members, EVERYONE, PERSON}:
            raise RetinueError(f"{name} is not in this room. Add it, or put its name in quotes.")
        stopped = room.members if EVERYONE in said.stopped else said.stopped
        named = room.members if EVERYONE in said.called else [n for n in said.called if n != PERSON]
        room.held = [
            name for name in room.members if name in stopped or (name in room.held and name not in named)
        ]
        with core.db.transaction():
            post = core.queue.add(
                "", room.id, "post", USER, text.strip(), key=key, data={"attachments": files}
            )
            core.show_prompt(post)
            core.queue.finish(post.id, "done")
            core.inbox.close_where("chat = ? AND kind IN ('mention', 'room_cap')", room.id)
            if not said.only_stops:
                # Whoever was called by the last message and has not had a turn is still owed one.
                still_owed = [] if room.floor.capped else room.floor.owed
                room.floor = Floor(post.id)
                room.floor.call([*still_owed, *(named or room.members)])
            room.floor.drop(room.held)
            if not said.only_stops and not room.floor.party:
                core.chats.add(
                    room.id, "notice", RETINUE, "Every bot here is held. Write @all to release them."
                )
            self._advance(room)
        await self.silence(room, stopped)
        return core.queue.get(post.id)

    async def stop(self, room: Room) -> None:
        room.held = list(room.members)
        room.floor.drop(room.members)
        self._rooms.save(room)
        self._core.inbox.close(f"cap/{room.id}")
        await self.silence(room, room.members)

    async def silence(self, room: Room, members: list[str]) -> None:
        seats = [room.seat(name) for name in members]
        turns = [turn for seat in seats for turn in self._core.queue.in_states(OPEN, "chat = ?", seat)]
        await self._dispatcher.stop_turns(turns)

    def carry_on(self, room: Room) -> None:
        if not room.floor.capped:
            raise Conflict("This room is not at its cap. Send it a message instead.")
        with self._core.db.transaction():
            room.floor.carry_on()
            self._core.inbox.close(f"cap/{room.id}")
            self._advance(room)

    def _unread(self, room: Room, name: str) -> tuple[str, int, str]:
        return room.id, room.seen.get(name, 0), f"@{name}"

    def _advance(self, room: Room) -> None:
        """Queue the next speaker, unless one has the floor. One held by its budget, or away, does not."""
        core, floor = self._core, room.floor
        open_turns = [turn for turn in map(core.queue.get, room.turns.values()) if turn.state in OPEN]
        if floor.cause and core.requests.is_stopped(floor.cause):
            floor.drop(room.members)
        if all(turn.state == "held" or turn.data.get("away") for turn in open_turns) and not floor.capped:
            absent = {turn.bot for turn in open_turns}

            def has_news(name: str) -> bool:
                return name not in absent and bool(
                    core.db.row(f"SELECT 1 {_UNREAD} LIMIT 1", *self._unread(room, name))
                )

            if speaker := floor.next(has_news, room.max_rounds, room.max_messages):
                self._give_floor(room, speaker)
                if core.queue.get(room.turns[speaker]).data.get("away"):
                    self._advance(room)
            elif floor.capped:
                self._report_cap(room)
        self._rooms.save(room)

    def _give_floor(self, room: Room, speaker: str) -> None:
        core, seat = self._core, room.seat(speaker)
        core.chats.ensure(seat, speaker, title=f"Retinue {room.id}")
        cause = core.queue.get(room.floor.cause)
        # The room's own caps bound it, so the limits on bot messages do not.
        turn = core.queue.add(
            speaker, seat, "room", RETINUE, "", cause=cause, data={"room": room.id}, limited=False
        )
        room.turns[speaker] = turn.id
        for name in [speaker, *room.floor.owed][: core.pool.places]:
            core.chats.ensure(room.seat(name), name, title=f"Retinue {room.id}")
            core.db.after_commit(partial(self._dispatcher.wake, name, room.seat(name)))

    def _report_cap(self, room: Room) -> None:
        """A discussion that has merely used up its rounds needs nobody. One that cut a call off does."""
        if owed := [name for name in room.floor.owed if name in room.floor.capped]:
            text = f"The room reached its cap with {', '.join(owed)} still to speak. Continue goes on."
            self._core.chats.add(room.id, "notice", RETINUE, text, data={"state": "capped", "reason": "cap"})
            self._core.inbox.add(
                "room_cap", f"cap/{room.id}", bot="", chat=room.id, text=f"{room.name}: {text}"
            )

    def _prompt(self, turn: Turn) -> Prompt:
        db, room = self._core.db, self._rooms.find(turn.data["room"])
        unread = self._unread(room, turn.bot)
        entries = db.rows(f"SELECT * {_UNREAD} ORDER BY id DESC LIMIT {wording.MAX_MESSAGES}", *unread)[::-1]
        teammates = self._directory.handles.teammates
        members = [teammates[name] for name in room.members if name in teammates]
        prompt = Prompt(wording.news(entries, db.scalar(f"SELECT count(*) {_UNREAD}", *unread)))
        prompt.briefing = wording.briefing(room.name, teammates[turn.bot], members)
        note: Row = {"upto": entries[-1]["id"] if entries else unread[1]}
        files = [file for entry in entries for file in entry["data"].get("attachments", [])]
        if is_remote(turn.bot):
            note["attachments"] = files  # They travel with the turn.
        else:
            self._uploads.attach(prompt, files)
        # Its session holds what members on other machines have said.
        if any(map(is_remote, [*room.members, *room.seen])):
            note["supervised"] = prompt.supervised = True
        self._core.queue.update(turn.id, note=note)
        return prompt

    def _on_turn(self, turn: Row) -> None:
        """Follow a member's turn until it ends. One that the person retries begins a new discussion."""
        room = self._rooms.get(turn["data"].get("room", "")) if turn["state"] in OPEN else None
        if room and turn["data"].get("retry_of") and room.turns.get(turn["bot"]) != turn["id"]:
            room.turns[turn["bot"]], room.floor = (
                turn["id"],
                Floor(turn["request"], [turn["bot"]], [turn["bot"]]),
            )
        if room and room.turns.get(turn["bot"]) == turn["id"]:
            self._advance(room)

    def _hear(self, turn: Turn) -> None:
        core, room = self._core, self._rooms.get(turn.data.get("room", ""))
        if not room:
            return
        if turn.state == "done":
            room.seen[turn.bot] = turn.data["upto"]
        elif turn.state != "stopped":
            room.floor.drop([turn.bot])
            data = {"state": turn.state, "reason": turn.reason}
            core.chats.add(room.id, "notice", RETINUE, f"{turn.bot}: {turn.detail}", turn=turn.id, data=data)
        # As a notice, since half a thought is for the person and not for the members to answer.
        if turn.state != "done" and (words := core.drafts.kept(turn)):
            core.chats.add(room.id, "notice", RETINUE, f"{turn.bot} had said: {words}")
        if turn.reply:
            self._say(room, turn)
        self._advance(room)

    def _say(self, room: Room, turn: Turn) -> None:
        core, text = self._core, clip(turn.reply)
        core.chats.add(room.id, "assistant", f"@{turn.bot}", text, turn=turn.id)
        members = [mate for name, mate in self._directory.handles.teammates.items() if name in room.members]
        # A bot can bring a member in. Only the person can hold one, or release it.
        called = addressing.read(text, addressing.room_handles(members), strict=False).called
        wanted = room.members if EVERYONE in called else called
        room.floor.call(name for name in wanted if name not in (PERSON, turn.bot, *room.held))
        room.floor.messages += turn.request == room.floor.cause
        if PERSON in called:
            core.inbox.add(
                "mention", f"mention/{turn.id}", bot=turn.bot, chat=room.id, turn=turn.id, text=text
            )
