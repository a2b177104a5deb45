"""Writes another machine's report into the turn queue, so that traces, limits and clients see one tree."""

from __future__ import annotations

import time

from ..turns.budgets import Spender
from ..turns.core import Core
from ..turns.limits import spender
from ..turns.requests import HOLDS
from ..turns.states import OPEN, STARTED
from ..turns.turn import REMOTE, Turn, clip
from .protocol import Report, Step
from .roster import author_here

# Reasons that would offer the person here an action which only the owner there can take.
_THEIRS = frozenset({"budget"})


def add_shadow(core: Core, machine: str, step: Step, cause: Turn | None) -> Turn:
    """The turn that stands for a step. Nothing runs it here."""
    bot, author = author_here(step.bot or "room", machine), author_here(step.author, machine)
    key = f"remote/{machine}/{cause.request if cause else ''}/{step.id}"
    chat = bot if bot.endswith(f"@{machine}") else f"{bot}@{machine}"
    return core.queue.add(bot, chat, REMOTE, author, clip(step.text), cause=cause, key=key, limited=False)


class Shadows:
    """For one visit. Its `root` is our own turn, or the shadow of a request that began over there."""

    def __init__(self, core: Core, machine: str, root: str) -> None:
        self._core, self._machine, self._root = core, machine, root
        self.turns: dict[str, Turn] = {}  # By their ids there.

    def apply(self, report: Report, spent_upto: int, *, short: bool) -> None:
        """`short`: steps wait for more turns, and there are none to lend."""
        core, first = self._core, report.turns[0]
        root = self.turns[first.id] = core.queue.get(self._root)
        for step in report.turns[1:]:
            if not step.outgoing and step.id not in self.turns:
                self.turns[step.id] = add_shadow(
                    core, self._machine, step, self.turns.get(step.parent or "", root)
                )
        for spent in report.spent:
            if spent.seq > spent_upto and root.kind != REMOTE:
                turn = self.turns.get(spent.turn, root)
                payer = spender(turn) if turn is root else Spender(turn.bot, turn.request, turn.id)
                core.budgets.record(payer, spent.tokens, spent.cost)
        for step in report.turns:
            if step.outgoing:
                self._pass_on(step, root)
            elif (turn := core.queue.get(self.turns[step.id].id)).state in OPEN:
                self._follow(turn, step, short)

    def _pass_on(self, step: Step, root: Turn) -> None:
        """The other machine chooses neither who gets this nor whom it is from."""
        if askers := root.data.get("askers"):
            self._core.queue.add(
                askers[-1],
                askers[-1],
                "reply",
                f"@{root.bot}",
                clip(step.text),
                cause=self.turns.get(step.parent or "", root),
                key=f"{root.id}/outgoing/{step.id}",
                data={"askers": askers[:-1]},
            )

    def _follow(self, turn: Turn, step: Step, short: bool) -> None:
        queue, ours = self._core.queue, turn.kind != REMOTE
        state, reason = step.state, "remote" if step.reason in _THEIRS else step.reason
        detail = step.detail and f"On {self._machine}: {step.detail}"
        short = short and (state, reason) == ("held", "share")
        if short and (hold := self._core.requests.hold(turn.request)):
            reason, detail = hold, HOLDS[hold]
        elif state == "held" and (ours or reason != "limit"):
            state = "queued"
        if state == "queued" and ours:
            reason, detail = "waking" if reason == "waking" else "accepted", detail and f"Accepted. {detail}"
        started = turn.started or (time.time() if state in (*STARTED, "done") else None)
        if state in OPEN:
            flags = {"away": False, "short": short}
            note = {name: flag for name, flag in flags.items() if turn.data.get(name, False) != flag}
            queue.update(turn.id, state=state, reason=reason, detail=detail, started=started, note=note)
        elif not ours:
            ending = {"reply": clip(step.reply), "started": started, "finished": time.time()}
            queue.update(turn.id, note=None, state=state, reason=reason, detail=detail, **ending)
        else:
            if state == "stopped" and not self._core.requests.is_stopped(turn.request) and turn.kind == "dm":
                state = "failed"  # Someone stopped it over there, which the bot that asked must hear.
            queue.update(turn.id, started=started, note={"answered": True} if step.answered else None)
            queue.finish(turn.id, state, reason, detail, clip(step.reply))

    def end(self, state: str, reason: str, detail: str) -> None:
        """No report will say how the visit's open turns ended."""
        queue = self._core.queue
        with self._core.db.transaction():
            turns = [queue.get(self._root)]
            for turn in turns:
                turns += queue.where("parent = ? AND kind = ?", turn.id, REMOTE)
                if turn.kind != REMOTE:
                    queue.finish(turn.id, state, reason, detail)
                elif turn.state in OPEN:
                    queue.update(turn.id, state=state, reason=reason, detail=detail, finished=time.time())
