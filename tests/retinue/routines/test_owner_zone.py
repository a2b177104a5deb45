import json

import pytest

from retinue.hermes.cron import jobs_file, zone_of


def zones(local, *bots):
    return [str(zone_of(local.team.home.profile(bot))) for bot in bots]


def move_owner(local, zone):
    local.run(local.core.settings.change, {"timezone": zone})


@pytest.fixture
def busy(local):
    """Bob has a job at a time of day, and Carol has a zone of her own."""
    (file := jobs_file(local.root / "profiles/bob")).parent.mkdir()
    file.write_text(json.dumps([{"id": "a", "schedule": {"kind": "cron", "expr": "0 9 * * *"}}]))
    (local.root / "profiles/carol/config.yaml").write_text("timezone: America/Lima\n")
    return local


def test_bots_follow_the_owner_unless_a_job_would_move_or_they_have_their_own_zone(busy):
    for zone in ("Pacific/Chatham", "Asia/Kathmandu"):
        move_owner(busy, zone)
        assert zones(busy, "alice", "bob", "carol") == [zone, "None", "America/Lima"]
    busy.add_profile("dave")
    busy.settle()
    assert zones(busy, "dave") == ["Asia/Kathmandu"]


def test_a_bot_in_another_zone_is_told_so_until_it_is_moved(busy):
    move_owner(busy, "Pacific/Chatham")
    assert busy.prompt(busy.send("alice", "at 9am")).text == "at 9am"
    turn = busy.send("bob", "at 9am")
    assert "time zone is Pacific/Chatham" in busy.prompt(turn).text
    assert "uses the time zone" in busy.team.editor.preview("bob", "daily at 9am", None, None).note
    busy.reply(turn, "done")
    busy.run(busy.team.editor.move, "bob", None)
    assert busy.prompt(busy.send("bob", "at 9am")).text == "at 9am"
    assert busy.team.editor.preview("bob", "daily at 9am", None, None).timezone == "Pacific/Chatham"
