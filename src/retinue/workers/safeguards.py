"""Keeps work from running on a Hermes on which a safeguard that it needs fails."""

from __future__ import annotations

import asyncio
import logging
import os
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ..errors import RetinueError
from ..hermes import conformance, installation
from ..hermes.backend import Prompt
from ..hermes.profiles import Profile
from ..hermes.safeguards import Safeguard, Verdict
from ..paths import data_dir, write_private
from ..store.events import EventType, Problem
from ..turns.budgets import Budgets
from ..turns.payloads import Compact
from ..turns.turn import Trust, Turn

log = logging.getLogger(__name__)
FOLDER = "RETINUE_CHECKS"  # Lets several homes share what is remembered.
_SECONDS_BEFORE_NEW_CHECK = 60
_VERDICT = TypeAdapter(Verdict)


SAFEGUARDS = EventType[Problem]("safeguards")


class SafeguardFailed(RetinueError):
    """The work needs a safeguard that fails on the installed Hermes."""


def needed_by(turn: Turn, prompt: Prompt, budgets: Budgets) -> set[Safeguard]:
    """The owner watches a message of their own, and so can do without what stands in for them."""
    needs = {
        Safeguard.SPENDING: budgets.limits(turn),
        Safeguard.BUDGET: budgets.limits(turn),
        Safeguard.APPROVALS: True,
        Safeguard.REFERENCES: bool(prompt.skill or not prompt.trusted)
        and not isinstance(turn.payload, Compact),
        Safeguard.MESSAGES: bool(prompt.tools),
        Safeguard.QUESTIONS: turn.origin.trust is not Trust.OWNER,
    }
    return {safeguard for safeguard, needed in needs.items() if needed}


NEEDED_BY_ROUTINES = frozenset({Safeguard.ROUTINES, Safeguard.BUDGET, Safeguard.SPENDING})


async def verdict_for(root: Path, fingerprint: str) -> Verdict:
    """Only a pass is remembered, since a failure may be that of a full disk or a starved machine."""
    file = Path(os.environ.get(FOLDER) or data_dir(root) / "checks", f"{fingerprint}.json")
    with suppress(OSError, ValidationError):
        return _VERDICT.validate_json(file.read_bytes())
    verdict = await conformance.check(root)
    if not verdict.failures:
        with suppress(OSError):
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_private(file, _VERDICT.dump_json(verdict).decode())
    return verdict


class Safeguards:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.verdict: Verdict | None = None  # None while Hermes is being checked for the first time.
        self._fingerprint, self._checked = "", 0.0
        self._checking: asyncio.Task[None] | None = None
        self._unadmitted: dict[str, Profile] = {}  # By bot: its profile as it was when it passed no gate.
        self._listeners: list[Callable[[str], object]] = []

    def on_change(self, listener: Callable[[str], object]) -> None:
        """Call `listener` with the new `problem`."""
        self._listeners.append(listener)

    def _changed(self) -> None:
        for listener in self._listeners:
            listener(self.problem)

    @property
    def problem(self) -> str:
        bots = [name for name, profile in self._unadmitted.items() if profile.home.exists()]
        problems = [self.verdict.problem()] if self.verdict else []
        return " ".join(filter(None, [*problems, *map(self._problem_of, bots)]))

    def _problem_of(self, bot: str) -> str:
        hermes = self.verdict.hermes if self.verdict else ""
        return (
            f"The budget safeguard fails for {bot} on Hermes {hermes}: it called its model without "
            "asking Retinue, so its work under a budget does not run. Switch off the plugin or "
            "provider that causes this, or update Retinue."
        )

    def refresh(self) -> None:
        """Check the installed Hermes if it has changed. Call this whenever a process loads it anew."""
        if not self._checking or self._checking.done():
            self._checking = asyncio.create_task(self._check())

    @property
    def _is_worth_repeating(self) -> bool:
        failed = bool(self.verdict and self.verdict.failures)
        return failed and time.monotonic() - self._checked > _SECONDS_BEFORE_NEW_CHECK

    async def _check(self) -> None:
        try:
            fingerprint = await asyncio.to_thread(installation.fingerprint)
            if fingerprint == self._fingerprint and not self._is_worth_repeating:
                return
            verdict = await verdict_for(self._root, fingerprint)
        except Exception:  # Work waits for an outcome, and none but a pass may let it run.
            log.exception("The conformance check failed")
            cause = "the check ended with an error, which the log has"
            fingerprint, verdict = "", Verdict("", dict.fromkeys(Safeguard, cause))
        if fingerprint != self._fingerprint:
            self._unadmitted.clear()
        self.verdict, self._fingerprint, self._checked = verdict, fingerprint, time.monotonic()
        self._changed()

    async def checked(self) -> None:
        """Wait for a check that is under way."""
        if not self.verdict or self.verdict.failures:  # Hermes may have been mended meanwhile.
            self.refresh()
        assert self._checking
        await asyncio.shield(self._checking)

    def require(self, needed: Collection[Safeguard], profile: Profile) -> None:
        """Raise unless all these hold for the bot. Call `checked` first."""
        assert self.verdict
        if problem := self.verdict.problem(needed):
            raise SafeguardFailed(problem)
        if (was := self._unadmitted.get(profile.name)) and was.stamp != profile.stamp:
            del self._unadmitted[profile.name]
            self._changed()
        elif was and Safeguard.BUDGET in needed:
            raise SafeguardFailed(self._problem_of(profile.name))

    def note_unadmitted(self, profile: Profile) -> str:
        """A bot has spent with no admission, which holds against it until it is edited. Returns why."""
        if self.verdict and (problem := self.verdict.problem([Safeguard.BUDGET])):
            return problem  # It is no fault of this bot's.
        self._unadmitted[profile.name] = profile
        self._changed()
        return self._problem_of(profile.name)

    async def close(self) -> None:
        if self._checking:
            self._checking.cancel()
            await asyncio.wait([self._checking])
