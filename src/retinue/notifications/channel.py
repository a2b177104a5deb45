"""Notices in a messenger, through the account of any bot that has one there."""

from __future__ import annotations

from ..channels.messengers import Messengers
from ..errors import RetinueError
from ..hermes import admin
from ..hermes.accounts import profiles_on
from ..hermes.home import Home
from ..store.settings import Settings
from .notice import Notice

CHANNEL = "channel"


class ChannelSender:
    def __init__(self, home: Home, settings: Settings, messengers: Messengers) -> None:
        self._home, self._settings, self._messengers = home, settings, messengers

    def targets(self) -> list[str]:
        return [CHANNEL] if self._settings.now.notices else []

    async def send(self, target: str, notice: Notice) -> None:
        """It has only our words: Hermes may copy it into a session, where a bot's would be a prompt."""
        channel, site = self._settings.now.notices, self._settings.now.public_url
        if not channel:
            raise RetinueError("No channel is chosen. Set one with `retinue config notices telegram`.")
        where = notice.place and (f" {site.rstrip('/')}/{notice.place}" if site else " See the app.")
        accounts = profiles_on(self._home, channel) or [self._home.main]
        profile = next((one for one in accounts if one.name == notice.bot), accounts[0])
        # An item goes whole, with its buttons, where the owner has a direct chat with the bot.
        is_plain, prompts = ":" not in channel, self._messengers.prompts
        offered = [bool(id and is_plain and prompts.offer(id, profile.name, channel)) for id in notice.items]
        if offered and all(offered):
            return
        try:
            text = f"Retinue: {notice.title}.{where}"
            if await self._messengers.courier.send_notice(profile.name, channel, text):
                return
            await admin.call(profile.home, "management.send_message", target=channel, text=text, timeout=60)
        except RetinueError as error:
            cause = profile.secrets.hide(str(error))
            raise RetinueError(f"{cause} Check the channel with `hermes send --list`.") from None
