"""Whether a bot answers in a messenger, as one word and as a line for the person."""

from __future__ import annotations

from enum import StrEnum

from ..hermes.accounts import Account
from ..hermes.documents import Document
from ..hermes.gateway import Gateway
from .gateway_process import GatewayProcess
from .platforms import Platform


class AccountState(StrEnum):
    OFF = "off"
    STARTING = "starting"
    CONNECTED = "connected"
    STOPPING = "stopping"
    RESTART_NEEDED = "restart_needed"
    FAILED = "failed"


def describe(
    bot: str,
    platform: Platform,
    account: Account,
    note: Document,
    running: Gateway | None,
    process: GatewayProcess | None,
) -> tuple[AccountState, str]:
    ours = process if process and not process.life.done() else None
    connection, error = running.connection(bot, platform.name) if running else ("", "")
    connecting = AccountState.STARTING, f"Connecting to {platform.title}."
    behind = running is not None and running.started < note.get("changed", 0)
    if running and behind and not ours and (account.enabled or connection == "connected"):
        return AccountState.RESTART_NEEDED, (
            "The gateway that serves this bot was started outside Retinue, before the last change. "
            f"Run `hermes -p {running.host} gateway restart`."
        )
    if not account.enabled:
        if ours and ours.outdated_since and connection == "connected":
            return AccountState.STOPPING, f"Leaving {platform.title}."
        return AccountState.OFF, ""
    if not running and not ours:
        if process and process.problem:
            return AccountState.FAILED, f"The gateway ended, and will be started again. ({process.problem})"
        return connecting if note.get("run") else (AccountState.OFF, "")
    if not running or not running.is_up or (ours and ours.outdated_since) or connection == "connecting":
        return connecting
    if ours and (problem := ours.health.get((bot, platform.name))):
        return AccountState.FAILED, problem
    if connection == "connected":
        return AccountState.CONNECTED, "" if ours else (
            "A gateway that was started outside Retinue answers, in a separate session with no teammates and "
            f"no budget. To move this to the Bot Chat, run `hermes -p {running.host} gateway stop`."
        )
    cause = error or f"it has not started {platform.title} for this bot"
    return (
        AccountState.FAILED,
        f"The gateway is not connected. See `hermes -p {running.host} logs gateway`. ({cause})",
    )
