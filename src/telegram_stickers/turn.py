"""One turn of the agent, as far as stickers are concerned."""

from __future__ import annotations

import uuid
from dataclasses import dataclass, field

from .inbox import Message
from .markers import Marker
from .profiles import Caller


@dataclass
class Turn:
    caller: Caller
    # The message that it answers, where that is known.
    message: Message | None = None
    # Whether a marker in the reply is certain to stay out of sight.
    hides_markers: bool = False
    # Whether Hermes will accept a reply with no text.
    may_be_silent: bool = False
    has_image: bool = False
    # A cron job's run, which answers no message. It has no pace, since nobody may have written in between.
    is_job: bool = False

    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    previous_id: str = ""
    mentions_stickers: bool = False
    markers: list[Marker] = field(default_factory=list)
    # The emoji of the sticker or reaction that went to this turn's chat, once one has.
    sent: str | None = None
    # Chats where a send had an unknown outcome.
    unconfirmed_chats: set[str] = field(default_factory=set)
