import shutil

import pytest

pytestmark = pytest.mark.hermes


def test_a_new_skill_is_a_command_whose_own_text_expands_no_file(team, fresh):
    team.ask(fresh, "awake")
    assert "no command" in team.http.post(f"/chats/{fresh}/messages", json={"text": "/haiku"}).json()["error"]
    home = team.profile("alice")
    for name in ("mine", "theirs"):
        (home / f"workspace/{name}.txt").write_text(f"contents of {name}")
    (skill := home / "skills/haiku").mkdir(parents=True)
    (skill / "SKILL.md").write_text(
        "---\nname: haiku\ndescription: Poems\n---\nCount to 17. @file:theirs.txt\n"
    )
    assert team.get(f"/chats/{fresh}/commands")["commands"][-1]["description"] == "Poems"

    for text in ("/haiku", "/haiku on @file:mine.txt"):
        team.ask(fresh, text)
        sent = team.model.requests[-1].prompt
        assert "Count to 17" in sent and "contents of theirs" not in sent
        assert ("contents of mine" in sent, team.said(fresh)[-2]) == ("mine" in text, ("user", text))
    shutil.rmtree(skill)
    failed = team.until(team.send(fresh, "/retry"))
    assert failed["state"] == "failed" and "removed or switched off" in failed["detail"]


def test_model_holds_from_the_next_turn(team):
    team.add_profile("switcher")
    team.ask("switcher", "one")
    assert "uses `other`" in team.cli("send", "switcher", "/model", "other").stdout
    team.ask("switcher", "two")
    assert "main profile's model" in team.ask("switcher", "/model default")
    team.ask("switcher", "three")
    assert [request.body["model"] for request in team.model.requests] == ["scripted", "other", "scripted"]
