"""A bot's Hermes sessions other than the ones that Retinue keeps."""

from __future__ import annotations

import secrets
import time
from dataclasses import replace

from ..errors import NotFound
from ..hermes.profiles import Profile
from ..hermes.sessions import SessionSummary, read_sessions
from ..identifiers import ChatId
from ..turns.core import Core

_LISTED = 200


def listing(core: Core, profile: Profile) -> list[SessionSummary]:
    ours = {chat.session for chat in core.chats.of_bot(profile.name) if chat.title}
    with read_sessions(profile.home) as sessions:
        found = sessions.recent(_LISTED) if sessions else []
    return [
        replace(one, preview=profile.secrets.hide(one.preview or "")) for one in found if one.id not in ours
    ]


def chat_for(core: Core, profile: Profile, session: str | None) -> ChatId:
    """The chat for that session, or with None for a new one."""
    bot = profile.name
    if session and all(one.id != session for one in listing(core, profile)):
        raise NotFound(f"{bot} has no session {session!r}. `hermes -p {bot} sessions list` shows them.")
    session = session or f"{time.strftime('%Y%m%d_%H%M%S')}_{secrets.token_hex(3)}"
    core.chats.ensure(chat := ChatId.of_session(bot, session), bot, session=session)
    return chat
