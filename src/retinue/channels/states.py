"""Whether a bot answers in Telegram, as one word and as a line for the person."""

from __future__ import annotations

from enum import StrEnum

from ..hermes.documents import Document
from ..hermes.gateway import Account, Gateway
from .gateway_process import GatewayProcess


class TelegramState(StrEnum):
    OFF = "off"
    STARTING = "starting"
    CONNECTED = "connected"
    STOPPING = "stopping"
    RESTART_NEEDED = "restart_needed"
    FAILED = "failed"


_CONNECTING = TelegramState.STARTING, "Connecting to Telegram."


def describe(
    bot: str, account: Account, note: Document, running: Gateway | None, process: GatewayProcess | None
) -> tuple[TelegramState, str]:
    ours = process if process and not process.life.done() else None
    connection, error = running.telegram(bot) if running else ("", "")
    behind = running is not None and running.started < note.get("changed", 0)
    if running and behind and not ours and (account.enabled or connection == "connected"):
        return TelegramState.RESTART_NEEDED, (
            "The gateway that serves this bot was started outside Retinue, before the last change. "
            f"Run `hermes -p {running.host} gateway restart`."
        )
    if not account.enabled:
        if ours and ours.outdated_since and connection == "connected":
            return TelegramState.STOPPING, "Leaving Telegram."
        return TelegramState.OFF, ""
    if not running and not ours:
        if process and process.problem:
            return TelegramState.FAILED, f"The gateway ended, and will be started again. ({process.problem})"
        return _CONNECTING if note.get("run") else (TelegramState.OFF, "")
    if not running or not running.is_up or (ours and ours.outdated_since) or connection == "connecting":
        return _CONNECTING
    if connection == "connected":
        return (
            TelegramState.CONNECTED,
            "" if ours else "Served by a gateway that was started outside Retinue.",
        )
    cause = error or "it has not started Telegram for this bot"
    return (
        TelegramState.FAILED,
        f"The gateway is not connected. See `hermes -p {running.host} logs gateway`. ({cause})",
    )
