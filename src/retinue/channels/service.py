"""Each bot's Telegram account and plugin switches, and the gateways that serve them."""

from __future__ import annotations

import asyncio
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

from ..bots.copying import copy_research_rules
from ..bots.directory import Directory
from ..bots.keys import copy_keys
from ..bots.roster import Roster
from ..errors import Conflict, RetinueError
from ..hermes import gateway, plugins
from ..hermes.documents import Document
from ..hermes.gateway import Account, Gateway
from ..hermes.home import Home
from ..hermes.profiles import MAIN, Profile, digest
from ..hermes.secrets import Secrets
from ..store.events import EventType
from ..store.tables import Cache
from ..turns.core import Core
from ..waiting import Poller
from ..workers.orphans import Marks
from . import telegram
from .gateway_process import GatewayProcess
from .states import TelegramState, describe

SWITCHES = {"stickers": plugins.STICKERS, "research": plugins.RESEARCH}
_SECONDS_BETWEEN_CHECKS = 5
_SECONDS_WHILE_STARTING = 0.25
_SECONDS_TO_FINISH_ANSWERS = 30


@dataclass(frozen=True)
class ServingGateway:
    profile: str
    pid: int
    ours: bool


@dataclass(frozen=True)
class TelegramStatus:
    on: bool
    state: TelegramState
    detail: str  # What to do about the state.
    has_token: bool
    username: str | None
    users: list[str]
    open_to_all: bool
    gateway: ServingGateway | None


@dataclass(frozen=True)
class BotChannels:
    """A bot's Telegram account, without its token, and its switches for stickers and web research."""

    bot: str
    telegram: TelegramStatus
    stickers: bool
    research: bool


CHANNELS_CHANGED = EventType[BotChannels]("channels")


def _note(profile: Profile) -> Document:
    """Retinue's notes on a bot's Telegram account.

    `run`: Retinue keeps a gateway running for the bot. `changed`: when its settings last changed here.
    """
    return dict(profile.notes.get("telegram") or {})


