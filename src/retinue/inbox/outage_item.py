"""The one inbox item for all the work that waits for a model provider."""

from __future__ import annotations

from ..turns import outages
from ..turns.core import Core
from ..turns.dispatcher import Dispatcher
from ..turns.queue import TURN_CHANGED
from ..turns.states import State
from ..turns.turn import Turn
from .service import Action, Inbox, Item, ItemKind

_KEY = "outage"
_SECONDS_UNREPORTED = 30  # A shorter outage is not worth a notice.


def register(core: Core, inbox: Inbox, dispatcher: Dispatcher) -> None:
    def on_turn(turn: Turn) -> None:
        since, until = turn.progress.waiting_since, turn.progress.retry_at
        if since and turn.is_open:
            is_postponed = turn.state is State.QUEUED and turn.reason in outages.PASSING
            if is_postponed and until and until - since >= _SECONDS_UNREPORTED:
                inbox.add(
                    Item(kind=ItemKind.OUTAGE, key=_KEY, bot=turn.bot, chat=turn.shown_in, text=turn.detail)
                )
        elif inbox.has_open(_KEY) and not outages.waiting(core):
            inbox.close(_KEY)

    inbox.register(
        ItemKind.OUTAGE,
        "Work is waiting for the model provider",
        retry=Action(lambda *_: outages.try_now(core)),
        stop=Action(lambda *_: dispatcher.stop({turn.request for turn in outages.waiting(core)})),
    )
    outages.follow(core)
    core.events.on(TURN_CHANGED, on_turn)
