import json
import re
import threading
from pathlib import Path

import pytest

from retinue.scripted.model import Refusal, Reply
from tests.retinue.machines.network import asking, machine, prompts, quoted, roster
from tests.support.hermes import wait_for
from tests.support.server import PASSWORD, bot_of, call, dm, echo, question

pytestmark = pytest.mark.hermes


def test_the_roster_has_every_machines_bots_and_duplicates_get_handles(net):
    rows = roster(net.laptop)
    assert {name: row["handle"] for name, row in rows.items() if row.get("machine") == "homelab"} == {
        "default@homelab": "default-homelab",
        "bob@homelab": "bob",
        "research@homelab": "research-homelab",
    }
    assert "carol@spark" not in rows
    for typed, meant in {
        "research": "research",
        "@research-homelab": "research@homelab",
        "homelab%2Fresearch": "research@homelab",
        "bob": "bob@homelab",
        "homelab": "default@homelab",
    }.items():
        assert net.laptop.get(f"/chats/{typed}")["id"] == meant


def test_an_unreachable_machine_keeps_its_rows_with_when_it_was_last_seen(net):
    net.cable.cut()
    row = wait_for(lambda: not (bob := roster(net.laptop)["bob@homelab"])["online"] and bob)
    assert row["seen"] and "Last seen: 20" in row["problem"]
    assert "offline" in net.laptop.cli("machines").stdout
    net.laptop.stop()
    assert roster(net.laptop.restart())["bob@homelab"]["seen"] == row["seen"]


def test_the_person_chats_with_a_remote_bot_and_sees_what_was_said_there(net):
    net.homelab.ask("bob", "said at home")
    net.laptop.get("/chats/bob")
    net.homelab.model.script = lambda request: f"heard {quoted(request)}"
    assert net.laptop.cli("send", "homelab/bob", "hello").stdout == "heard hello\n"
    assert net.laptop.said("bob")[-4:] == [
        ("user@homelab", "said at home"),
        ("@bob@homelab", "echo: said at home"),
        ("user", "hello"),
        ("@bob@homelab", "heard hello"),
    ]
    assert net.homelab.said("bob")[-2:] == [("user@laptop", "hello"), ("@bob", "heard hello")]


def test_a_remote_answer_streams_as_a_local_one_does(net):

    seen = threading.Event()

    def slowly():
        yield "first words "
        seen.wait(60)
        yield "and the rest"

    net.homelab.model.script = lambda _: Reply(slowly())
    with net.laptop.http.stream("GET", "/events") as stream:
        turn = net.laptop.send("bob", "talk")
        events = (json.loads(line[6:]) for line in stream.iter_lines() if line.startswith("data: "))
        live = next(event["data"] for event in events if event["type"] == "live" and event["data"]["parts"])
    seen.set()
    assert (live["turn"], live["parts"][0]["text"].strip()) == (turn["id"], "first words")
    assert net.laptop.until(turn)["reply"] == "first words and the rest"


def test_an_attachment_travels_with_its_message(net, tmp_path):
    (tmp_path / "notes.txt").write_text("the notes")
    assert net.laptop.cli("send", "bob", "read it", "--attach", tmp_path / "notes.txt").returncode == 0
    path = prompts(net.homelab, "bob")[-1].rpartition("[Attached file: ")[2].rstrip("]")
    assert path.startswith(str(net.homelab.home))
    assert Path(path).read_text() == "the notes"


def test_a_bots_message_reaches_another_machine_and_the_reply_comes_back_once(net):
    net.laptop.model.script, net.homelab.model.script = asking, lambda _: "42"
    before = len(net.laptop.entries("alice"))
    net.laptop.ask("alice", "ask homelab/bob what is 6 x 7?")
    net.laptop.settle()
    assert net.laptop.said("alice", before)[1:] == [
        ("@bob@homelab", "42"),
        ("@alice", "noted"),
    ]
    assert net.homelab.said("bob")[-2:] == [("@alice@laptop", "what is 6 x 7?"), ("@bob", "42")]
    assert "- bob@homelab: bob" in net.laptop.model.requests[0].system


