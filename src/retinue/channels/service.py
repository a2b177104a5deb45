"""Each bot's accounts on messengers and its plugin switches, and the gateways that serve them."""

from __future__ import annotations

import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

from ..bots.copying import copy_research_rules
from ..bots.directory import Directory
from ..bots.keys import copy_keys
from ..bots.roster import Roster
from ..errors import NotFound, RetinueError
from ..hermes import gateway, plugins
from ..hermes.accounts import disable, is_set_up, platforms_of
from ..hermes.documents import Document, mapping
from ..hermes.gateway import Gateway
from ..hermes.home import Home
from ..hermes.profiles import MAIN, Profile
from ..store.events import EventType
from ..store.tables import Cache
from ..turns.core import Core
from ..waiting import Poller
from . import accounts
from .accounts import AccountChange, note_of
from .gateways import Gateways
from .platforms import WITH_FORMS, Platform, platform_named
from .states import AccountState, describe

SWITCHES = {"stickers": plugins.STICKERS, "research": plugins.RESEARCH}
_SECONDS_BETWEEN_CHECKS = 5
_SECONDS_WHILE_STARTING = 0.25


@dataclass(frozen=True)
class ServingGateway:
    profile: str
    pid: int
    ours: bool


@dataclass(frozen=True)
class AccountStatus:
    platform: str
    title: str
    on: bool
    state: AccountState
    detail: str  # What to do about the state.
    has_token: bool
    username: str | None
    users: list[str]
    open_to_all: bool
    owner: str | None  # The user whose direct messages go to the Bot Chat.
    approves: bool  # The owner can approve commands there.
    trusts_guests: bool
    gateway: ServingGateway | None


@dataclass(frozen=True)
class BotChannels:
    """A bot's accounts on messengers, without their tokens, and its switches for stickers and research."""

    bot: str
    telegram: AccountStatus
    discord: AccountStatus
    slack: AccountStatus
    others: list[AccountStatus]  # Those that were set up in Hermes.
    stickers: bool
    research: bool

    @property
    def accounts(self) -> list[AccountStatus]:
        return [self.telegram, self.discord, self.slack, *self.others]


CHANNELS_CHANGED = EventType[BotChannels]("channels")


def _platforms(profile: Profile) -> list[Platform]:
    """Those that the profile's settings name."""
    found = []
    for name in platforms_of(profile):
        with suppress(NotFound):
            found.append(platform_named(name))
    return found


def _enabled(profile: Profile) -> list[Platform]:
    return [platform for platform in _platforms(profile) if platform.account(profile).enabled]


class Channels:
    def __init__(
        self, core: Core, home: Home, roster: Roster, directory: Directory, gateways: Gateways
    ) -> None:
        self._core, self._home, self._roster, self._directory = core, home, roster, directory
        self._gateways = gateways
        self._shown: Cache[str, BotChannels] = Cache(core.db)
        self._poller = Poller(self._check)
        self._is_running = False
        gateways.listeners.append(self._poller.poke)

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

    def show(self, typed: str) -> BotChannels:
        return self._describe(self._home.profile(self._directory.resolve_local(typed)))

    def _status(self, profile: Profile, platform: Platform) -> AccountStatus:
        account, note = platform.account(profile), note_of(profile, platform)
        # Most bots have never been in a messenger.
        host = self._gateways.host_of(profile) if account.enabled or account.token or note else ""
        running = Gateway.of(self._home.profile(host)) if host else None
        process = self._gateways.processes.get(host)
        state, detail = describe(profile.name, platform, account, note, running, process)
        ours, is_on = bool(process and not process.life.done()), state is not AccountState.OFF
        owner = accounts.owner_of(profile, platform)
        if state is AccountState.CONNECTED and not detail and not owner:
            detail = "No user is marked as the owner, so nobody reaches the Bot Chat there."
        return AccountStatus(
            platform=platform.name,
            title=platform.title,
            on=is_on,
            state=state,
            detail=detail and profile.secrets.hide(detail),
            has_token=bool(account.token),
            username=note.get("username") if note.get("id") == accounts.bot_id(account.token) else None,
            users=account.users,
            open_to_all=account.open_to_all,
            owner=owner,
            approves=accounts.may_approve(profile, platform),
            trusts_guests=accounts.trusts_guests(profile, platform),
            gateway=ServingGateway(host, running.pid, ours) if running and is_on else None,
        )

    def _describe(self, profile: Profile) -> BotChannels:
        telegram, discord, slack = (self._status(profile, platform) for platform in WITH_FORMS.values())
        others = [self._status(profile, one) for one in _platforms(profile) if one.name not in WITH_FORMS]
        switches = {name: one.is_on(profile) for name, one in SWITCHES.items()}
        return BotChannels(profile.name, telegram, discord, slack, others, **switches)

    def show_all(self) -> list[BotChannels]:
        return [self._describe(profile) for profile in self._profiles()]

    async def turn_on(self, typed: str, platform: Platform, change: AccountChange) -> BotChannels:
        profile = self._to_change(typed)
        has_failed = self._status(profile, platform).state is AccountState.FAILED
        note = await accounts.turn_on(profile, platform, change, self._profiles)
        if has_failed:
            self._gateways.start_over(self._gateways.host_of(profile))
        return self._changed(profile, {platform.name: note})

    def turn_off(self, typed: str, platform: Platform, *, forget: bool) -> BotChannels:
        profile = self._to_change(typed)
        if not (platform.account(profile).token if platform.tokens else is_set_up(profile, platform.name)):
            return self.show(profile.name)
        disable(profile, platform.name, [token.variable for token in platform.tokens] if forget else [])
        return self._changed(profile, {platform.name: {"run": False}})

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
        return self._changed(profile, {})

    def _changed(self, before: Profile, notes: Document) -> BotChannels:
        """`notes` holds what to note about an account, by the name of its platform."""
        profile = self._home.profile(before.name)
        if gateway.startup_stamp(profile) != gateway.startup_stamp(before):
            names = [*notes, *(platform.name for platform in _enabled(profile))]
            notes = {name: notes.get(name, {}) | {"changed": time.time()} for name in names}
        if notes:
            profile.describe(**{name: mapping(profile.notes, name) | note for name, note in notes.items()})
        if self._is_running:  # A restored copy on standby starts no gateway.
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
            # A slip in editing its settings is no reason to take the bots off their messengers.
            return _SECONDS_BETWEEN_CHECKS
        served: dict[str, list[Profile]] = defaultdict(list)
        for profile in filter(_enabled, profiles.values()):
            served[self._gateways.host_of(profile)].append(profile)
        for host in served.keys() | self._gateways.processes.keys():
            if host in profiles or host not in self._roster.bots:
                wanted = any(note_of(bot, one).get("run") for bot in served[host] for one in _enabled(bot))
                self._gateways.reconcile(host, served[host], list(profiles.values()), wanted=wanted)
        for name in self._shown.keys() - profiles.keys():
            del self._shown[name]
        for name in {profile.name for bots in served.values() for profile in bots} | self._shown.keys():
            self._publish(name)
        states = {account.state for shown in self._shown.values() for account in shown.accounts}
        is_moving = states & {AccountState.STARTING, AccountState.STOPPING}
        return _SECONDS_WHILE_STARTING if is_moving else _SECONDS_BETWEEN_CHECKS

    async def run(self) -> None:
        self._is_running = True
        try:
            await self._poller.run()
        finally:
            await self._gateways.close()
