import json
import threading

import pytest

from retinue.scripted.model import Refusal
from tests.support.hermes import wait_for
from tests.support.server import bot_of

pytestmark = pytest.mark.hermes
SILENT = "[SILENT]"


@pytest.fixture
def room(team):
    """Each bot says its next line from `room["lines"]`, then passes."""
    room = team.post("/rooms", name="Launch Plan", members=["alice", "bob", "carol"]) | {"lines": {}}
    team.model.script = lambda request: (room["lines"].get(bot_of(request)) or [SILENT]).pop(0)
    yield room
    team.request("DELETE", f"/rooms/{room['id']}")


def post(team, room, text, **lines):
    room["lines"].update(lines)
    turn = team.send(room["id"], text)
    team.settle()
    return turn


def standings(team, room):
    return {member["name"]: member["state"] for member in team.get(f"/rooms/{room['id']}")["members"]}


def prompts(team, bot):
    return [request.prompt for request in team.model.requests if bot_of(request) == bot]


def test_everyone_answers_in_order_with_no_client_and_each_hears_only_what_is_new(team, room):
    post(team, room, "ideas?", alice=["A"], bob=["B"], carol=["C"])
    assert team.said(room["id"]) == [("user", "ideas?"), ("@alice", "A"), ("@bob", "B"), ("@carol", "C")]
    assert prompts(team, "alice")[1] == "New in the room:\n\n@bob:\n> B\n\n@carol:\n> C"
    assert len(prompts(team, "carol")) == 1
    assert "message_agent" not in team.model.requests[0].tools
    assert "ideas?" not in str(team.said("alice"))


def test_every_silence_shows_its_reason(team, room):
    team.request("PATCH", f"/rooms/{room['id']}", members=["alice", "bob", "carol", "default"])
    post(team, room, "@bob @carol @alice go", alice=["A"], carol=[Refusal(401, "Incorrect API key")])
    members = team.get(f"/rooms/{room['id']}")["members"]
    assert [member["state"] for member in members] == ["replied", "passed", "failed", "not_addressed"]
    assert "Incorrect API key" in members[2]["detail"]


def test_a_call_in_the_last_allowed_message_waits_for_continue(team, room):
    team.request("PATCH", f"/rooms/{room['id']}", max_messages=1)
    post(team, room, "@alice go", alice=["over to @bob"], bob=["here"])
    assert standings(team, room)["bob"] == "capped"
    [item] = [item for item in team.get("/inbox")["items"] if item["chat"] == room["id"]]
    team.post(f"/inbox/{item['id']}", action="continue")
    team.settle()
    assert ("@bob", "here") in team.said(room["id"])


def test_a_room_with_wider_caps_completes_a_long_chain(team, room):
    assert (room["max_rounds"], room["max_messages"]) == (3, 10)
    team.request("PATCH", f"/rooms/{room['id']}", max_rounds=6, max_messages=30)
    post(team, room, "@alice go", alice=["@bob"] * 5, bob=["@carol"] * 4 + ["end"], carol=["@alice"] * 4)
    assert len(team.said(room["id"])) == 15


def test_a_held_member_is_silent_until_addressed_and_then_sees_what_it_missed(team, room):
    post(team, room, "stop @bob")
    post(team, room, "ideas?", alice=["what do you think, @bob?"])
    assert (standings(team, room)["bob"], prompts(team, "bob")) == ("held", [])
    post(team, room, "@bob now you")
    assert "what do you think" in prompts(team, "bob")[0]


def test_stopping_the_room_cuts_the_speaker_off_and_holds_all_until_released(team, room):
    release = threading.Event()
    script, team.model.script = team.model.script, lambda _: release.wait(60) and "too late"
    team.send(room["id"], "go")
    wait_for(lambda: team.model.requests)
    team.post(f"/chats/{room['id']}/stop")
    release.set()
    assert set(standings(team, room).values()) == {"held"}
    team.model.script = script
    post(team, room, "@all next task")
    assert set(standings(team, room).values()) == {"passed"}
    assert "too late" not in str(team.said(room["id"]))


def test_a_long_absence_is_bounded_and_the_omission_stated(team, room):
    team.post(f"/chats/{room['id']}/stop")
    for number in range(45):
        team.send(room["id"], f"note {number}")
    post(team, room, "@bob catch up")
    assert "[6 earlier messages are left out.]" in prompts(team, "bob")[0]


def test_calling_the_person_lands_in_the_inbox_until_they_answer(team, room):
    def calls():
        return [item["text"] for item in team.get("/inbox")["items"] if item["chat"] == room["id"]]

    post(team, room, "@alice go", alice=["@user which date?"])
    assert calls() == ["@user which date?"]
    post(team, room, "@alice Friday")
    assert calls() == []


def test_a_failed_member_can_be_retried(team, room):
    post(team, room, "@bob go", bob=[Refusal(401, "Incorrect API key"), "back"])
    team.post(f"/turns/{team.entries(room['id'])[-1]['turn']}/retry")
    team.settle()
    assert (team.said(room["id"])[-1], standings(team, room)["bob"]) == (("@bob", "back"), "replied")


def test_the_cli_prints_the_discussion_until_it_settles(team, room):
    room["lines"].update(alice=["A"], bob=["B"])
    done = team.cli("room", "send", "launch plan", "ideas?")
    lines = [line for line in done.stdout.splitlines() if "Waking" not in line]
    assert lines == ["alice: A", "bob: B", "  … alice (replied), bob (replied), carol (passed)"]
    history = json.loads(team.cli("room", "history", "Launch Plan", "--json").stdout)
    assert [entry["text"] for entry in history] == ["ideas?", "A", "B"]
    assert "Launch Plan" in team.cli("rooms").stdout


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["new", "solo", "alice"], "2 to 6 bots, not 1"),
        (["new", "launch  PLAN", "alice", "bob"], "already a room"),
        (["new", "x", "alice", "nobody"], "no bot 'nobody'"),
        (["send", "Launch Plan", "@hermes hi"], "not in this room"),
        (["send", "nowhere", "hi"], "no room 'nowhere'"),
    ],
)
def test_bad_input_changes_nothing(team, room, arguments, error):
    done = team.cli("room", *arguments)
    assert (done.returncode, error in done.stderr) == (1, True)
    assert ([found["name"] for found in team.get("/rooms")["rooms"]], team.said(room["id"])) == (
        ["Launch Plan"],
        [],
    )
