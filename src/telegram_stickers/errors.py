"""Every error that the plugin expects. Its text is shown to a person or the agent, and names the remedy."""

from __future__ import annotations

from typing import Any


class StickerError(Exception):
    def __init__(self, message: str, **details: Any) -> None:
        super().__init__(message)
        self.details = details


class TelegramError(StickerError):
    """A Bot API call failed. Unless it is an `UnknownOutcome`, it had no effect."""


class Unreachable(TelegramError):
    """No connection was made, so the request was not sent."""


class UnknownOutcome(TelegramError):
    """Telegram may have acted on the request, so it must not be repeated."""


class BadRequest(TelegramError):
    """Telegram refused the request, and would refuse it again."""


class TopicNotFound(BadRequest):
    """Telegram knows no topic with that id in the chat."""


class BadToken(TelegramError):
    """The bot's token is missing, malformed or revoked."""


class RetryAfter(TelegramError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"Telegram asks this bot to wait {seconds:.0f} s.")
        self.seconds = seconds


class ChatMigrated(TelegramError):
    def __init__(self, new_id: str) -> None:
        super().__init__(f"This group was upgraded, and its id is now {new_id}.")
        self.new_id = new_id
