"""The command `/model`."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ..bots.directory import Directory
from ..bots.service import BotEdit, BotService
from ..errors import RetinueError
from ..hermes.profiles import MAIN
from ..identifiers import BotName
from ..machines.management import Management
from ..machines.protocol import ManagementRequest
from ..machines.registry import Registry

_CHOICE = re.compile(r"(?P<model>[^\s-]\S{0,199})(?:\s+(?:--|—)provider[\s=]+(?P<provider>[\w:.-]{1,100}))?")
_HOW = "Type `/model NAME`, `/model NAME --provider PROVIDER`, or `/model default` for the main profile's."


@dataclass(frozen=True)
class ModelCommand:
    """The choice is the bot's own setting, so it holds in all its chats and routines."""

    directory: Directory
    bots: BotService
    registry: Registry
    management: Management

    async def run(self, bot: BotName, argument: str) -> str:
        if not argument:
            return f"{bot} uses {self._describe(bot)}. {_HOW}"
        if not (choice := _CHOICE.fullmatch(argument)):
            raise RetinueError(f"That is not the name of a model. {_HOW}")
        edit = BotEdit(
            model="" if argument == "default" else choice["model"], provider=choice["provider"] or ""
        )
        if bot.machine:
            body = edit.model_dump_json(include={"model", "provider"}).encode()
            request = ManagementRequest(method="PATCH", collection="bots", bot=bot.profile, body=body)
            await self.management.call(self.registry.get(bot.machine), request)
        else:
            await self.bots.edit(bot, edit)
        others = " So does each bot that has no model of its own." if bot.profile == MAIN else ""
        return f"From its next turn, {bot} uses {self._describe(bot)}.{others}"

    def _describe(self, name: BotName) -> str:
        bot = next((bot for bot in self.directory.all() if bot.name == name), None)
        if not bot or not bot.model:
            return "a model that its machine does not name" if name.is_remote else "no model yet"
        inherited = "" if bot.pinned_model or name.profile == MAIN else ", the main profile's model"
        return f"`{bot.model}`" + (f" ({bot.provider})" if bot.provider else "") + inherited
