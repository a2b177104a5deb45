"""The safeguards that rest on Hermes' internals, and what a conformance check found of them."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from enum import StrEnum

_REMEDY = "Update Retinue, or go back to the Hermes that you had before."


class Safeguard(StrEnum):
    SPENDING = "spending"  # Each model call is counted.
    BUDGET = "budget"  # A model call that is not admitted is not made.
    APPROVALS = "approvals"  # A dangerous command waits for the owner, and follows the answer.
    REFERENCES = "references"  # `@file:` stays text unless the owner wrote it.
    MESSAGES = "messages"  # `message_agent` is Retinue's, and so goes through the queue.
    QUESTIONS = "questions"  # A bot's question reaches the owner, and the answer the bot.
    ROUTINES = "routines"  # A routine's run is gated and counted, and its result is kept.


@dataclass(frozen=True)
class Verdict:
    """What a check found on one installed Hermes."""

    hermes: str  # Its version, or empty if it did not start.
    failures: dict[Safeguard, str] = field(default_factory=dict)  # What was seen in place of each.
    missing: list[str] = field(default_factory=list)  # Targets of patches on which no safeguard rests.

    def problem(self, among: Collection[Safeguard] = tuple(Safeguard)) -> str:
        """Which of the safeguards fail on which Hermes, or nothing if they all hold."""
        by_cause: dict[str, list[str]] = {}
        for safeguard, cause in self.failures.items():
            if safeguard in among:
                by_cause.setdefault(cause, []).append(safeguard)
        if not by_cause:
            return ""
        failed = "; ".join(f"{', '.join(names)} ({cause})" for cause, names in by_cause.items())
        hermes = f"Hermes {self.hermes}" if self.hermes else "this Hermes"
        return f"Safeguards that fail on {hermes}: {failed}. Work that needs them does not run. {_REMEDY}"
