"""Each bot's Telegram account and plugin switches, and the gateways that serve them."""

from __future__ import annotations

import asyncio
import time
from collections import defaultdict
from contextlib import suppress

from ..bots.copying import copy_research_rules
from ..bots.keys import copy_keys
from ..bots.roster import Roster
from ..errors import Conflict, RetinueError
from ..hermes import admin, gateway, plugins
from ..hermes.gateway import Account, Gateway
from ..hermes.profiles import MAIN, Profile, digest
from ..hermes.secrets import Secrets
from ..store.database import Row
from ..turns.core import Core
from ..waiting import set_within
from . import telegram
from .keeper import Keeper
from .states import describe

SWITCHES = {"stickers": plugins.STICKERS, "research": plugins.RESEARCH}
_SECONDS_BETWEEN_LOOKS = 5
_SECONDS_WHILE_STARTING = 0.25
_SECONDS_TO_FINISH_ANSWERS = 30


def _note(profile: Profile) -> Row:
    """`run`: Retinue keeps a gateway running for the bot. `changed`: when its settings last changed here."""
    return dict(profile.notes.get("telegram") or {})


class Channels:
    """Event: `channels`, with what `show` returns."""

    def __init__(self, core: Core, roster: Roster) -> None:
        self._core, self._roster = core, roster
        self._keepers: dict[str, Keeper] = {}  # By the profile that hosts the gateway.
        self._shown: dict[str, Row] = {}
        self._poked = asyncio.Event()

    def _profiles(self) -> list[Profile]:
        """Those that can be read. The roster shows what is wrong with the others."""
        readable = []
        for name in list(self._roster.rows):
            with suppress(RetinueError, OSError):
                profile = self._core.profile(name)
                _ = profile.env, profile.config, profile.meta
                readable.append(profile)
        return readable

    def _to_change(self, typed: str) -> Profile:
        profile = self._core.profile(self._roster.find(typed))
        admin.refuse_newer(profile, self._core.hermes)
        return profile

    def _host(self, profile: Profile) -> str:
        if profile.name != MAIN and Gateway.of(profile):
            return profile.name
        return gateway.host_of(profile, self._core.profile(MAIN))

    def show(self, typed: str) -> Row:
        profile = self._core.profile(self._roster.find(typed))
        account, note = Account.of(profile), _note(profile)
        host = self._host(profile) if account.token or note else ""  # Most bots have never been in Telegram.
        running, keeper = Gateway.of(self._core.profile(host)) if host else None, self._keepers.get(host)
        state, detail = describe(profile.name, account, note, running, keeper)
        ours = bool(keeper and not keeper.life.done())
        shown = {
            "on": state != "off",
            "state": state,
            "detail": profile.secrets.hide(detail),
            "has_token": bool(account.token),
            "username": note.get("username") if note.get("id") == account.id else None,
            "users": account.users,
            "open_to_all": account.open_to_all,
            "gateway": {"profile": host, "pid": running.pid, "ours": ours}
            if running and state != "off"
            else None,
        }
        switches = {name: plugin.is_on(profile) for name, plugin in SWITCHES.items()}
        return {"bot": profile.name, "telegram": shown} | switches

    def show_all(self) -> list[Row]:
        return [self.show(profile.name) for profile in self._profiles()]

    async def turn_on_telegram(self, typed: str, pasted: str | None, users: list[str] | None) -> Row:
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
        if self.show(profile.name)["telegram"]["state"] == "failed":
            self._start_over(self._host(profile))
        gateway.enable_telegram(profile, token, users)
        return self._changed(profile, run=True, id=id, username=username)

    def _start_over(self, host: str) -> None:
        """Hermes gives up on some failures, so asking again must restart it though nothing has changed."""
        if keeper := self._keepers.get(host):
            keeper.stamp = ""

    def turn_off_telegram(self, typed: str, *, forget: bool) -> Row:
        profile = self._to_change(typed)
        if not Account.of(profile).token:
            return self.show(profile.name)
        gateway.disable_telegram(profile, forget=forget)
        return self._changed(profile, run=False)

    async def switch(self, typed: str, wanted: dict[str, bool]) -> Row:
        profile = self._to_change(typed)
        if wanted.get("research") and "copy_keys" in profile.notes:  # A bot that was made here.
            main = self._core.profile(MAIN)
            copy_research_rules(main, profile)
            if profile.notes["copy_keys"]:
                copy_keys(main, profile.fresh(), self._core.hermes)
        for name, on in wanted.items():
            if on:
                await SWITCHES[name].turn_on(profile)
            elif SWITCHES[name].is_on(profile):
                SWITCHES[name].turn_off(profile)
        return self._changed(profile)

    def _changed(self, before: Profile, **note: object) -> Row:
        profile = self._core.profile(before.name)
        if gateway.startup_stamp(profile) != gateway.startup_stamp(before) and (
            note or Account.of(profile).enabled
        ):
            note["changed"] = time.time()
        if note:
            profile.describe(telegram=_note(profile) | note)
        self._look()
        self._poked.set()
        return self._publish(profile.name)

    def _publish(self, name: str) -> Row:
        shown = self.show(name)
        if shown != self._shown.get(name):
            self._shown[name] = shown
            self._core.events.emit("channels", shown)
        return shown

    def _look(self) -> None:
        """Start, restart or end our gateways to match the profiles, and tell clients what has changed."""
        profiles = {profile.name: profile for profile in self._profiles()}
        if MAIN not in profiles:
            return  # A slip in editing its settings is no reason to take the bots off Telegram.
        served: dict[str, list[Profile]] = defaultdict(list)
        for profile in profiles.values():
            if Account.of(profile).enabled:
                served[self._host(profile)].append(profile)
        for host in served.keys() | self._keepers.keys():
            if host in profiles or host not in self._roster.rows:
                self._tend(host, served[host])
        self._shown = {name: shown for name, shown in self._shown.items() if name in profiles}
        for name in {profile.name for bots in served.values() for profile in bots} | self._shown.keys():
            self._publish(name)

    def _tend(self, host: str, bots: list[Profile]) -> None:
        keeper, now = self._keepers.get(host), time.monotonic()
        wanted = any(_note(profile).get("run") for profile in bots)
        stamp = digest([(profile.name, gateway.startup_stamp(profile)) for profile in bots])
        running = Gateway.of(self._core.profile(host))
        if keeper and not keeper.life.done():
            if wanted and stamp == keeper.stamp:
                keeper.outdated_since = None
                return
            keeper.outdated_since = keeper.outdated_since or now
            answering = wanted and running and running.is_busy
            if not answering or now - keeper.outdated_since > _SECONDS_TO_FINISH_ANSWERS:
                keeper.leave()
        elif running or not wanted:
            self._keepers.pop(host, None)
        elif not keeper or keeper.stamp != stamp or now >= keeper.retry_at:
            hidden = Secrets(value for profile in self._profiles() for value in profile.secrets.values)
            failures = keeper.failures if keeper and keeper.stamp == stamp else 0
            self._keepers[host] = Keeper(self._core, host, stamp, hidden, failures, self._poked.set)

    async def run(self) -> None:
        try:
            while True:
                self._poked.clear()
                self._look()
                moving = any(
                    shown["telegram"]["state"] in ("starting", "stopping") for shown in self._shown.values()
                )
                await set_within(self._poked, _SECONDS_WHILE_STARTING if moving else _SECONDS_BETWEEN_LOOKS)
        finally:
            for keeper in self._keepers.values():
                keeper.leave()
            await asyncio.gather(*(keeper.life for keeper in self._keepers.values()))
