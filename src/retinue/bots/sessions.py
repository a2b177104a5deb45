"""A bot's Hermes sessions other than the ones that Retinue keeps."""

from __future__ import annotations

import secrets
import time

from ..errors import NotFound
from ..hermes.sessions import read_sessions
from ..store.database import Row
from ..turns.core import Core

_LISTED = 200


def listing(core: Core, bot: str) -> list[Row]:
    profile = core.profile(bot)
    ours = {
        row["session"] for row in core.db.rows("SELECT session FROM chats WHERE bot = ? AND title != ''", bot)
    }
    with read_sessions(profile.home) as sessions:
        rows = sessions.recent(_LISTED) if sessions else []
    return [
        row | {"preview": profile.secrets.hide(row["preview"] or "")} for row in rows if row["id"] not in ours
    ]


def chat_for(core: Core, bot: str, session: str | None) -> str:
    if session and all(row["id"] != session for row in listing(core, bot)):
        raise NotFound(f"{bot} has no session {session!r}. `hermes -p {bot} sessions list` shows them.")
    session = session or f"{time.strftime('%Y%m%d_%H%M%S')}_{secrets.token_hex(3)}"
    core.chats.ensure(chat := f"{bot}:{session}", bot, session=session)
    return chat
