"""One Bot Chat for ever, shared with Hermes' own programs."""

import base64
import importlib.util
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.workers_subjects import write_bots
from retinue.scripted.model import Reply, text_of
from tests.support.hermes import wait_for
from tests.support.server import call, echo

pytestmark = pytest.mark.hermes
PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def test_text_streams_before_the_model_is_done_and_a_late_client_catches_up(team):
    seen = threading.Event()

    def pieces():
        yield "first part "
        seen.wait(60)
        yield "second part"

    team.model.script = lambda _: Reply(pieces())
    turn = team.send("alice", "go")
    for _ in range(2):
        live = next(event for event in team.events(team.get("/bots")["seq"]) if event["data"].get("parts"))
        assert live["data"]["parts"] == [{"type": "text", "text": "first part "}]
    seen.set()
    assert team.until(turn)["reply"] == "first part second part"


def test_old_state_plus_events_equals_a_fresh_fetch(team):
    page = team.get("/chats/alice?limit=1000")
    bots = {bot["name"]: bot for bot in team.get("/bots")["bots"]}
    entries = {entry["id"]: entry for entry in page["entries"]}
    team.ask("alice", "run echo hello")
    team.settle()
    for event in team.events(page["seq"]):
        if event["type"] == "ready":
            break
        if event["type"] == "entry":
            entries[event["data"]["id"]] = event["data"]
        elif event["type"] == "bot":
            bots[event["data"]["name"]] = event["data"]
    assert list(entries.values()) == team.entries("alice")
    assert bots["alice"] == team.get("/bots")["bots"][1]
    tool = team.entries("alice")[-2]
    assert (tool["data"]["name"], json.loads(tool["text"])["output"]) == ("terminal", "hello")


def test_a_message_sent_twice_with_one_key_runs_once(team):
    replies = [team.cli("send", "alice", "once", "--key", "k1").stdout for _ in range(2)]
    assert (replies, len(team.model.requests)) == (["echo: once\n"] * 2, 1)


def test_an_image_reaches_the_model(team, tmp_path):
    (image := tmp_path / "my pixel.PNG").write_bytes(PIXEL)
    assert team.cli("send", "carol", "look", "--image", image).returncode == 0
    assert "data:image/png;base64," in json.dumps(team.model.requests[-1].messages[-1])
    entry = team.entries("carol")[-2]
    assert entry["text"] == "look"
    assert team.http.get(f"/uploads/{entry['data']['attachments'][0]['id']}").content == PIXEL


def test_a_stopped_prompt_is_not_merged_into_the_next(team):
    release = threading.Event()
    team.model.script = lambda _: release.wait(60) and "late"
    turn = team.send("alice", "write an essay")
    wait_for(lambda: team.model.requests)
    team.post("/chats/alice/stop")
    release.set()
    team.model.script = echo
    team.ask("alice", "hello")
    assert (team.until(turn)["state"], team.model.requests[-1].prompt) == ("stopped", "hello")
    assert [text for _, text in team.said("alice")[-4:]] == [
        "write an essay",
        "Stopped.",
        "hello",
        "echo: hello",
    ]


@pytest.mark.parametrize("seconds_of_turn", [0, 2])
def test_a_turn_that_hermes_starts_by_itself_shows_in_the_chat(team, seconds_of_turn):
    job = call("terminal", command="sleep 1; echo JOB-DONE", background=True, notify_on_complete=True)

    def script(request):
        if "JOB-DONE" in request.prompt:
            return "the job is done"
        if not request.tool_result:
            return job
        time.sleep(seconds_of_turn)
        return "started"

    team.model.script = script
    team.ask("carol", "start a job")
    wait_for(lambda: team.said("carol")[-1] == ("@carol", "the job is done"))
    assert team.said("carol")[-2][0] == "hermes"


