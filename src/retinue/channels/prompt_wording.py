"""How an inbox item reads in a messenger. A command is approved only where all of it is shown as it is."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from ..inbox.service import ItemView
from ..text import shortened
from ..turns.asks import Question
from .outbox import Choices
from .platforms import Platform

_LONGEST_LABEL, _LONGEST_QUESTION, _LONGEST_REMARK, _MOST_CHOICES = 40, 1500, 200, 10
# Hermes' adapters take pairs of these for formatting, and would leave them out.
_LOOKALIKES = {"*": "\uff0a", "_": "\uff3f", "`": "\uff40", "~": "\uff5e", "|": "\uff5c", "#": "\uff03"}


def _visible(text: str, platform: Platform) -> str:
    """The text with each character that would be hidden, or would hide others, made visible."""
    text = "".join(char if char.isprintable() or char in "\n\t" else ascii(char)[1:-1] for char in text)
    if platform.shows_text_verbatim:
        return text
    for mark, lookalike in _LOOKALIKES.items():
        text = text.replace(mark, lookalike) if text.count(mark) > 1 else text
    return text.replace("](", "\uff3d(").replace("<", "\uff1c")


def ask_action(
    item: ItemView, code: str, platform: Platform, refused: Collection[str], *, guest: bool
) -> tuple[str, Choices]:
    """`refused` are the actions that this account must not take."""
    shown, remarks = _visible(item.text, platform), [item.data.get("description", "")]
    actions = [action for action in item.actions if action not in refused]
    if refused:
        remarks.append(f"To allow it, use the app, because {platform.title} does not prove who is writing.")
    elif "approve" in actions and len(shown.encode("utf-16")) // 2 > platform.longest_command:
        actions.remove("approve")
        remarks.append("The command is too long to show here. To approve it, use the app.")
    shown = shortened(
        shown, platform.longest_command if "approve" in actions else platform.longest_command // 2
    )
    title = f"{item.title}{' for a guest' if guest else ''}:"
    remark = " ".join(shortened(_visible(one, platform), _LONGEST_REMARK) for one in remarks if one)
    hint = "Reply " + " or ".join(f'"{action} {code}"' for action in actions) + "."
    choices = Choices(item.id, code, [action.capitalize() for action in actions], hint)
    if platform.has_approval_buttons and actions == ["approve", "deny"]:
        choices = replace(choices, command=shown, hint=f"{title} {remark} {hint}")
    return "\n\n".join(filter(None, [title, shown, remark])), choices


def ask_question(title: str, question: Question, choices: Choices) -> tuple[str, Choices]:
    text = shortened(f"{title}:\n\n{question.question}" if title else question.question, _LONGEST_QUESTION)
    labels = [shortened(choice, _LONGEST_REMARK) for choice in question.choices[:_MOST_CHOICES]]
    listed = "".join(f"{number}. {label}\n" for number, label in enumerate(labels, 1))
    hint = f"{listed}Reply with a number, or in your own words." if labels else ""
    if any(not 0 < len(label.strip()) <= _LONGEST_LABEL for label in labels):
        text, hint = f"{text}\n\n{listed}".strip(), hint.removeprefix(listed)
        labels = [shortened(f"{number}. {label}", _LONGEST_LABEL) for number, label in enumerate(labels, 1)]
    return text, replace(choices, labels=labels, hint=hint, question=question.id)
