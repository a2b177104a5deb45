"""Routes for the inbox."""

from __future__ import annotations

from dataclasses import dataclass

from fastapi import APIRouter, Request
from pydantic import BaseModel

from ..access.owner import require_owner
from ..checks import Word
from ..store.events import Empty, Events
from .service import Inbox, ItemView


class ActionForm(BaseModel):
    action: Word
    answers: dict[str, str] | None = None


@dataclass(frozen=True)
class ItemList:
    items: list[ItemView]
    seq: int


@dataclass(frozen=True)
class Retried:
    count: int


def add_routes(api: APIRouter, events: Events, inbox: Inbox) -> None:
    @api.get("/inbox")
    async def list_items() -> ItemList:
        return ItemList(inbox.items(), events.seq)

    @api.post("/inbox/retry")
    async def retry_all() -> Retried:
        """Retry every item that offers it."""
        return Retried(await inbox.retry_all())

    @api.post("/inbox/{id}")
    async def act_on_item(id: str, form: ActionForm, request: Request) -> Empty:
        """Approving a command and lifting a budget need the owner."""
        if inbox.find(id, form.action)[1].needs_owner:
            await require_owner(request)
        await inbox.act(id, form.action, form.answers)
        return Empty()
