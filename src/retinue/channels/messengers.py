"""The parts that carry a team's conversations to and from messengers, put together."""

from __future__ import annotations

import asyncio

from ..bots.directory import Directory
from ..hermes.home import Home
from ..inbox.service import Inbox
from ..messaging.uploads import Uploads
from ..turns.core import Core
from ..turns.dispatcher import Dispatcher
from .courier import Courier
from .gateways import Gateways
from .inbound import Inbound, Send
from .outbox import Outbox
from .prompts import Prompts
from .replies import Replies
from .requests import MessengerRequests
from .typing_indicator import TypingIndicator


class Messengers:
    def __init__(
        self,
        core: Core,
        home: Home,
        gateways: Gateways,
        *,
        directory: Directory,
        dispatcher: Dispatcher,
        inbox: Inbox,
        uploads: Uploads,
        send_as_owner: Send,
        menu: dict[str, str],
    ) -> None:
        requests = MessengerRequests(core, home, uploads)
        self._typing, self._outbox = TypingIndicator(core, requests, gateways), Outbox(core, gateways)
        self.courier = Courier(home, requests, self._outbox, gateways)
        self.prompts = Prompts(core, home, inbox, requests, self._outbox, self.courier)
        Replies(core, home, inbox, uploads, requests, self._outbox)
        inbound = Inbound(
            core, home, directory, dispatcher, uploads, requests, self.prompts, send_as_owner, menu
        )
        inbound.listen_to(gateways)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._typing.run())
            group.create_task(self._outbox.run())
