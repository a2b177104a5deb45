"""A notice for each new inbox item, through a Hermes messaging channel, when no client watches."""

from __future__ import annotations

import asyncio
import logging
from functools import partial
from urllib.parse import quote

from ..errors import RetinueError
from ..hermes import admin
from ..hermes.home import Home
from ..turns.core import Core
from .service import ITEM_OPENED, Inbox, ItemView

log = logging.getLogger(__name__)


def wording(item: ItemView, public_url: str | None) -> str:
    """A notice has only our words: Hermes may copy it into a session, where a bot's would be a prompt."""
    where = f"{public_url.rstrip('/')}/#/chat/{quote(item.chat)}" if public_url else "See `retinue inbox`."
    return f"Retinue: {item.title}. {where}"


class Notices:
    def __init__(self, core: Core, home: Home, inbox: Inbox) -> None:
        self._core, self._home, self._inbox = core, home, inbox
        self._due: asyncio.Queue[ItemView] = asyncio.Queue()
        core.events.on(ITEM_OPENED, self._on_item)

    def _on_item(self, item: ItemView) -> None:
        if self._core.settings.now.notices and not self._core.events.followers:
            self._core.db.after_commit(partial(self._due.put_nowait, item))

    async def send(self, text: str) -> None:
        if not (target := self._core.settings.now.notices):
            raise RetinueError("No channel is chosen. Set one with `retinue config notices telegram`.")
        try:
            await admin.call(self._home.root, "management.send_message", target=target, text=text, timeout=60)
        except RetinueError as error:
            cause = self._home.main.secrets.hide(str(error))
            raise RetinueError(f"{cause} Check the channel with `hermes send --list`.") from None

    async def run(self) -> None:
        while True:
            item = await self._due.get()
            try:
                if self._inbox.is_open(item.id):
                    await self.send(wording(item, self._core.settings.now.public_url))
            except (RetinueError, OSError) as error:
                log.warning("A notice was not sent. %s", error)
