"""Posts the reports of each request that another member follows, whether or not that member is connected."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass
from functools import partial

from ...errors import NotFound, RetinueError, StorageUnavailable
from ...store.database import Database
from ...turns.states import OPEN
from ...waiting import Backoff, Tasks
from ..errors import Unreachable
from ..inbound import InboundMessages, message_id
from ..keys import PeerIdentity
from ..protocol import Report
from ..reports import Reports
from . import frames
from .client import Client
from .membership import Member
from .transport import attachment_name

log = logging.getLogger(__name__)
Identify = Callable[[str], PeerIdentity | None]


@dataclass
class _Following:
    stream: str
    task: asyncio.Task[None] | None = None
    is_asked_again: bool = False


class Reporter:
    """A request is on disk as followed until its last report is at the hub, so a restart loses none."""

    def __init__(
        self, db: Database, client: Client, inbound: InboundMessages, reports: Reports, identify: Identify
    ) -> None:
        self._db, self._client, self._inbound, self._reports = db, client, inbound, reports
        self._identify = identify
        self._following: dict[tuple[str, str], _Following] = {}
        self._tasks = Tasks()

    async def close(self) -> None:
        await self._tasks.cancel()

    def resume(self) -> None:
        for id, request in self._db.rows("SELECT member, request FROM fleet_followers"):
            if not (member := self._client.board.members.get(id)):
                self._db.eventually(partial(self._forget, id, request))
            elif (id, request) not in self._following:
                self._start(member, request, "")

    def follow(self, member: Member, request: str, stream: str | None = None) -> None:
        """Without a `stream`, live events go on as they are."""
        if not self._db.value(
            "SELECT 1 FROM fleet_followers WHERE member = ? AND request = ?", member.id, request
        ):
            self._db.insert("fleet_followers", {"member": member.id, "request": request})
        self._db.after_commit(partial(self._start, member, request, stream))

    def _forget(self, member: str, request: str) -> None:
        self._db.run("DELETE FROM fleet_followers WHERE member = ? AND request = ?", member, request)

    def _start(self, member: Member, request: str, stream: str | None) -> None:
        if running := self._following.get((member.id, request)):
            if stream == running.stream:
                running.is_asked_again = True
                return
            if running.task:
                running.task.cancel()
        if stream is None:
            stream = running.stream if running else ""
        self._following[member.id, request] = following = _Following(stream)
        following.task = self._tasks.start(self._run(member, request, following))

    async def _run(self, member: Member, request: str, following: _Following) -> None:
        try:
            with suppress(NotFound):  # It has been deleted, which the member is told when it asks.
                await self._report_all(member, request, following)
            if not self._reports.closed:
                self._db.eventually(partial(self._forget, member.id, request))
        finally:
            if self._following.get((member.id, request)) is following:
                del self._following[member.id, request]

    async def _report_all(self, member: Member, request: str, following: _Following) -> None:
        caller, last = partial(self._identify, member.id), None
        if not (peer := caller()):
            return
        message = message_id(self._inbound.root(peer, request), peer)
        async with aclosing(self._reports.request(caller, request)) as stream:
            async for news in stream:
                last = news if isinstance(news, Report) else last
                if last and (news is last or following.is_asked_again):
                    following.is_asked_again = False
                    await self._post(member, message, last)
                if news and not isinstance(news, Report) and self._client.board.about[member.id].is_online:
                    with suppress(RetinueError):
                        live = frames.Live(request=request, stream=following.stream, event=news)
                        await self._client.courier.send(member, live)

    async def _post(self, member: Member, message: str | None, report: Report) -> None:
        backoff, request = Backoff(0.1, 5), report.turns[0].id
        while peer := self._identify(member.id):
            try:
                lost = await self._store_files(member, peer, report)
                frame = frames.Reported(message=message, report=report, lost_files=lost)
                return await self._client.courier.post(member, f"{request} report", frame)
            except (Unreachable, StorageUnavailable) as error:
                log.debug("A report for %s waits: %s", member.name, error)
                await asyncio.sleep(backoff.next())
        return None

    async def _store_files(self, member: Member, peer: PeerIdentity, report: Report) -> list[str]:
        """Put the files of the waiting answers at the hub, and return the ids of those that are gone."""
        courier, lost = self._client.courier, []
        for turn in report.turns:
            for file in turn.files if turn.state in OPEN else ():
                if await courier.has_file(member, name := attachment_name(turn.id, file.id)):
                    continue
                try:
                    path = self._inbound.outgoing_file(peer, report.turns[0].id, turn.id, file.id)
                    content = await asyncio.to_thread(path.read_bytes)
                except (NotFound, OSError):
                    lost.append(file.id)
                else:
                    await courier.put_file(member, name, content)
        return lost
