import json

import pytest

from tests.support.server import call, echo

pytestmark = pytest.mark.hermes


def test_what_the_owner_changes_in_a_bots_memory_holds_from_its_next_turn(team):
    def memory(*arguments):
        done = team.cli("memory", "keeper", "--json", *arguments)
        return json.loads(done.stdout) if done.returncode == 0 else done.stderr

    def system():
        team.ask("keeper", "hello")
        return team.model.requests[-1].system

    team.add_profile("keeper", {"memory": {"memory_enabled": True, "user_profile_enabled": True}})
    remember = call("memory", action="add", target="user", content="Lives in Porto")
    team.model.script = lambda r: remember if r.prompt == "note it" and not r.tool_result else echo(r)
    team.ask("keeper", "note it")
    assert memory("--add", "Ships on Fridays") == {"memory": ["Ships on Fridays"], "user": ["Lives in Porto"]}
    assert "Ships on Fridays" in system()
    assert memory("--edit", "porto", "Lives in Zürich")["user"] == ["Lives in Zürich"]
    assert memory("--delete", "fridays")["memory"] == []
    told = system()
    assert [words in told for words in ("Zürich", "Porto", "Fridays")] == [True, False, False]

    assert "0 entries contain" in memory("--delete", "fridays")
    assert "shorten it" in memory("--add", "x" * 5000)
    stale = team.http.patch("/bots/keeper/memory", json={"target": "user", "old": "Lives in", "new": "a"})
    assert (stale.status_code, memory()["user"]) == (409, ["Lives in Zürich"])
    team.request("DELETE", "/bots/keeper")