class Channels:
    def __init__(self, core: Core, home: Home, roster: Roster, directory: Directory, marks: Marks) -> None:
        self._core, self._home, self._roster, self._directory, self._marks = (
            core,
            home,
            roster,
            directory,
            marks,
        )
        self._processes: dict[str, GatewayProcess] = {}  # By the profile that hosts the gateway.
        self._shown: Cache[str, BotChannels] = Cache(core.db)
        self._poller = Poller(self._check)

    def _profiles(self) -> list[Profile]:
        """Those that can be read. The roster shows what is wrong with the others."""
        readable = []
        for name in list(self._roster.bots):
            with suppress(RetinueError, OSError):
                profile = self._home.profile(name)
                _ = profile.env, profile.config, profile.meta
                readable.append(profile)
        return readable

    def _to_change(self, typed: str) -> Profile:
        profile = self._home.profile(self._directory.resolve_local(typed))
        self._home.refuse_newer(profile)
        return profile

    def _host(self, profile: Profile) -> str:
        if profile.name != MAIN and Gateway.of(profile):
            return profile.name
        return gateway.host_of(profile, self._home.main)

    def show(self, typed: str) -> BotChannels:
        return self._describe(self._home.profile(self._directory.resolve_local(typed)))

    def _describe(self, profile: Profile) -> BotChannels:
        account, note = Account.of(profile), _note(profile)
        host = self._host(profile) if account.token or note else ""  # Most bots have never been in Telegram.
        running, process = Gateway.of(self._home.profile(host)) if host else None, self._processes.get(host)
        state, detail = describe(profile.name, account, note, running, process)
        ours = bool(process and not process.life.done())
        is_on = state is not TelegramState.OFF
        status = TelegramStatus(
            on=is_on,
            state=state,
            detail=profile.secrets.hide(detail),
            has_token=bool(account.token),
            username=note.get("username") if note.get("id") == account.id else None,
            users=account.users,
            open_to_all=account.open_to_all,
            gateway=ServingGateway(host, running.pid, ours) if running and is_on else None,
        )
        return BotChannels(
            profile.name, status, **{name: one.is_on(profile) for name, one in SWITCHES.items()}
        )

    def show_all(self) -> list[BotChannels]:
        return [self._describe(profile) for profile in self._profiles()]

    async def turn_on_telegram(self, typed: str, pasted: str | None, users: list[str] | None) -> BotChannels:
        """What is not given stays as the profile has it."""
        profile = self._to_change(typed)
        before = Account.of(profile)
        token = telegram.read_token(pasted or before.token)
        users = telegram.read_users(before.users if users is None else users)
        id = token.partition(":")[0]
        if id in users:
            raise RetinueError("That user id is the bot's own. Give yours, which @userinfobot tells you.")
        username = await telegram.username(profile, token)
        # Checked after the wait, so that two requests at once cannot both pass.
        for other in self._profiles():
            if other.name != profile.name and Account.of(other).id == id:
                raise Conflict(
                    f"{other.name} already uses that Telegram bot. Make another with @BotFather, "
                    f"or free it with `retinue telegram off {other.name} --forget`."
                )
        profile = self._to_change(profile.name)
        if self.show(profile.name).telegram.state is TelegramState.FAILED:
            self._start_over(self._host(profile))
        gateway.enable_telegram(profile, token, users)
        return self._changed(profile, run=True, id=id, username=username)

    def _start_over(self, host: str) -> None:
        """Hermes gives up on some failures, so asking again must restart it though nothing has changed."""
        if process := self._processes.get(host):
            process.stamp = ""

    def turn_off_telegram(self, typed: str, *, forget: bool) -> BotChannels:
        profile = self._to_change(typed)
        if not Account.of(profile).token:
            return self.show(profile.name)
        gateway.disable_telegram(profile, forget=forget)
        return self._changed(profile, run=False)

    async def switch(self, typed: str, wanted: dict[str, bool]) -> BotChannels:
        profile = self._to_change(typed)
        if wanted.get("research") and "copy_keys" in profile.notes:  # A bot that was made here.
            main = self._home.main
            copy_research_rules(main, profile)
            if profile.notes["copy_keys"]:
                copy_keys(main, profile.fresh(), self._home.hermes)
        for name, on in wanted.items():
            if on:
                await SWITCHES[name].turn_on(profile)
            elif SWITCHES[name].is_on(profile):
                SWITCHES[name].turn_off(profile)
        return self._changed(profile)

    def _changed(self, before: Profile, **note: object) -> BotChannels:
        profile = self._home.profile(before.name)
        if gateway.startup_stamp(profile) != gateway.startup_stamp(before) and (
            note or Account.of(profile).enabled
        ):
            note["changed"] = time.time()
        if note:
            profile.describe(telegram=_note(profile) | note)
        self._check()
        self._poller.poke()
        return self._publish(profile.name)

    def _publish(self, name: str) -> BotChannels:
        shown = self._describe(self._home.profile(name))
        if shown != self._shown.get(name):
            with self._core.db.transaction():
                self._shown[name] = shown
                self._core.events.emit(CHANNELS_CHANGED, shown)
        return shown

    def _check(self) -> float:
        """Start, restart or end our gateways to match the profiles, and tell clients what has changed."""
        profiles = {profile.name: profile for profile in self._profiles()}
        if MAIN not in profiles:
            # A slip in editing its settings is no reason to take the bots off Telegram.
            return _SECONDS_BETWEEN_CHECKS
        served: dict[str, list[Profile]] = defaultdict(list)
        for profile in profiles.values():
            if Account.of(profile).enabled:
                served[self._host(profile)].append(profile)
        for host in served.keys() | self._processes.keys():
            if host in profiles or host not in self._roster.bots:
                self._reconcile(host, served[host])
        for name in self._shown.keys() - profiles.keys():
            del self._shown[name]
        for name in {profile.name for bots in served.values() for profile in bots} | self._shown.keys():
            self._publish(name)
        moving = (TelegramState.STARTING, TelegramState.STOPPING)
        is_moving = any(shown.telegram.state in moving for shown in self._shown.values())
        return _SECONDS_WHILE_STARTING if is_moving else _SECONDS_BETWEEN_CHECKS

    def _reconcile(self, host: str, bots: list[Profile]) -> None:
        process, now = self._processes.get(host), time.monotonic()
        wanted = any(_note(profile).get("run") for profile in bots)
        stamp = digest([(profile.name, gateway.startup_stamp(profile)) for profile in bots])
        running = Gateway.of(self._home.profile(host))
        if process and not process.life.done():
            if wanted and stamp == process.stamp:
                process.outdated_since = None
                return
            process.outdated_since = process.outdated_since or now
            answering = wanted and running and running.is_busy
            if not answering or now - process.outdated_since > _SECONDS_TO_FINISH_ANSWERS:
                process.leave()
        elif running or not wanted:
            self._processes.pop(host, None)
        elif not process or process.stamp != stamp or now >= process.retry_at:
            hidden = Secrets(value for profile in self._profiles() for value in profile.secrets.values)
            backoff = process.backoff if process and process.stamp == stamp else None
            self._processes[host] = process = GatewayProcess(
                self._home, self._marks, host, stamp, hidden, backoff
            )
            process.life.add_done_callback(lambda _: self._poller.poke())

    async def run(self) -> None:
        try:
            await self._poller.run()
        finally:
            for process in self._processes.values():
                process.leave()
            await asyncio.gather(*(process.life for process in self._processes.values()))
