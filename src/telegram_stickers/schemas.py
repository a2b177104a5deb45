"""The tools as the model sees them. Tool search shows only the first 60 characters of a description."""

from __future__ import annotations

from typing import Any


def _tool(name: str, description: str, required: list[str], **parameters: dict[str, Any]) -> dict[str, Any]:
    return {
        "name": f"telegram_sticker_{name}",
        "description": description,
        "parameters": {"type": "object", "properties": parameters, "required": required},
    }


def _parameter(kind: str, description: str, **constraints: Any) -> dict[str, Any]:
    return {"type": kind, "description": description, **constraints}


SEND = _tool(
    "send",
    "Send one Telegram sticker to this chat. It goes as a reply, in the current topic. When nothing "
    "clearly fits, nothing is sent and the closest stickers are returned. Do not describe a sent sticker "
    "in words.",
    ["sticker"],
    sticker=_parameter(
        "string", 'A few English words and an emoji, like "facepalm 🤦", or an id from telegram_sticker_find.'
    ),
    reply=_parameter("boolean", "Reply to the message being answered.", default=True),
    chat_id=_parameter("string", "Another chat's id, if allow_other_chats is set. Omit it for this chat."),
    thread_id=_parameter("integer", "A topic's id. Omit it for the current topic."),
)
REACT = _tool(
    "react",
    "React to the user's Telegram message with one emoji. It is paced like a sticker.",
    ["emoji"],
    emoji=_parameter("string", "Like 👍 ❤ 🔥 🤣 🎉 😢. The nearest that Telegram allows is used."),
)
FIND = _tool(
    "find",
    "Find Telegram stickers, or list the packs. It sends nothing, and is not needed before sending.",
    [],
    query=_parameter("string", "Words for what the sticker shows or means."),
    emoji=_parameter("string", "An emoji to look for."),
    pack=_parameter("string", "Look only in this pack: its short name, or words of its title."),
    limit=_parameter("integer", "How many stickers to return.", minimum=1, maximum=50, default=10),
    refresh=_parameter("boolean", "Reload the packs from Telegram first.", default=False),
)
MUTE = _tool(
    "mute",
    "Switch stickers off in this chat when someone asks. No tool can undo it; only /stickers on does.",
    [],
)
SETTINGS = _tool(
    "settings",
    "Show or change sticker settings: pace, bans, packs, setup. Confirm a change only after this saved it. "
    "Anyone may set the pace of their own chat (a group's only to rarer); the rest is for the owner in a "
    "direct chat.",
    ["action"],
    action=_parameter(
        "string",
        "list: show packs and settings. pace: set how often. ban: stop using a sticker. unban: bring it "
        "back. forget_pack: remove a pack. forget_all: remove all packs; call it first without confirm, "
        "then ask the user. defaults: switch the default packs on or off. setup_start, setup_finish, "
        "setup_skip: the setup.",
        enum=[
            *("list", "setup_start", "pace", "setup_finish", "setup_skip"),
            *("ban", "unban", "forget_pack", "forget_all", "defaults"),
        ],
    ),
    where=_parameter(
        "string", "For pace: this chat, all direct chats, or all groups.", enum=["here", "direct", "groups"]
    ),
    every=_parameter(
        "string",
        "For pace: rarely, sometimes, often, less, more, a number of messages from 1 to 100, on_request, "
        "off, on, or same (groups like this chat).",
    ),
    sticker=_parameter(
        "string", 'For ban, unban and forget_pack: "last" (the default), "previous" or an id.'
    ),
    pack=_parameter(
        "string", "For forget_pack: a short name or words of the title. Omit it for this sticker's pack."
    ),
    confirm=_parameter("boolean", "For forget_all: true once the user has answered yes."),
    value=_parameter("string", "For defaults.", enum=["on", "off"]),
)

ALL = (SEND, REACT, FIND, MUTE, SETTINGS)
