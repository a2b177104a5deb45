"""Letting a sticker be the whole reply. Current Hermes posts a notice for silence that it did not expect."""

from __future__ import annotations

from .gateway import Dispatch, running_turn, session_value


def is_possible(current: Dispatch, message_id: int | None) -> bool:
    if current.turns == 1 or not hasattr(current.event, "reply_expected"):
        return True
    # A message that is merged into the queued one expects a reply again.
    queued = current.silent_follow_up
    return bool(queued and queued.reply_expected is False and str(queued.message_id) == str(message_id))


def allow(current: Dispatch) -> None:
    running = running_turn()
    # The running turn holds copies, which decide when the event was rewritten or a follow-up is queued.
    for holder in (current.event, getattr(running, "event", None), getattr(running, "ctx", None)):
        if hasattr(holder, "reply_expected"):
            holder.reply_expected = False  # type: ignore[union-attr]


def allow_silent_follow_up(current: Dispatch) -> None:
    """Let the queued message be answered without words.

    Call it as a turn ends: Hermes reads what a queued message expects before that one's turn begins.
    """
    adapter = getattr(current.runner, "_delivery_adapter_for", lambda source: None)(current.event.source)
    queued = getattr(adapter, "_pending_messages", {}).get(session_value("KEY"))
    current.silent_follow_up = None
    if queued and getattr(queued, "reply_expected", True) is None and not queued.internal:
        queued.reply_expected = False
        current.silent_follow_up = queued


def without_sticker(current: Dispatch, reply: str) -> str:
    """Restore Hermes' notice for a follow-up that was allowed to be silent but sent nothing."""
    if not current.silent_follow_up:
        return reply
    from agent.i18n import t
    from gateway.response_filters import is_intentional_silence_response

    return str(t("gateway.errors.unexpected_silence")) if is_intentional_silence_response(reply) else reply