def test_a_later_result_comes_back_from_a_machine_that_cannot_reach_the_asker(net):
    def bob(request):
        return f"carol says {quoted(request)}" if request.prompt.startswith("Reply from") else asking(request)

    net.laptop.model.script, net.homelab.model.script, net.spark.model.script = asking, bob, lambda _: "42"
    before = len(net.laptop.entries("alice"))
    turn = net.laptop.send("alice", "ask bob ask carol what is 6 x 7?")
    net.laptop.settle()
    assert net.laptop.said("alice", before)[1:] == [("@bob@homelab", "carol says 42"), ("@alice", "noted")]
    trace = net.laptop.get(f"/traces/{turn['id']}")
    assert [(step["depth"], step["bot"], step["state"], step["calls"]) for step in trace["turns"]] == [
        (0, "alice", "done", 1),
        (1, "bob@homelab", "done", 1),
        (2, "carol@spark", "done", 1),
        (3, "bob@homelab", "done", 1),
        (4, "alice", "done", 1),
    ]
    assert trace["tokens"] == 5 * 110


def test_files_travel_to_a_bot_on_another_machine_and_back(net):
    def attached(prompt):
        return Path(re.search(r"\[Attached file: (.*)\]", prompt)[1])

    def alice(request):
        sending = call("message_agent", target="bob@homelab", message="Read it.", files=["brief.txt"])
        return sending if request.prompt.startswith("go") else "noted"

    def bob(request):
        shouting = call("terminal", command=f"tr a-z A-Z < {attached(request.prompt)} > loud.txt")
        return dm("alice@laptop", "It is in loud.txt.") if request.tool_result else shouting

    (workspace := net.laptop.profile("alice") / "workspace").mkdir(exist_ok=True)
    (workspace / "brief.txt").write_text("the brief")
    net.laptop.model.script, net.homelab.model.script = alice, bob
    net.laptop.ask("alice", "go")
    net.laptop.settle()
    received = attached(prompts(net.laptop, "alice")[-1])
    assert (received.is_relative_to(net.laptop.home), received.read_text()) == (True, "THE BRIEF")
    assert [file["name"] for file in net.laptop.entries("alice")[-2]["data"]["attachments"]] == ["loud.txt"]


def test_the_asker_hears_when_work_is_stopped_on_the_other_machine_while_its_bot_waits(net):
    release = threading.Event()
    net.laptop.model.script = net.homelab.model.script = asking
    net.spark.model.script = lambda _: release.wait(60) and "late"
    net.laptop.ask("alice", "ask bob ask carol anything")
    wait_for(lambda: net.spark.model.requests)
    net.homelab.post("/chats/bob/stop")
    release.set()
    net.laptop.settle()
    assert "got no answer. Reason: stopped" in prompts(net.laptop, "alice")[-1]


def test_a_remote_failure_reaches_the_sender_with_its_reason(net):

    net.laptop.model.script, net.homelab.model.script = asking, lambda _: Refusal(401, "Incorrect API key")
    net.laptop.ask("alice", "ask research-homelab anything")
    net.laptop.settle()
    assert "got no answer. Reason: auth" in prompts(net.laptop, "alice")[-1]


def gated(net, folder):
    folder.mkdir()
    net.homelab.model.script = lambda request: (
        "finished" if request.tool_result else call("terminal", command=f"rm -rf {folder}")
    )


