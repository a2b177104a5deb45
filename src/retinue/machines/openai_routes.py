"""The part of OpenAI's API that chat programs use. A model is a bot, and a completion a message to it."""

from __future__ import annotations

import base64
import binascii
import mimetypes
import re
import secrets
import time
from collections.abc import AsyncIterator
from typing import Annotated, Literal

from fastapi import APIRouter, Header, Response
from pydantic import BaseModel, Field

from ..bots.roster import Roster
from ..errors import RetinueError, StorageUnavailable
from ..hermes.profiles import digest
from ..messaging.uploads import Uploads
from ..responses import EventStream, json_response
from ..store.database import to_json
from ..turns.core import Core
from ..turns.states import State
from ..turns.turn import Turn, check_length
from .hermes_routes import RetryKey
from .inbound import InboundMessages
from .keys import PeerIdentity, Scope
from .peer_routes import ThePeer
from .protocol import SECONDS_BETWEEN_PINGS, PeerMessage
from .reports import Reports

_DATA_URL = re.compile(r"data:(image/[\w.+-]+);base64,(.*)", re.DOTALL)
_SECONDS_TO_REPEAT = 60


class ImageUrl(BaseModel):
    url: str


class Part(BaseModel):
    type: Literal["text", "image_url"]
    text: str = ""
    image_url: ImageUrl | None = None


class ChatMessage(BaseModel):
    role: str
    content: str | list[Part] | None = None

    @property
    def parts(self) -> list[Part]:
        return [Part(type="text", text=self.content)] if isinstance(self.content, str) else self.content or []


class StreamOptions(BaseModel):
    include_usage: bool = False


class CompletionForm(BaseModel):
    """What else a program sends, such as `temperature` or `tools`, is the bot's own to choose."""

    model: str
    messages: list[ChatMessage] = Field(min_length=1)
    stream: bool | None = None
    stream_options: StreamOptions | None = None

    @property
    def new_parts(self) -> list[Part]:
        """What follows the last answer. The bot's chat holds all that came before."""
        answers = [index for index, message in enumerate(self.messages) if message.role == "assistant"]
        return [part for message in self.messages[max(answers, default=-1) + 1 :] for part in message.parts]


def _error(turn: Turn) -> dict[str, object]:
    if turn.is_open:
        return {
            "error": {"message": "Retinue is shutting down, and has not finished.", "code": "unavailable"}
        }
    return {"error": {"message": f"{turn.reason}: {turn.detail}", "code": turn.reason}}


class Completions:
    def __init__(self, core: Core, inbound: InboundMessages, reports: Reports, uploads: Uploads) -> None:
        self._core, self._inbound, self._reports, self._uploads = core, inbound, reports, uploads

    def _image(self, url: str) -> str:
        try:
            if found := _DATA_URL.fullmatch(url):
                name = f"image{mimetypes.guess_extension(found[1]) or ''}"
                return self._uploads.save(name, base64.b64decode(found[2])).id
        except binascii.Error:
            pass
        raise RetinueError("Send an image as a `data:` URL in base64, or name its address in the text.")

    def receive(self, peer: PeerIdentity, form: CompletionForm, key: str | None, *, is_repeat: bool) -> Turn:
        """OpenAI's clients repeat a request that timed out, which must not make the bot work twice."""
        peer.require(Scope.MESSAGE)
        bot, parts = self._inbound.bot(peer, form.model), form.new_parts
        same = f"completion-{digest(form.model_dump())}-"
        if is_repeat and not key and (earlier := self._inbound.newest_with_id_from(peer, same)):
            finished = self._core.task_of(earlier).as_turn.finished
            if not finished or time.time() - finished < _SECONDS_TO_REPEAT:
                return earlier
        check_length(text := "\n\n".join(part.text for part in parts if part.text))
        files = [self._image(part.image_url.url) for part in parts if part.image_url]
        id = key or same + secrets.token_hex(6)
        return self._inbound.receive(
            peer, PeerMessage(id=id, bot=bot, kind="peer", text=text, attachments=files)
        )[0]

    async def _progress(self, turn: Turn) -> AsyncIterator[Turn]:
        """The whole task as one turn, every few seconds until it has ended."""
        with self._reports.changes() as next_change:
            due = 0.0
            while (turn := self._core.task_of(turn).as_turn).is_open and not self._reports.closed:
                if due <= time.monotonic():
                    due = time.monotonic() + SECONDS_BETWEEN_PINGS
                    yield turn
                await next_change(due - time.monotonic())
        yield turn

    def _usage(self, turn: Turn) -> dict[str, int]:
        spent = self._core.spending.of_request(turn.request)
        output = spent.output
        return {
            "prompt_tokens": spent.tokens - output,
            "completion_tokens": output,
            "total_tokens": spent.tokens,
        }

    @staticmethod
    def _head(turn: Turn, kind: str) -> dict[str, object]:
        return {"id": f"chatcmpl-{turn.id}", "object": kind, "created": int(turn.created), "model": turn.bot}

    async def whole(self, turn: Turn) -> Response:
        async for now in self._progress(turn):
            turn = now
        if turn.state is not State.DONE:
            response = json_response(_error(turn), StorageUnavailable.status if turn.is_open else 502)
            # A turn that has ended may have done part of its work.
            response.headers["x-should-retry"] = str(turn.is_open).lower()
            return response
        choice = {
            "index": 0,
            "message": {"role": "assistant", "content": turn.reply},
            "finish_reason": "stop",
        }
        return json_response(
            self._head(turn, "chat.completion") | {"choices": [choice], "usage": self._usage(turn)}
        )

    async def stream(self, turn: Turn, *, with_usage: bool) -> AsyncIterator[str]:
        """The answer comes in one piece, since what a bot says before it asks a teammate is no answer."""
        head = self._head(turn, "chat.completion.chunk")

        def chunk(delta: dict[str, str], finish_reason: str | None = None) -> str:
            choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
            return f"data: {to_json(head | {'choices': [choice]})}\n\n"

        yield chunk({"role": "assistant", "content": ""})
        async for now in self._progress(turn):
            turn = now
            yield ": working\n\n"
        if turn.state is not State.DONE:
            yield f"data: {to_json(_error(turn))}\n\n"
            return
        yield chunk({"content": turn.reply}) + chunk({}, "stop")
        if with_usage:
            yield f"data: {to_json(head | {'choices': [], 'usage': self._usage(turn)})}\n\n"
        yield "data: [DONE]\n\n"


def add_routes(api: APIRouter, roster: Roster, completions: Completions) -> None:
    def model(bot: str) -> dict[str, object]:
        return {"id": bot, "object": "model", "created": 0, "owned_by": "retinue"}

    @api.get("/v1/models")
    async def list_models(_: ThePeer) -> Response:
        return json_response({"object": "list", "data": [model(bot) for bot in roster.bots]})

    @api.post("/v1/chat/completions")
    async def complete(
        form: CompletionForm,
        peer: ThePeer,
        key: RetryKey = None,
        x_stainless_retry_count: Annotated[int, Header()] = 0,
    ) -> Response:
        turn = completions.receive(peer, form, key, is_repeat=x_stainless_retry_count > 0)
        if not form.stream:
            return await completions.whole(turn)
        with_usage = bool(form.stream_options and form.stream_options.include_usage)
        return EventStream(completions.stream(turn, with_usage=with_usage))
