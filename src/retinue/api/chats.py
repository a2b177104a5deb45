"""Routes for reading chats, sending to them, and acting on their turns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Body, Query, Request
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from ..access.owner import require_owner
from ..bots.context import ContextUse, context_use
from ..checks import Lines
from ..commands.service import CommandInfo
from ..conversations import ChatPage
from ..errors import RetinueError
from ..responses import FILE, Stopped
from ..store.events import Empty
from ..team import Team
from ..turns.asks import Answer, AskKind, AskState
from ..turns.payloads import Attachment
from ..turns.states import Reason
from ..turns.turn import TurnView


class MessageForm(BaseModel):
    text: Lines = ""
    attachments: list[str] = Field([], max_length=20)
    key: str | None = Field(
        None, max_length=200, description="Sending with the same key again changes nothing"
    )
    replaces: str | None = Field(
        None, max_length=200, description="The turn of your last message, if this is to take its place"
    )


@dataclass(frozen=True)
class CommandList:
    commands: list[CommandInfo]


@dataclass(frozen=True)
class QueuedTurn:
    turn: TurnView
    seq: int  # Where to follow the event log from, to see all that happens to the turn.


def add_routes(api: APIRouter, team: Team) -> None:
    core, conversations = team.core, team.conversations

    @api.get("/chats/{id}")
    async def read_chat(
        id: str, before: int | None = None, limit: Annotated[int, Query(ge=1, le=1000)] = 50
    ) -> ChatPage:
        return await conversations.read(id, before, limit)

    @api.get("/chats/{id}/context")
    async def show_context(id: str) -> ContextUse:
        """How full the model's window was at the chat's last call, and with what."""
        if not (chat := conversations.find(id)).bot:
            raise RetinueError("A room has no context of its own. Name a bot.")
        return context_use(team.home.profile(team.directory.resolve_local(chat.bot)), chat)

    @api.post("/chats/{id}/messages", status_code=202)
    async def send_message(id: str, message: MessageForm) -> QueuedTurn:
        seq = core.events.seq
        turn = await conversations.send(
            id, message.text, message.attachments, message.key, replaces=message.replaces
        )
        return QueuedTurn(turn.view(), seq)

    @api.get("/chats/{id}/commands")
    async def list_commands(id: str) -> CommandList:
        """The slash commands that a message to this chat may begin with."""
        return CommandList(await conversations.commands.listing(conversations.find(id)))

    @api.post("/chats/{id}/transcripts")
    async def transcribe_upload(id: str, upload: Annotated[str, Body(embed=True)]) -> Attachment:
        """An audio upload with its `transcript`, or with the `problem` that kept it from having one."""
        return await conversations.voice.transcribe(upload, conversations.find(id).bot)

    @api.post("/chats/{id}/read")
    async def mark_read(id: str) -> Empty:
        core.chats.mark_read(conversations.find(id).id)
        return Empty()

    @api.post("/chats/{id}/stop")
    async def stop_chat(id: str) -> Stopped:
        return Stopped(sorted(await conversations.stop(id)))

    @api.get("/turns/{id}")
    async def show_turn(id: str) -> TurnView:
        return core.turns.get(id).view()

    @api.post("/turns/{id}/stop")
    async def stop_request(id: str) -> Stopped:
        request = core.turns.get(id).request
        unfinished = core.turns.open_of_request(request)
        await team.dispatcher.stop([request])
        return Stopped([request] if unfinished else [])

    @api.post("/turns/{id}/stop-task")
    async def stop_task(id: str) -> Stopped:
        """Stop one bot's part of a request, with what that caused. The bot that asked is told."""
        await team.dispatcher.stop_turns(branch := team.delegation.abandon(turn := core.turns.get(id)))
        return Stopped([turn.request] if branch else [])

    @api.post("/turns/{id}/retry", status_code=202)
    async def retry_turn(id: str) -> QueuedTurn:
        seq = core.events.seq
        return QueuedTurn(core.queue.retry(id).view(), seq)

    @api.post("/turns/{id}/steer")
    async def steer_with_turn(id: str) -> TurnView:
        """Have a message that waits in line join the turn that is running."""
        return conversations.owner_messages.steer(id).view()

    @api.post("/turns/{id}/continue")
    async def continue_turn(id: str, request: Request) -> Empty:
        """Go on past the limit on bot messages or, for the owner, past a budget."""
        if (turn := core.turns.get(id)).reason is Reason.BUDGET:
            await require_owner(request)
        core.allow_more(turn)
        return Empty()

    @api.post("/asks/{id}")
    async def answer_ask(id: str, answer: Answer, request: Request) -> Empty:
        """A yes needs the owner."""
        ask = core.asks.get(id)
        if ask.needs_owner(ask.checked(answer)):
            await require_owner(request)
        if ask.kind is AskKind.BUDGET and ask.state is AskState.OPEN:
            core.budgets.grant(core.turns.get(ask.turn))
        else:
            await core.asks.answer(id, answer)
        return Empty()

    @api.post("/uploads", status_code=201)
    async def upload_file(name: str, request: Request) -> Attachment:
        return team.uploads.save(name, await request.body())

    @api.get("/uploads/{id}", response_class=FileResponse, responses=FILE)
    async def download_upload(id: str) -> FileResponse:
        path, shown = team.uploads.path(id), "inline" if team.uploads.describe(id).image else "attachment"
        return FileResponse(path, filename=path.name, content_disposition_type=shown)
