"""Routines in the inbox: failed and missed runs, and commands that Hermes denied."""

from __future__ import annotations

from collections.abc import Callable

from ..hermes.backend import Prompt
from ..hermes.profiles import digest
from ..messaging.wording import quoted
from ..store.database import Row
from ..turns.core import Core
from ..turns.inbox import DISMISS, Action, Kind
from ..turns.states import OPEN
from ..turns.turn import RETINUE, Turn
from .times import MOST_COUNTED

_APPROVED = "routine_approval"


def _after_approval(turn: Turn) -> Prompt:
    """The approval itself is added to the prompt of any turn that has one."""
    data = turn.data
    earlier = quoted("\n".join(data["earlier"])) or "(none)"
    return Prompt(
        f"Your routine {data['routine']!r} was denied a command, because nobody was there to approve it. "
        f"Its task:\n{quoted(data['task'])}\nIts commands before that one:\n{earlier}\n"
        "Run the command in the folder that it was meant for, finish what depended on it, and report."
    )


class Items:
    def __init__(self, core: Core, retry: Callable[[str], object]) -> None:
        """`retry` is given a run's id."""
        self._core = core
        again = Action(lambda item, _: retry(item["data"]["run"]))
        core.inbox.kinds |= {
            "routine_failed": Kind("A routine of {bot} did not finish", {"retry": again, "dismiss": DISMISS}),
            "routine_missed": Kind("A routine of {bot} missed its time"),
            "routine_command": Kind(
                "A routine of {bot} was denied a command",
                {"approve": Action(self._approve, owner=True), "dismiss": DISMISS},
            ),
        }
        core.hooks.prompts[_APPROVED] = _after_approval

    def _approve(self, item: Row, _: Row) -> None:
        """The rest of the run is done, so this is a turn in the Bot Chat and not a second run."""
        bot, data = item["bot"], item["data"]
        facts = {"routine": data["name"], "task": data["task"], "earlier": data["earlier"]}
        key = f"{_APPROVED}/{item['id']}"
        self._core.queue.add(
            bot, bot, _APPROVED, RETINUE, "", key=key, data=facts | {"approved": data["command"]}
        )

    def close_all(self, bot: str, routine: str) -> None:
        self._core.inbox.close_where("bot = ? AND json_extract(data, '$.routine') = ?", bot, routine)

    def review(self, run: Row) -> None:
        """A routine has one item of each kind at most, so one that fails each minute sends one notice."""
        inbox, state, routine = self._core.inbox, run["state"], f"{run['bot']}/{run['routine']}"

        def add(kind: str, key: str, text: str, **data: object) -> None:
            data |= {"routine": run["routine"], "name": run["name"], "run": run["id"]}
            inbox.add(kind, f"{kind}/{key}", bot=run["bot"], chat=run["bot"], text=text, data=data)

        said = f"{run['name']}: {run['detail']}"
        if state in OPEN or run["data"].get("reviewed"):
            return
        if state in ("failed", "interrupted"):
            add("routine_failed", routine, said)
        elif state == "done":
            inbox.close(f"routine_failed/{routine}")
        elif run["reason"] == "down":
            count = f"{run['missed']:,}" + (" or more" if run["missed"] >= MOST_COUNTED else "")
            add("routine_missed", routine, f"{said} Times missed: {count}.")
        for denial in run["data"].get("denied", []):
            task = run["data"]["job"].get("prompt") or ""
            add(
                "routine_command",
                f"{routine}/{digest(denial['command'])}",
                denial["command"],
                task=task,
                **denial,
            )
        # Its delivery will change it again, which must not bring back what the person has dealt with.
        self._core.db.update("routine_runs", run["id"], {"data": run["data"] | {"reviewed": True}})
