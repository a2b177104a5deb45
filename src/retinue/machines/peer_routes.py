"""The routes that another Retinue calls, with its keys."""

from __future__ import annotations

from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Request
from fastapi.responses import FileResponse
from pydantic import BaseModel

from ..access.owner import OWNER
from ..errors import SignInRequired
from ..responses import FILE, Awake, EventStream, Stopped
from ..store.database import to_json
from ..store.events import Empty
from ..turns.asks import Answer
from ..turns.payloads import Attachment
from ..turns.states import State
from .inbound import InboundMessages
from .keys import Keys, Pairing, PeerIdentity, Scope
from .protocol import Count, LiveEvent, Page, PeerMessage, Presence, Report
from .reports import Reports


@dataclass(frozen=True)
class Receipt:
    id: str
    state: State


async def _peer(request: Request) -> PeerIdentity:
    peer: PeerIdentity | None = request.state.peer
    if not peer:
        raise SignInRequired(
            "This is for other machines, and needs a key. `retinue key grant NAME` gives one."
        )
    return peer


ThePeer = Annotated[PeerIdentity, Depends(_peer)]


def _stream(frames: AsyncIterator[BaseModel | None]) -> EventStream:
    """A frame of None is a ping."""
    bodies = (frame.model_dump(exclude_unset=True, by_alias=True) if frame else {} async for frame in frames)
    return EventStream(f"data: {to_json(body)}\n\n" async for body in bodies)


def add_routes(api: APIRouter, keys: Keys, inbound: InboundMessages, reports: Reports) -> None:
    @api.post("/peer/pair", dependencies=OWNER)
    async def pair(form: Pairing, request: Request) -> dict[Scope, str]:
        """Trade the owner's password for keys."""
        return keys.pair(form, request.state.peer)

    @api.post("/peer/unpair")
    async def unpair(holder: Annotated[str, Body(embed=True, max_length=100)], peer: ThePeer) -> Empty:
        """The peer has forgotten this machine, and gives back the keys that the password bought."""
        keys.unpair(peer, holder)
        return Empty()

    @api.get("/peer/presence", response_class=EventStream, response_model=Presence, status_code=200)
    async def follow_presence(_: ThePeer, request: Request, after: Count | None = None) -> EventStream:
        return _stream(reports.presence(partial(keys.identify, request.headers), after))

    @api.post("/peer/letters", status_code=202)
    async def receive_message(message: PeerMessage, peer: ThePeer) -> Receipt:
        turn, _ = inbound.receive(peer, message)
        return Receipt(turn.id, turn.state)

    @api.post("/peer/uploads", status_code=201)
    async def receive_file(name: str, peer: ThePeer, request: Request) -> Attachment:
        return inbound.save_file(peer, name, await request.body())

    @api.get(
        "/peer/requests/{id}", response_class=EventStream, response_model=Report | LiveEvent, status_code=200
    )
    async def follow_request(id: str, peer: ThePeer, request: Request) -> EventStream:
        return _stream(reports.request(partial(keys.identify, request.headers), inbound.root(peer, id).id))

    @api.post("/peer/requests/{id}/stop")
    async def stop_peer_request(id: str, peer: ThePeer) -> Empty:
        await inbound.stop(peer, id)
        return Empty()

    @api.post("/peer/requests/{id}/continue")
    async def continue_peer_request(id: str, peer: ThePeer) -> Empty:
        inbound.lift_limit(peer, id)
        return Empty()

    @api.post("/peer/requests/{id}/share/{turns}")
    async def widen_share(id: str, turns: Count, peer: ThePeer) -> Empty:
        """The peer lets its request have this many turns in all."""
        inbound.widen_share(peer, id, turns)
        return Empty()

    @api.get("/peer/requests/{id}/files/{turn}/{file}", response_class=FileResponse, responses=FILE)
    async def download_for_peer(id: str, turn: str, file: str, peer: ThePeer) -> FileResponse:
        """A file of a message that a bot here has left for the peer."""
        return FileResponse(
            inbound.outgoing_file(peer, id, turn, file), media_type="application/octet-stream"
        )

    @api.post("/peer/requests/{id}/collected/{turn}")
    async def note_collected(id: str, turn: str, peer: ThePeer) -> Empty:
        """The peer has stored a message that a bot here left for it."""
        inbound.note_collected(peer, id, turn)
        return Empty()

    @api.post("/peer/asks/{id}")
    async def answer_for_owner(id: str, answer: Answer, peer: ThePeer) -> Empty:
        """A bot can read a stored key, so a yes needs the one that only the owner's password gives."""
        await inbound.answer(peer, id, answer)
        return Empty()

    @api.get("/peer/bots/{name}/entries")
    async def list_entries(name: str, peer: ThePeer, after: Count = 0) -> Page:
        return await reports.entries(peer, inbound.bot(peer, name), after)

    @api.post("/peer/bots/{name}/wake")
    async def wake_for_peer(name: str, peer: ThePeer) -> Awake:
        return Awake(inbound.wake(peer, name))

    @api.post("/peer/bots/{name}/stop")
    async def stop_for_owner(name: str, peer: ThePeer) -> Stopped:
        return Stopped(await inbound.stop_chat(peer, name))

    @api.delete("/peer/bots/{name}/rooms/{room}")
    async def delete_peer_room(name: str, room: str, peer: ThePeer) -> Empty:
        """The peer has disbanded a room of its own, in which this bot was a member."""
        await inbound.delete_room(peer, name, room)
        return Empty()
