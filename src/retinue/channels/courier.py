"""Routines' results and notices, sent through a gateway that Retinue runs, and the chats that they go to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

from ..errors import HermesError, RetinueError
from ..hermes.home import Home
from ..hermes.rpc import ConnectionClosed, RpcError
from ..identifiers import ChatId
from . import accounts
from .gateways import Gateways
from .outbox import Outbox, Outgoing
from .platforms import platform_named
from .requests import Address, MessengerRequests


class Courier:
    """Where it has no address, the caller leaves the sending to Hermes, which needs no gateway."""

    def __init__(self, home: Home, requests: MessengerRequests, outbox: Outbox, gateways: Gateways) -> None:
        self._home, self._requests, self._outbox, self._gateways = home, requests, outbox, gateways

    def address(self, account: str, name: str, chat: str = "", thread: str = "") -> Address | None:
        """A chat of an account that our gateway serves. With none given, the owner's direct chat."""
        try:
            platform, profile = platform_named(name), self._home.profile(account)
            if not platform.account(profile).enabled or not self._gateways.serves(profile):
                return None
            owner = accounts.owner_of(profile, platform)
        except RetinueError:  # It is no messenger, or the roster shows a profile that cannot be read.
            return None
        if chat:
            return Address(account, name, chat, "", thread)
        newest = self._requests.owners_newest(account, name)
        if newest and accounts.is_owner(profile, platform, newest.user):
            return Address(account, name, newest.chat, newest.user)
        return Address(account, name, owner, owner) if owner and platform.chat_is_user_id else None

    def take_result(
        self, bot: str, targets: Sequence[Sequence[str]], text: str, files: Sequence[str]
    ) -> bool:
        """Queue a result for all of its targets, each a platform, a chat and a thread, or else for none."""
        addresses = [address for target in targets if (address := self.address(bot, *target))]
        if len(addresses) < len(targets):
            return False
        for address in addresses:
            self._outbox.add(Outgoing(address, ChatId(bot), text))
            for file in files:
                self._outbox.add(Outgoing(address, ChatId(bot), file=file))
        return True

    async def send_notice(self, account: str, target: str, text: str) -> bool:
        """Send it now, and return whether that was ours to do. `target` is what `hermes send --to` takes."""
        name, _, place = target.partition(":")
        chat, _, thread = place.partition(":")
        if place and not chat.removeprefix("-").isalnum():  # Only Hermes can look up a chat's name.
            return False
        if not place:
            variables, home_chat = self._home.profile(account).env, f"{name.upper()}_HOME_CHANNEL"
            chat, thread = variables.get(home_chat, ""), variables.get(f"{home_chat}_THREAD_ID", "")
        if not (address := self.address(account, name, chat, thread)):
            return False
        if not (gateway := self._gateways.serving(account)):
            return False
        try:
            await gateway.call("send", address=asdict(address), text=text, file="", choices=None)
        except (ConnectionClosed, RpcError) as error:
            raise HermesError(str(error) or "The gateway is starting again.") from None
        return True
