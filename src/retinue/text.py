"""Small changes to text that many parts make. The CLI imports this, so it must stay light."""

from __future__ import annotations


def one_line(text: str) -> str:
    """The text with one space between its words, and none around them."""
    return " ".join(text.split())


def without_spaces(text: str) -> str:
    """For comparing a text with a copy, since Hermes and messengers do not keep white space exactly."""
    return "".join(text.split())


def shortened(text: str, length: int) -> str:
    """At most so many characters, with an ellipsis where some are left out."""
    return text if len(text) <= length else f"{text[: length - 1]}…"


def after_command(text: str) -> str:
    """What follows the first word, such as the topic in `/compact the budget`."""
    return "".join(text.split(maxsplit=1)[1:])
