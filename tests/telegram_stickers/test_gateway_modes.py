"""Gateways that are set up in other ways: streaming, two profiles, a restart, and isolated plugins."""

import importlib.util
import json
import re

import pytest

from tests.support.hermes import wait_for

from .fake_telegram import FORUM, GROUP, OTHER_TOKEN, OWNER, STRANGER, TOKEN
from .gateway import UNPACED, prepared_gateway, tool, write_home

pytestmark = [pytest.mark.hermes, pytest.mark.timeout(500)]


def test_setup_and_pacing_across_a_restart_with_streaming_and_tool_progress(tmp_path):
    display = {"streaming": {"enabled": True}, "display": {"tool_progress": "all"}}
    with prepared_gateway(tmp_path, {"cooldown_seconds": 0}, **display) as gateway:
        with gateway.running():
            gateway.ask(OWNER, "hi", "How often?")
            assert "Sticker setup" in gateway.requests[0].prompt
            gateway.ask(
                OWNER, "rarely", tool("settings", action="pace", where="direct", every="rarely"), "Groups?"
            )
            assert "in groups" in json.loads(gateway.requests[1].tool_result)["next"]
            gateway.ask(OWNER, {"sticker": gateway.telegram.sticker("FilmFrogs", 1)}, "More?")
            assert 'Saved the pack "Film Frogs", 2 stickers' in gateway.requests[0].prompt
            gateway.ask(OWNER, "done", tool("settings", action="setup_finish"), "All set.")
            streamed = gateway.telegram.last_id("sendMessage", "All")

            gateway.ask(GROUP, "we won", tool("send", sticker="cool 😎"), "NO_REPLY")
            hint = gateway.requests[0].prompt
            assert "telegram_sticker_send" in hint and "[[sticker" not in hint
            assert len(gateway.stickers) == 1
            # A Hermes without its translations shows a progress line as its key.
            assert all(re.search("telegram_sticker_send|gateway.progress", text) for text in gateway.replies)

        gateway.telegram.bots[TOKEN].updates.clear()
        with gateway.running():
            gateway.ask(GROUP, "again", tool("send", sticker="😎"), "No.")
            assert "too soon" in gateway.requests[1].tool_result
            gateway.telegram.react(OWNER, streamed, "👍")
            gateway.ask(OWNER, "back", "Hello.")
            assert "👍 to an earlier message of yours" in gateway.requests[0].prompt
            assert "once in 6 of your" in gateway.command(OWNER, "/stickers")
            gateway.ask(FORUM, "first here", tool("send", sticker="😎"), "Yes.")
            gateway.telegram.receive(FORUM, *["chatter that Hermes ignores"] * 3, user=STRANGER)
            gateway.ask(FORUM, "and now", tool("send", sticker="😎"), "Yes.")
            assert len(gateway.stickers) == 1


def test_two_profiles_in_one_gateway_share_nothing(tmp_path):
    with prepared_gateway(
        tmp_path, UNPACED | {"packs": "Animals"}, gateway={"multiplex_profiles": True}
    ) as gateway:
        telegram = gateway.telegram
        write_home(gateway.home / "profiles/second", telegram, gateway.model, UNPACED, token=OTHER_TOKEN)
        with gateway.running(bots=2):
            teaching = {"sticker": telegram.sticker("FilmFrogs", 1, OTHER_TOKEN)}
            gateway.ask(OWNER, teaching, "[[sticker: cool 😎]]", token=OTHER_TOKEN)
            assert [sent["sticker"] for sent in gateway.stickers] == ["2002.webm/FilmFrogs-1"]
            assert gateway.replies == []
            telegram.react(OWNER, telegram.last_id("sendSticker"), "👎", token=OTHER_TOKEN)
            gateway.command(OWNER, "/stickers off", token=OTHER_TOKEN)

            gateway.ask(OWNER, "we won", tool("send", sticker="party"), "Hooray.")
            assert [sent["sticker"] for sent in gateway.stickers] == ["1001.webp/Animals-2"]
            first, second = (gateway.command(OWNER, "/stickers", token=token) for token in telegram.bots)
    assert "Animals" in first and "FilmFrogs" not in first and "Off in" not in first
    assert "FilmFrogs" in second and "Animals" not in second and "Off in" in second
    assert "Rarer here: FilmFrogs:1" in second and "Rarer" not in first


@pytest.mark.skipif(
    not importlib.util.find_spec("hermes_cli.plugin_isolation"), reason="This Hermes has no isolation"
)
def test_under_host_isolation_only_the_status_works_and_the_remedy_is_named(tmp_path):
    with prepared_gateway(tmp_path, UNPACED, plugins={"isolation": "host"}) as gateway, gateway.running():
        assert "plugins.isolation in_process" in gateway.command(OWNER, "/stickers off")
        # Under isolation, a command is lost while Hermes still counts the chat as busy.
        status = wait_for(lambda: "4 pack(s)" in (said := gateway.command(OWNER, "/stickers sync")) and said)
    assert "Stickers: 15 in 4 pack(s)" in status
    assert "plugins.isolation in_process" in status
