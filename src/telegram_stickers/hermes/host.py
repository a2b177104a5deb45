"""Settings, secrets and the vision model of the active Hermes profile."""

from __future__ import annotations

import asyncio
import base64
import logging
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial, reduce
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from agent import secret_scope
from hermes_cli.config import load_config_readonly

from ..botapi import TELEGRAM, BotApi, is_local, server_address
from ..errors import StickerError
from ..settings import PLUGIN, YES, Settings, items, read_entry

logger = logging.getLogger(__name__)

_VISION_TIMEOUT = 90
_DISCOVERY_TIMEOUT = 5


def secret(name: str) -> str:
    """Read one of the profile's secrets.

    A read that Hermes refuses, for want of a profile, counts as no value.
    """
    try:
        return str(secret_scope.get_secret(name) or "").strip()
    except secret_scope.UnscopedSecretError:
        return ""


def section(config: Any, *path: str) -> dict[str, Any]:
    found = reduce(lambda part, key: part.get(key) if isinstance(part, dict) else None, path, config)
    return found if isinstance(found, dict) else {}


def _telegram_options(config: dict[str, Any]) -> dict[str, Any]:
    """Return the Telegram adapter's options, merged from each place where Hermes reads them."""
    options: dict[str, Any] = {}
    for path in (("gateway", "platforms", "telegram"), ("platforms", "telegram"), ("telegram",)):
        options |= section(config, *path) | section(config, *path, "extra")
    return options


def _paired_users() -> list[str]:
    from gateway import pairing
    from hermes_constants import get_hermes_home

    # 0.19.0 fixes the folder at import, so there it is right only for the profile that started the process.
    fixed = getattr(pairing, "PAIRING_DIR", None)
    if fixed and get_hermes_home() not in fixed.parents[:2]:
        return []
    return [str(user["user_id"]) for user in pairing.PairingStore().list_approved("telegram")]


def _fallback_ips(configured: Sequence[str]) -> list[str]:
    """Return the addresses that Hermes' adapter would use: those configured, or else those it discovers."""
    from plugins.platforms.telegram import telegram_network as network

    if os.environ.get("HERMES_TELEGRAM_DISABLE_FALLBACK_IPS", "").strip().lower() in YES:
        return []
    if addresses := network.parse_fallback_ip_env(",".join(configured)):
        return list(addresses)
    # Discovery also asks the system's resolver, which can hang for minutes on a blocked network.
    pool = ThreadPoolExecutor(1, "stickers-discovery")
    discovery = pool.submit(asyncio.run, network.discover_fallback_ips())
    pool.shutdown(wait=False)
    try:
        return list(discovery.result(_DISCOVERY_TIMEOUT))
    except TimeoutError:
        return list(getattr(network, "SEED_FALLBACK_IPS", None) or network._SEED_FALLBACK_IPS)


class HermesHost:
    def __init__(self) -> None:
        self._config: object = None
        self._settings = Settings()
        self._telegram: dict[str, Any] = {}
        self._api: tuple[str, BotApi] | None = None

    def _reload(self) -> None:
        # Hermes returns the same object until the file changes.
        config = load_config_readonly()
        if config is not self._config:
            self._settings = read_entry(section(config, "plugins", "entries", PLUGIN))
            for problem in self._settings.problems:
                logger.warning("%s", problem)
            self._telegram = _telegram_options(config)
            self._config, self._api = config, None

    def settings(self) -> Settings:
        self._reload()
        return self._settings

    def api(self) -> BotApi:
        settings, token, cached = self.settings(), secret("TELEGRAM_BOT_TOKEN"), self._api
        if not cached or cached[0] != token:
            server = server_address(settings.api_base, str(self._telegram.get("base_url") or ""))
            proxy = self._proxy(server)
            configured = items(secret("TELEGRAM_FALLBACK_IPS") or self._telegram.get("fallback_ips"))
            fallback_ips = partial(_fallback_ips, configured) if server == TELEGRAM and not proxy else list
            cached = self._api = token, BotApi(token, server, proxy, fallback_ips)
        return cached[1]

    def _proxy(self, server: str) -> str | None:
        if is_local(server) or proxy_bypass(urlsplit(server).netloc):
            return None
        system = getproxies()
        proxy = (
            secret("TELEGRAM_PROXY")
            or self._telegram.get("proxy_url")
            or system.get("https")
            or system.get("all")
        )
        return str(proxy).replace("socks://", "socks5://") if proxy else None

    def uses_status_reactions(self) -> bool:
        """Tell whether Hermes shows a turn's progress with the one reaction that a bot has on a message."""
        self._reload()
        setting = secret("TELEGRAM_REACTIONS") or self._telegram.get("reactions") or "false"
        return str(setting).lower() not in ("false", "0", "no")

    def likely_owners(self) -> list[str]:
        """Return Hermes' admins, else the home chat's user, else its only user.

        Hermes itself has no owner.
        """
        self._reload()
        if admins := items(self._telegram.get("allow_admin_from")):
            return admins
        home = secret("TELEGRAM_HOME_CHANNEL") or str(
            section(self._telegram, "home_channel").get("chat_id", "")
        )
        if home.isdecimal():
            return [home]
        listed = [secret("TELEGRAM_ALLOWED_USERS"), self._telegram.get("allow_from")]
        users = {*items(listed), *items(secret("GATEWAY_ALLOWED_USERS")), *_paired_users()}
        return [user for user in users if user.isdecimal()] if len(users) == 1 else []

    def describe_image(self, png: bytes, question: str) -> str:
        from agent.auxiliary_client import call_llm

        picture = {"url": f"data:image/png;base64,{base64.b64encode(png).decode()}"}
        content = [{"type": "text", "text": question}, {"type": "image_url", "image_url": picture}]
        try:
            answer = call_llm(
                task="vision", messages=[{"role": "user", "content": content}], timeout=_VISION_TIMEOUT
            )
        except Exception as error:
            raise StickerError(
                f"The vision model gave no description. Choose one with: hermes setup ({error})"
            ) from error
        return str(answer.choices[0].message.content or "")
