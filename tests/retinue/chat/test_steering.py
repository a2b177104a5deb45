import threading

import pytest

from retinue.hermes.sessions import STEERING
from retinue.scripted.model import text_of
from tests.support.hermes import wait_for
from tests.support.server import call, dm, echo

pytestmark = pytest.mark.hermes


def begin(server, chat, first_answer, later=echo):
    """Start a turn whose first answer comes once the returned event is set."""
    go_on = threading.Event()

    def script(request):
        if request.prompt != "work" or request.tool_result is not None:
            return later(request)
        go_on.wait(90)
        return first_answer

    server.model.script = script
    turn = server.send(chat, "work")
    wait_for(lambda: server.model.requests and server.model.requests[-1].prompt == "work")
    return turn, go_on


STEP = call("terminal", command="echo step")


def times_read(server, text):
    return sum(text_of(message).count(text) for message in server.model.requests[-1].messages)


def test_messages_join_the_turn_after_its_step_as_the_persons_own(team, fresh):
    turn, go_on = begin(team, fresh, STEP, lambda _: "Noted.")
    waiting = team.send(fresh, "afterwards")
    first, second = team.send(fresh, "/steer use metres"), team.send(fresh, "be brief")
    team.post(f"/turns/{second['id']}/steer")
    go_on.set()
    team.until(waiting)
    _, steered, after = team.model.requests
    assert steered.messages[-1] == {"role": "user", "content": f"{STEERING}use metres\n\nbe brief"}
    assert [one["role"] for one in steered.messages[-3:]] == ["tool", "assistant", "user"]
    assert "OUT-OF-BAND" not in str(steered.body)
    assert after.messages[: len(steered.messages)] == steered.messages
    assert [team.until(one)["data"]["joined"] for one in (first, second)] == [turn["id"]] * 2
    shown = [entry["text"] if entry["role"] != "tool" else "tool" for entry in team.entries(fresh)]
    assert shown == ["work", "tool", "use metres", "be brief", "Noted.", "afterwards", "Noted."]
    assert team.get("/web/search?q=metres")["hits"]

    team.ask(fresh, "/undo")
    team.model.script = echo
    team.ask(fresh, "/retry")
    assert [text_of(one) for one in team.model.requests[-1].messages[1:]] == [
        "work\n\nuse metres\n\nbe brief"
    ]
    assert len(team.said(fresh)) == 2


@pytest.mark.parametrize("last_answer", ["Done.", dm("bob", "over to you")], ids=["words", "a message"])
def test_one_that_comes_too_late_runs_as_the_next_turn(team, fresh, last_answer):
    _, go_on = begin(team, fresh, last_answer)
    late = team.send(fresh, "/steer too late")
    go_on.set()
    assert team.until(late)["reply"] == "echo: too late"
    team.settle()
    assert team.said(fresh).count(("user", "too late")) == 1


def test_stopping_a_joined_message_stops_its_turn(team, fresh):
    never = threading.Event()
    turn, go_on = begin(team, fresh, STEP, lambda _: str(never.wait(90)))
    steer = team.send(fresh, "/steer use metres")
    go_on.set()
    wait_for(lambda: len(team.model.requests) == 2)
    team.post(f"/turns/{steer['id']}/stop")
    never.set()
    assert team.until(turn)["state"] == "stopped"
    team.until(steer)
    assert len(team.model.requests) == 2 and team.said(fresh).count(("user", "use metres")) == 1


def test_after_a_crash_the_bot_has_a_joined_message_once(own):
    never = threading.Event()
    _, go_on = begin(own, "alice", STEP, lambda _: str(never.wait(90)))
    own.send("alice", "/steer use metres")
    go_on.set()
    wait_for(lambda: len(own.model.requests) == 2)
    own.kill()
    never.set()
    own.model.script = lambda _: "Noted."
    own.restart()
    own.ask("alice", "and now?")
    assert (times_read(own, "use metres"), own.said("alice").count(("user", "use metres"))) == (1, 1)
    assert own.model.requests[-1].prompt == "and now?"
