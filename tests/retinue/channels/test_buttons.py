"""The buttons of Hermes' real adapters for Slack and Discord, whose clients are stubs."""

import asyncio
import json
import subprocess
import sys
from types import SimpleNamespace
from unittest import mock

import pytest

from tests.support.hermes import scratch_environment

pytestmark = pytest.mark.hermes
APPROVAL = {
    "code": "c0ffee",
    "command": "rm -rf x",
    "hint": "",
    "question": "",
    "labels": ["Approve", "Deny"],
}
QUESTION = {"code": "decade", "command": "", "hint": "", "question": "q", "labels": ["Tea", "Coffee"]}


async def press_in_slack(outbound, config):
    from plugins.platforms.slack.adapter import SlackAdapter

    adapter, client = SlackAdapter(config), mock.AsyncMock()
    client.chat_postMessage.return_value = {"ts": "1.1"}
    adapter._app, adapter._get_client = SimpleNamespace(client=client), lambda *_, **__: client
    await outbound._ask(adapter, {"chat": "D1", "platform": "slack"}, "", APPROVAL, {})
    blocks = client.chat_postMessage.call_args.kwargs["blocks"]
    body = {"message": {"ts": "1.1", "blocks": blocks}, "channel": {"id": "D1"}, "user": {"id": "U1"}}
    await adapter._handle_approval_action(mock.AsyncMock(), body, blocks[1]["elements"][0])


async def press_in_discord(outbound, config):
    from plugins.platforms.discord.adapter import DiscordAdapter

    adapter, channel = DiscordAdapter(config), mock.AsyncMock()
    adapter._client, adapter._allowed_user_ids = SimpleNamespace(get_channel=lambda _: channel), {"1"}
    for choices, button in ((APPROVAL, -1), (QUESTION, 1)):
        await outbound._ask(adapter, {"chat": "5", "platform": "discord"}, "Which one?", choices, {})
        user = SimpleNamespace(id=1, name="ada", display_name="Ada", roles=[])
        press = mock.AsyncMock(user=user, message=SimpleNamespace(embeds=[], content=""))
        await channel.send.call_args.kwargs["view"].children[button].callback(press)


def main():
    """Patches Hermes, and so has a process of its own."""
    from gateway.config import PlatformConfig

    from retinue.hermes.child.gateway_outbound import Outbound

    pressed = []
    link = SimpleNamespace(tell=lambda _, code, label, **__: pressed.append([code, label]))
    outbound = Outbound(link, None)
    for press in (press_in_slack, press_in_discord):
        asyncio.run(press(outbound, PlatformConfig(enabled=True, token="stub")))
    print(json.dumps(pressed))


def test_a_press_reaches_the_server_with_the_code_of_its_own_prompt(tmp_path, pytestconfig):
    environment = scratch_environment(tmp_path) | {"RETINUE_NOT_MESSENGERS": "", "SLACK_ALLOWED_USERS": "U1"}
    code = "from tests.retinue.channels.test_buttons import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=environment,
        cwd=pytestconfig.rootpath,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    pressed = json.loads(done.stdout.splitlines()[-1])
    assert pressed == [["c0ffee", "Approve"], ["c0ffee", "Deny"], ["decade", "Coffee"]]
