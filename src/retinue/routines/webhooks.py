"""Webhooks: each routine's address and secret, and the deliveries that start its runs."""

from __future__ import annotations

import re
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.message import Message
from urllib.parse import unquote_plus

from ..errors import Conflict, NotFound, RetinueError, RetryLater, SignInRequired
from ..hermes.cron import Job, JobState
from ..store.tables import Table
from ..turns.core import BOT_REMOVED, BOT_RENAMED, Core
from . import signatures, triggers
from .catalog import Catalog
from .runs import Cause, Runs

PATH = "/hooks/"
MAX_BYTES = 1 << 20
MOST_IN_AN_HOUR = 2000
MOST_WAITING = 5000
_SECONDS_REMEMBERED = 7 * 86_400
_FORM = "application/x-www-form-urlencoded"
_ID_HEADERS = ("webhook-id", "x-github-delivery", "idempotency-key")


@dataclass(frozen=True)
class _Stored:
    id: str
    bot: str
    routine: str
    secret: str


@dataclass(frozen=True)
class Webhook:
    url: str
    secret: str


@dataclass(frozen=True)
class Accepted:
    run: str | None  # None for GitHub's ping.


def payload_text(headers: Mapping[str, str], body: bytes) -> str:
    """A delivery's body as the bot is to read it. The names of `headers` are in lower case."""
    content = Message()
    content["content-type"] = headers.get("content-type", "")
    try:
        text = body.decode(content.get_content_charset("utf-8"), errors="replace").removeprefix("\ufeff")
    except (LookupError, ValueError):
        raise RetinueError("The charset in the Content-Type is unknown. Send UTF-8.") from None
    if "\0" in text:
        raise RetinueError("The body is not text in its charset. Send it as UTF-8, and uncompressed.")
    # GitHub's default. The type alone says little, because curl gives it to whatever it posts.
    if content.get_content_type() == _FORM and re.fullmatch(r"payload=[^&\s]*", text):
        return unquote_plus(text.removeprefix("payload="))
    return text


class Webhooks:
    def __init__(self, core: Core, catalog: Catalog, runs: Runs) -> None:
        self._core, self._db, self._catalog, self._runs = core, core.db, catalog, runs
        self._table = Table(core.db, "webhooks", _Stored)
        core.events.on(BOT_REMOVED, lambda bot: self._table.delete("bot = ?", bot.name))
        core.events.on(
            BOT_RENAMED,
            lambda bot: core.db.run("UPDATE webhooks SET bot = ? WHERE bot = ?", bot.new, bot.old),
        )

    def of(self, bot: str, job: Job, server_url: str, *, rotate: bool = False) -> Webhook:
        """A routine's webhook, made when it is first asked for. Only the owner may see it."""
        if not job.is_webhook:
            raise Conflict('That routine has no webhook. Give it the schedule "on webhook".')
        with self._db.transaction():
            if not (hook := self._table.first("bot = ? AND routine = ?", bot, job.id)):
                self._table.insert(
                    hook := _Stored(secrets.token_hex(12), bot, job.id, signatures.new_secret())
                )
            elif rotate:
                self._table.update(hook := _Stored(hook.id, bot, job.id, signatures.new_secret()))
        base = (self._core.settings.now.public_url or server_url).rstrip("/")
        return Webhook(base + PATH + hook.id, hook.secret)

    def secrets(self) -> list[str]:
        """All that would help an outsider to start a routine."""
        return [value for hook in self._table.where() for value in (hook.id, hook.secret)]

    def delete(self, bot: str, routine: str) -> None:
        self._table.delete("bot = ? AND routine = ?", bot, routine)

    def prune(self) -> None:
        """An idle server only reads."""
        oldest = time.time() - _SECONDS_REMEMBERED
        if self._db.value("SELECT 1 FROM webhook_deliveries WHERE at < ?", oldest):
            self._db.run("DELETE FROM webhook_deliveries WHERE at < ?", oldest)

    def receive(self, id: str, headers: Mapping[str, str], body: bytes) -> Accepted:
        """Queue a run for the delivery, unless its id has come before. It is on disk when this returns."""
        hook, now = self._table.first("id = ?", id), time.time()
        job = self._catalog.current(hook.bot).get(hook.routine) if hook else None
        if not hook or not job or not job.is_webhook:
            raise NotFound("There is no such webhook. `retinue routine webhook` shows a routine's address.")
        if not signatures.is_authentic(hook.secret, headers, body, now):
            raise SignInRequired(
                "The signature or the token is wrong. Check the secret, and the sender's clock."
            )
        if (kind := headers.get("x-github-event")) == "ping":
            return Accepted(None)
        delivery = next(filter(None, map(headers.get, _ID_HEADERS)), None) or secrets.token_hex(12)
        if run := self._db.value(
            "SELECT run FROM webhook_deliveries WHERE webhook = ? AND id = ?", id, delivery
        ):
            return Accepted(run)
        self._check_room(hook, job, now)
        event = (f"X-GitHub-Event: {kind}\n\n" if kind else "") + (payload_text(headers, body) or "(empty)")
        with self._db.transaction():
            run = self._runs.queue(hook.bot, job, Cause.WEBHOOK, now, triggers.shortened(event)).id
            self._db.insert("webhook_deliveries", {"webhook": id, "id": delivery, "run": run, "at": now})
        return Accepted(run)

    def _check_room(self, hook: _Stored, job: Job, now: float) -> None:
        if job.state is not JobState.SCHEDULED:
            raise Conflict("That routine is paused. Resume it, and deliver this again.")
        recent = "SELECT count(*) FROM webhook_deliveries WHERE webhook = ? AND at > ?"
        if self._db.value(recent, hook.id, now - 3600) >= MOST_IN_AN_HOUR:
            raise RetryLater(f"A webhook takes {MOST_IN_AN_HOUR:,} deliveries an hour. Send this one later.")
        if self._core.turns.count_open_in(hook.bot, job.id) >= MOST_WAITING:
            raise RetryLater(f"{MOST_WAITING:,} deliveries wait for their runs. Send this one later.")