def test_hermes_own_cli_shares_the_chat_once_the_worker_lets_go(own):
    own.configure(release_seconds=0.1)
    own.ask("alice", "from retinue")
    done = own.hermes("-p", "alice", "chat", "-c", "Bot Chat", "-Q", "-q", "from the terminal")
    assert "echo: from the terminal" in done.stdout, done.stderr
    assert "from retinue" in str(own.model.requests[-1].messages)
    own.ask("alice", "again")
    assert "from the terminal" in str(own.model.requests[-1].messages)
    assert [text for author, text in own.said("alice") if author == "user"] == [
        "from retinue",
        "from the terminal",
        "again",
    ]

    own.hermes("-p", "alice", "chat", "-Q", "-q", "another session")
    [session] = own.get("/bots/alice/sessions")["sessions"]
    chat = own.post("/bots/alice/sessions", session=session["id"])["chat"]
    own.ask(chat, "go on")
    assert "message_agent" in own.model.requests[-1].tools
    assert [text for author, text in own.said(chat) if author == "user"] == ["another session", "go on"]
    assert own.ask(own.post("/bots/alice/sessions")["chat"], "brand new") == "echo: brand new"
    assert len(own.model.requests[-1].messages) == 2


@pytest.mark.skipif(
    not importlib.util.find_spec("tui_gateway.turn_marker"), reason="0.19.0 has no session lock"
)
def test_a_message_waits_while_another_program_has_the_chat(team):
    release = threading.Event()
    team.add_profile("shared")
    team.ask("shared", "hello")
    team.configure(release_seconds=0)
    team.model.script = lambda request: release.wait(60) and echo(request)
    with ThreadPoolExecutor() as pool:
        pool.submit(team.hermes, "-p", "shared", "chat", "-c", "Bot Chat", "-Q", "-q", "theirs")
        wait_for(lambda: team.model.requests[-1].prompt.startswith("theirs"), 30)
        turn = team.send("shared", "ours")
        wait_for(lambda: team.get(f"/turns/{turn['id']}")["reason"] == "elsewhere", 20)
        release.set()
    team.configure(release_seconds=10)
    team.until(turn)
    texts = [text_of(message).partition("\n")[0] for message in team.model.requests[-1].messages[3:]]
    assert texts == ["theirs", "echo: theirs", "ours"]
    assert [text for _, text in team.said("shared")[2:]] == [*texts, "echo: ours"]


@pytest.mark.parametrize("in_place", [True, False])
def test_new_compacts_and_the_whole_chat_stays_once_through_a_rename_and_a_restart(own, in_place):
    small = {"in_place": in_place, "protect_last_n": 2, "protect_first_n": 1, "threshold": 0.9}
    own.add_profile("alice", {"compression": small})
    own.model.script = lambda request: echo(request) if request.tools else "## Summary\nTHE-SUMMARY"
    texts = ["ok", *(f"note {n}\n" + "word " * 9000 for n in range(8)), "ok", "run true", "ok"]
    for text in texts:
        own.ask("alice", text)
    before = own.entries("alice")
    assert "Compacted" in own.ask("alice", "/new")
    own.request("PATCH", "/bots/alice", title="Alicia")
    own.stop()
    own.restart().ask("alice", "ok")
    context = own.model.requests[-1].messages
    assert ("THE-SUMMARY" in str(context), len(context) < len(before)) == (True, True)
    after = own.entries("alice")
    assert after[: len(before)] == before
    assert [entry["text"][:9] for entry in after[len(before) :]] == ["/new", "Compacted", "ok", "echo: ok"]

    # A Retinue that never saw the chat finds the same in Hermes' database.
    own.stop()
    for file in own.home.glob("retinue/retinue.db*"):
        file.unlink()
    said = [text for author, text in own.restart().said("alice") if author == "user"]
    assert said == [text.strip() for text in texts] + ["ok"]


def test_a_long_history_from_before_retinue_is_read_in_pages_and_is_not_unread(team, tmp_path):
    write_bots(tmp_path / "hermes", team.model, {"veteran": (1100, 0)})
    (tmp_path / "hermes/profiles/veteran").rename(team.profile("veteran"))
    entries = json.loads(team.cli("history", "veteran", "--json").stdout)
    assert (len(entries) > 900, team.get("/bots/veteran")["unread"]) == (True, 0)
    assert [entry["at"] for entry in entries] == sorted(entry["at"] for entry in entries)
    assert all(entry["text"] for entry in entries), "each tool call has found its result"


def test_a_prompt_stopped_at_any_early_moment_is_not_merged_into_the_next(team):
    team.ask("bob", "warm up")
    for milliseconds in range(0, 64, 8):
        team.send("bob", "never mind")
        time.sleep(milliseconds / 1000)
        team.post("/chats/bob/stop")
        assert team.ask("bob", "hello") == "echo: hello"
