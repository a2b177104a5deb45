"""Whether a bot answers in Telegram, as one word and as a line for the person."""

from __future__ import annotations

from ..hermes.gateway import Account, Gateway
from ..store.database import Row
from .keeper import Keeper

_CONNECTING = "starting", "Connecting to Telegram."


def describe(
    bot: str, account: Account, note: Row, running: Gateway | None, keeper: Keeper | None
) -> tuple[str, str]:
    """The word is off, starting, connected, stopping, restart_needed or failed."""
    ours = keeper if keeper and not keeper.life.done() else None
    connection, error = running.telegram(bot) if running else ("", "")
    behind = running is not None and running.started < note.get("changed", 0)
    if running and behind and not ours and (account.enabled or connection == "connected"):
        return "restart_needed", (
            "The gateway that serves this bot was started outside Retinue, before the last change. "
            f"Run `hermes -p {running.host} gateway restart`."
        )
    if not account.enabled:
        if ours and ours.outdated_since and connection == "connected":
            return "stopping", "Leaving Telegram."
        return "off", ""
    if not running and not ours:
        if keeper and keeper.problem:
            return "failed", f"The gateway ended, and will be started again. ({keeper.problem})"
        return _CONNECTING if note.get("run") else ("off", "")
    if not running or not running.is_up or (ours and ours.outdated_since) or connection == "connecting":
        return _CONNECTING
    if connection == "connected":
        return "connected", "" if ours else "Served by a gateway that was started outside Retinue."
    cause = error or "it has not started Telegram for this bot"
    return "failed", f"The gateway is not connected. See `hermes -p {running.host} logs gateway`. ({cause})"
