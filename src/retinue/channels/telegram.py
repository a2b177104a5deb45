"""A Telegram bot's users as people paste them, and the check of its token."""

from __future__ import annotations

import re

import httpx

from ..errors import HermesError, RetinueError
from ..hermes.accounts import setting
from ..hermes.profiles import Profile

_HOW_TO_FIND_AN_ID = "Send any message to @userinfobot in Telegram, and give the number that it answers with."


def read_users(typed: list[str]) -> list[str]:
    words = re.split(r"[\s,;]+", re.sub(r"(?i)\bid\b:?", " ", " ".join(typed)))
    users = [word for word in words if word]
    if not users:
        raise RetinueError(f"Say who may write to the bot, by Telegram user id. {_HOW_TO_FIND_AN_ID}")
    if not all(user.isdecimal() and 0 < len(user) < 20 and int(user) for user in users):
        raise RetinueError(
            f"A Telegram user id is a number, not a @name, phone or group. {_HOW_TO_FIND_AN_ID}"
        )
    # Read as a list, "123,456,789" would let three strangers in.
    if any(len(user) == 3 for user in users[1:]):
        raise RetinueError("Write each Telegram user id as one number, with no spaces or commas inside it.")
    return list(dict.fromkeys(str(int(user)) for user in users))


async def connect(profile: Profile, token: str, was_off: bool) -> str:
    """Ask Telegram whose token it is. What was sent to the bot while it was off will get no answer."""
    base = setting(profile, "telegram", "extra", "base_url") or "https://api.telegram.org/bot"
    try:
        async with httpx.AsyncClient(proxy=profile.env.get("TELEGRAM_PROXY"), timeout=15) as client:
            response = await client.post(f"{base}{token}/getMe")
            if was_off and response.is_success:
                await client.post(f"{base}{token}/deleteWebhook", json={"drop_pending_updates": True})
        if response.status_code in (401, 404):
            raise RetinueError(
                "Telegram does not know that token. Get the current one from @BotFather, with /token."
            )
        return str(response.raise_for_status().json()["result"]["username"])
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, KeyError):
        # The error's own text holds the URL, and so the token.
        raise HermesError(
            "Cannot reach Telegram to check the token. Check the network and any proxy, then try again."
        ) from None
