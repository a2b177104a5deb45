"""Each run as a turn in its bot's chat, so that it has a trace, shows as work and can be stopped."""

from __future__ import annotations

import time

from ..store.database import Row
from ..turns.core import Core
from ..turns.turn import RETINUE, ROUTINE


def show_as_turn(core: Core, run: Row) -> None:
    """The run stays the record, since a Hermes that fires a routine can run it with no server."""
    if run["missed"]:
        return
    id, bot = run["id"], run["bot"]
    if not core.queue.where("id = ?", id):
        text, data = f"Routine: {run['name']}", {"routine": run["routine"]}
        core.queue.add(bot, bot, ROUTINE, RETINUE, text, id=id, data=data, limited=False)
        core.queue.update(id, created=run["started"] or time.time())
    standing = {name: run[name] for name in ("state", "reason", "started", "finished")}
    core.queue.update(
        id, reply=run["result"], detail=run["detail"] and f"{run['name']}: {run['detail']}", **standing
    )
