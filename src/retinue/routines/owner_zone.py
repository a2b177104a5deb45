"""Keeps the bots in the owner's time zone. Hermes reads its clock and its schedules in a profile's zone."""

from __future__ import annotations

import logging
from zoneinfo import ZoneInfo

from ..bots.roster import BOT_CHANGED, Bot, Roster
from ..errors import RetinueError
from ..hermes import cron
from ..hermes.backend import Prompt
from ..hermes.home import Home
from ..hermes.profiles import Profile
from ..store.settings import SETTINGS_CHANGED
from ..turns.core import Core
from ..turns.payloads import Message
from ..turns.turn import Turn
from ..zones import agree, zone_name

log = logging.getLogger(__name__)


def has_times_of_day(profile: Profile, but: str | None = None) -> bool:
    """Whether a change of its zone would move one of its jobs, be that a routine or not."""
    return any(job.schedule.get("kind") == "cron" and job.id != but for job in cron.read_jobs(profile.home))


class OwnerZone:
    """A bot that has a zone of its own, or jobs that would move, keeps its zone until the owner moves it."""

    def __init__(self, core: Core, home: Home, roster: Roster) -> None:
        self._core, self._home, self._roster = core, home, roster
        self._zone = core.settings.zone()
        self._former: ZoneInfo | None = None
        self._seen: set[str] = set()
        core.events.after([SETTINGS_CHANGED], self._on_settings)
        core.events.on(BOT_CHANGED, self._on_bot)
        core.prompts.add_filter(self._name_zones)

    def _on_settings(self) -> None:
        if (zone := self._core.settings.zone()) != self._zone:
            self._zone, self._former = zone, self._zone or self._former
            for name in list(self._roster.bots):
                self._follow(name, self._former)

    def _on_bot(self, bot: Bot) -> None:
        if bot.id not in self._seen:
            self._seen.add(bot.id)
            self._follow(bot.name, None)

    def _follow(self, name: str, before: ZoneInfo | None) -> None:
        if not self._zone:
            return
        try:
            zone = cron.zone_of(profile := self._home.profile(name))
            follows = zone == before if zone else not agree(None, self._zone)
            if follows and not has_times_of_day(profile):
                cron.set_zone(profile, self._zone)
        except (RetinueError, OSError) as error:
            log.warning("%s cannot be given the owner's time zone: %s", name, error)

    def _name_zones(self, turn: Turn, prompt: Prompt) -> None:
        if not (self._zone and isinstance(turn.payload, Message)):
            return
        if not agree(zone := cron.zone_of(self._home.profile(turn.bot)), self._zone):
            prompt.text += (
                f"\n\n[The person's time zone is {self._zone}. "
                f"Your clock and schedules go by {zone_name(zone)}, so convert any times.]"
            )
