"""Routines in the inbox: failed and missed runs, and commands that Hermes denied."""

from __future__ import annotations

from collections.abc import Callable

from ..hermes.backend import Prompt
from ..hermes.cron import Job
from ..hermes.profiles import digest
from ..identifiers import RETINUE, ChatId
from ..inbox.service import DISMISS, Action, Inbox, Item, ItemData, ItemKind
from ..messaging.wording import quoted
from ..turns.core import Core
from ..turns.payloads import RoutineApproval, RoutineReply, RoutineRun
from ..turns.queue import TURN_FINISHED
from ..turns.states import Reason, State
from ..turns.turn import Origin, Progress, Source, Trust, Turn
from .runs import RUN_CHANGED, MissedReason, Run, Runs, RunView
from .times import MOST_COUNTED


def _prompt(turn: Turn, approval: RoutineApproval) -> Prompt:
    """The approval itself is added to the prompt of any turn that has one."""
    earlier = quoted("\n".join(approval.earlier)) or "(none)"
    command = "" if turn.progress.approved_command else f"The command:\n{quoted(approval.command)}\n"
    return Prompt(
        f"Your routine {approval.routine!r} was denied a command, because nobody was there to approve it. "
        f"Its task:\n{quoted(approval.task)}\nIts commands before that one:\n{earlier}\n{command}"
        "Run the command in the folder that it was meant for, finish what depended on it, and report."
    )


class RoutineItems:
    """A routine has one item of each kind at most, so one that fails each minute sends one notice."""

    def __init__(
        self, core: Core, inbox: Inbox, runs: Runs, run_now: Callable[[str, Job, str], object]
    ) -> None:
        self._core, self._inbox, self._runs, self._run_now = core, inbox, runs, run_now
        title = "A routine of {bot} "
        inbox.register(
            ItemKind.ROUTINE_FAILED, title + "did not finish", retry=Action(self._retry), dismiss=DISMISS
        )
        inbox.register(ItemKind.ROUTINE_MISSED, title + "missed its time", dismiss=DISMISS)
        approve = Action(self._approve, needs_owner=True)
        inbox.register(
            ItemKind.ROUTINE_COMMAND, title + "was denied a command", approve=approve, dismiss=DISMISS
        )
        core.prompts.register(RoutineApproval, _prompt)
        core.events.on(TURN_FINISHED, self._on_finished)
        core.events.on(RUN_CHANGED, self._on_run)

    def _retry(self, item: Item, _: object) -> None:
        run = self._runs.get(item.data["run"])
        self._run_now(run.bot, Job(run.job), self._runs.event(run.id))

    def _approve(self, item: Item, _: object) -> None:
        """The rest of the run is done, so this is a turn in the Bot Chat and not a second run."""
        data = item.data
        turns = self._core.turns.of_request(data["run"])
        is_trusted = turns and not any(turn.origin.is_supervised for turn in turns)
        self._core.queue.add(
            item.bot,
            item.bot,
            RoutineApproval(data["name"], data["task"], data["command"], tuple(data["earlier"])),
            Origin(Source.ROUTINE, Trust.TEAM if is_trusted else Trust.NONE),
            RETINUE,
            key=f"routine_approval/{item.id}",
            progress=Progress(approved_command=data["command"]),
        )

    def _add(self, kind: ItemKind, run: Run | RunView, text: str, more: ItemData, *key: str) -> None:
        data: ItemData = {**more, "routine": run.routine, "name": run.name, "run": run.id}
        whole_key = "/".join([kind, run.bot, run.routine, *key])
        self._inbox.add(
            Item(kind=kind, key=whole_key, bot=run.bot, chat=ChatId(run.bot), text=text, data=data)
        )

    def _on_run(self, run: RunView) -> None:
        if run.missed and run.reason == MissedReason.DOWN:
            count = f"{run.missed:,}" + (" or more" if run.missed >= MOST_COUNTED else "")
            self._add(ItemKind.ROUTINE_MISSED, run, f"{run.name}: {run.detail} Times missed: {count}.", {})

    def _on_finished(self, turn: Turn) -> None:
        if not isinstance(turn.payload, RoutineRun | RoutineReply) or turn.reason is Reason.DELETED:
            return
        run = self._runs.get(turn.request)
        if turn.state in (State.FAILED, State.INTERRUPTED):
            # No later run makes up for an event that failed, so its item is its own.
            own = [run.id] if self._runs.event(run.id) else []
            self._add(ItemKind.ROUTINE_FAILED, run, f"{run.name}: {turn.detail}", {}, *own)
        elif turn.state is State.DONE:
            self._inbox.close(f"{ItemKind.ROUTINE_FAILED}/{run.bot}/{run.routine}")
        for denial in run.denied:
            more = ItemData(task=Job(run.job).prompt, command=denial.command, earlier=denial.earlier)
            self._add(ItemKind.ROUTINE_COMMAND, run, denial.command, more, digest(denial.command))