def test_a_remote_command_needs_the_owner_here_and_once_the_password_there(net, tmp_path):
    laptop = net.laptop
    gated(net, tmp_path / "doomed")
    turn = laptop.send("bob", "clean up")
    first = laptop.open_ask()
    assert first["data"]["command"] == f"rm -rf {tmp_path / 'doomed'}"
    assert laptop.http.post(f"/asks/{first['id']}", json={"choice": "once"}).status_code == 428
    laptop.kill()
    ask = laptop.restart().open_ask()
    refused = laptop.cli("approve", ask["id"], RETINUE_PASSWORD=PASSWORD)
    assert "retinue machine unlock homelab" in refused.stderr
    assert laptop.cli("machine", "unlock", "homelab", RETINUE_MACHINE_PASSWORD="a wrong one").returncode == 1
    assert (tmp_path / "doomed").exists()
    laptop.cli("machine", "unlock", "homelab", RETINUE_MACHINE_PASSWORD=PASSWORD)
    assert machine(laptop, "homelab")["may"]["approve"]
    [item] = [item for item in laptop.get("/inbox")["items"] if item["kind"] == "approval"]
    assert laptop.http.post(f"/inbox/{item['id']}", json={"action": "approve"}).status_code == 428
    laptop.request("POST", f"/inbox/{item['id']}", owner=True, action="approve")
    assert laptop.until(turn)["reply"] == "finished"
    assert not (tmp_path / "doomed").exists()


def test_an_approval_that_began_over_there_can_be_denied_here(net, tmp_path):
    gated(net, tmp_path / "kept")
    turn = net.homelab.send("bob", "clean up")
    ask = net.laptop.open_ask()
    assert net.laptop.get("/chats/bob")["asks"] == [ask]
    net.laptop.post(f"/asks/{ask['id']}", choice="deny")
    assert net.homelab.until(turn)["reply"] == "finished"
    net.laptop.settle()
    assert (tmp_path / "kept").exists()


def test_a_question_answered_over_there_is_withdrawn_here(net):
    net.homelab.model.script = lambda request: (
        request.tool_result or question(request, "Which?", ["red", "blue"])
    )
    turn = net.laptop.send("bob", "choose")
    [asked] = net.laptop.open_ask()["data"]["questions"]
    net.homelab.post(f"/asks/{net.homelab.open_ask()['id']}", answers={asked["id"]: "blue"})
    assert "blue" in net.laptop.until(turn)["reply"]
    assert not [item for item in net.laptop.get("/inbox")["items"] if item["kind"] == "question"]


def test_a_remote_bot_sits_in_a_room_and_is_called_by_its_name(net):
    net.laptop.model.script = lambda request: (
        "@research@homelab, your view?" if "The person" in request.prompt else "[SILENT]"
    )
    net.homelab.model.script = lambda request: "I agree" if bot_of(request) == "research" else "[SILENT]"
    room = net.laptop.post("/rooms", name="across", members=["alice", "research-homelab"])
    net.laptop.send(room["id"], "@alice begin")
    net.laptop.settle()
    assert net.laptop.said(room["id"])[1:] == [
        ("@alice", "@research@homelab, your view?"),
        ("@research@homelab", "I agree"),
    ]
    [prompt] = prompts(net.homelab, "research")
    assert "> The person:" in prompt and "\nThe person:" not in prompt


def test_a_bot_is_made_edited_given_a_routine_and_deleted_on_another_machine(net):
    laptop = net.laptop
    net.homelab.model.script = echo
    made = laptop.post("/bots", name="Night Scout", machine="homelab", empty=True)["bot"]
    assert (made["name"], made["handle"]) == ("night-scout@homelab", "night-scout")
    assert not laptop.profile("night-scout").exists()
    wait_for(lambda: laptop.said("night-scout") == [("@night-scout@homelab", "Hello, I am night-scout.")])
    assert laptop.request("PATCH", "/bots/night-scout", title="Owl")["title"] == "Owl"
    assert net.homelab.get("/bots/night-scout")["title"] == "Owl"
    assert laptop.cli("routine", "new", "Owl", "rounds", "every 2h", "look around").returncode == 0
    assert "night-scout@homelab  rounds" in laptop.cli("routines", "night-scout").stdout
    assert laptop.cli("routine", "run", "night-scout", "rounds").stdout.startswith("echo: ")
    assert laptop.cli("bot", "delete", "night-scout", "--yes").returncode == 0
    wait_for(lambda: "night-scout@homelab" not in roster(laptop))
    assert not net.homelab.profile("night-scout").exists()
