import io
import threading

import psutil
import pytest
from PIL import Image

from retinue.scripted.model import Reply, text_of
from tests.support.hermes import wait_for
from tests.support.server import bot_of, dm, echo

pytestmark = pytest.mark.hermes


def last_request(team):
    return [text_of(message) for message in team.model.requests[-1].messages[1:]]


def texts(team, chat):
    return [text for _, text in team.said(chat)]


def test_undo_takes_messages_out_of_the_prompt_the_chat_and_search(team, fresh):
    for text in ("one", "run echo zeppelin", "three"):
        team.ask(fresh, text)
    calls = len(team.model.requests)
    for _ in range(2):
        undone = team.ask(fresh, "/undo")
    assert (texts(team, fresh), len(team.model.requests)) == (["one", "echo: one", undone], calls)
    assert not team.get("/web/search?q=zeppelin")["hits"]
    team.ask(fresh, "four")
    assert last_request(team) == ["one", "echo: one", "four"]
    assert texts(team, fresh)[3:] == ["four", "echo: four"]


def test_edit_and_retry_keep_the_attachment_the_shell_and_the_start_of_the_prompt(team, fresh):
    team.ask(fresh, "run export KEPT=yes")
    file = team.http.post("/uploads?name=plan.txt", content=b"plan").json()["id"]
    first = team.until(team.send(fresh, "tow", attachments=[file]))
    before = team.model.requests[-1].system, last_request(team)[:-1]
    for text in ("/edit two", "/retry"):
        assert team.ask(fresh, text) == "echo: two"
        assert (team.model.requests[-1].system, last_request(team)[:-1]) == before
        assert "plan.txt" in team.model.requests[-1].prompt
        assert texts(team, fresh)[2:] == ["two", "echo: two"]
    assert team.get(f"/traces/{first['id']}")["calls"] == 1
    assert "yes" in team.ask(fresh, "run echo $KEPT")


def test_an_edit_stops_the_reply_that_it_replaces(team, fresh):
    go_on = threading.Event()

    def pieces():
        yield "Half"
        go_on.wait(90)

    team.model.script = lambda request: Reply(pieces()) if request.prompt == "slow" else echo(request)
    team.until(team.send(fresh, "slow"), "running")
    wait_for(lambda: team.model.requests)
    team.send(fresh, "never read")
    undo = team.send(fresh, "/undo")
    assert "being taken back" in team.http.post(f"/chats/{fresh}/messages", json={"text": "/undo"}).text
    team.post(f"/turns/{undo['id']}/stop")
    team.ask(fresh, "/edit quick")
    go_on.set()
    assert (last_request(team), texts(team, fresh)) == (["quick"], ["quick", "echo: quick"])


def test_undo_takes_a_teammates_answer_back_too(team, fresh):
    def script(request):
        return dm("bob", "why?") if (bot_of(request), request.prompt) == ("alice", "ask") else echo(request)

    team.model.script = script
    team.ask(fresh, "one")
    team.send(fresh, "ask")
    team.settle()
    assert "@bob" in dict(team.said(fresh))
    team.ask(fresh, "/edit two")
    assert last_request(team) == ["one", "echo: one", "two"]
    assert texts(team, fresh) == ["one", "echo: one", "two", "echo: two"]
    assert ("@alice", "why?") in team.said("bob")


def test_undo_outlasts_a_restart_and_a_spent_budget(own):
    for text in ("one", "two"):
        own.ask("alice", text)
    assert own.cli("budget", "alice", "--tokens", "1", RETINUE_PASSWORD="correct horse").returncode == 0
    own.kill()
    own.restart()
    assert "taken back" in own.cli("send", "alice", "/undo").stdout
    assert texts(own, "alice")[:-1] == ["one", "echo: one"]


def test_a_message_with_a_picture_is_regenerated_with_it(team, fresh):
    Image.new("RGB", (64, 64), "red").save(picture := io.BytesIO(), "PNG")
    file = team.http.post("/uploads?name=red.png", content=picture.getvalue()).json()["id"]
    team.ask(fresh, "one")
    team.ask(fresh, "look", attachments=[file])
    before = team.model.requests[-1].messages
    team.ask(fresh, "/retry")
    *earlier, message = team.model.requests[-1].messages
    assert (earlier, "data:image/png" in str(message), len(team.said(fresh))) == (before[:-1], True, 4)
    team.ask(fresh, "/undo")
    team.ask(fresh, "two")
    assert last_request(team) == ["one", "echo: one", "two"]


def test_the_same_words_said_twice_are_undone_one_at_a_time_also_after_a_compaction(team, fresh):
    for number in range(14):
        team.ask(fresh, f"again\n{'word ' * 2000 * (number < 13)}")
    assert "Compacted" in team.ask(fresh, "/compact")
    assert "summary" in team.http.post(f"/chats/{fresh}/messages", json={"text": "/undo"}).text
    before = texts(team, fresh)
    team.ask(fresh, "again")
    sent = last_request(team)
    team.ask(fresh, "again")
    for _ in range(2):
        team.ask(fresh, "/undo")
    assert texts(team, fresh)[:-1] == before
    team.ask(fresh, "again")
    assert last_request(team) == sent


def test_a_turn_that_was_steered_and_compacted_as_it_ran_stays_in_order(team):
    team.add_profile("cramped", {"compression": {"protect_last_n": 4, "protect_first_n": 1}})
    for number in range(8):
        team.ask("cramped", f"note {number}\n{'word ' * 3000}")
    steered, before = threading.Event(), team.said("cramped")
    full = {"prompt_tokens": 190_000, "completion_tokens": 10, "total_tokens": 190_010}

    def script(request):
        if request.prompt != "work" or not request.tools:
            return "Noted."
        steered.wait(90)
        return Reply(calls=[("terminal", {"command": "true"})], usage=full)

    team.model.script = script
    team.until(team.send("cramped", "work"), "running")
    steer = team.send("cramped", "/steer use metres")
    steered.set()
    team.until(steer)
    assert "CONTEXT COMPACTION" in str(last_request(team)) and last_request(team)[-1].endswith("use metres")
    assert texts(team, "cramped")[len(before) :] == ["work", "use metres", "Noted."]
    team.until(team.send("cramped", "/undo"))  # 0.19.0 has summarised the message, and so it stays.
    team.ask("cramped", "next")
    assert ("use metres" in str(last_request(team))) == ("use metres" in texts(team, "cramped"))
    assert "CONTEXT COMPACTION" in str(last_request(team)) and team.said("cramped")[: len(before)] == before


def test_undo_works_after_a_turn_was_killed_in_a_tool_call(team, fresh, tmp_path):
    killed = team.send(fresh, f"run touch {tmp_path}/begun; sleep 60")
    wait_for((tmp_path / "begun").exists, 120)
    psutil.Process(team.workers()["alice"]).kill()
    team.until(killed, "interrupted")
    for text in ("one", "two", "/undo", "three"):
        team.ask(fresh, text)
    assert last_request(team)[-3:] == ["one", "echo: one", "three"]
    assert "may have taken effect" in str(last_request(team))
