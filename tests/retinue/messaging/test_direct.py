import json
import socket
import threading

import pytest

from retinue.scripted.model import Refusal, Reply
from tests.support.hermes import wait_for
from tests.support.server import bot_of, call, dm, echo, quiet_config

pytestmark = pytest.mark.hermes


def consulting(bob):
    """Alice passes `ask TEXT` on to Bob, whose part is the given script."""

    def script(request):
        if bot_of(request) == "bob":
            return bob(request)
        if request.tool_result is None and request.prompt.startswith("ask "):
            return dm("bob", request.prompt[4:])
        return "noted"

    return script


def consult(team, bob, text="what is 6 x 7?"):
    """What Alice's chat gains."""
    team.model.script = consulting(bob)
    before = len(team.entries("alice"))
    team.ask("alice", f"ask {text}")
    team.settle()
    return team.said("alice", before)


def requests_by(team, bot):
    return [request for request in team.model.requests if bot_of(request) == bot]


def test_the_reply_comes_back_attributed_once_and_asks_for_no_reply(team):
    assert consult(team, lambda _: "42") == [
        ("user", "ask what is 6 x 7?"),
        ("@bob", "42"),
        ("@alice", "noted"),
    ]
    assert team.said("bob")[-2:] == [("@alice", "what is 6 x 7?"), ("@bob", "42")]
    assert [bot_of(request) for request in team.model.requests] == ["alice", "bob", "alice"]
    roles = [message["role"] for message in team.model.requests[-1].messages]
    assert roles[-5:] == ["user", "assistant", "tool", "assistant", "user"]


def test_the_tool_answers_queued_with_an_id_before_the_target_has_answered(team):
    release = threading.Event()
    team.model.script = consulting(lambda _: release.wait(60) and "late")
    team.ask("alice", "ask slowly")
    receipt = json.loads(team.entries("alice")[-1]["text"])
    assert receipt["status"] == "queued"
    assert team.get(f"/turns/{receipt['id']}")["state"] in ("queued", "running")
    release.set()
    assert team.until(receipt)["reply"] == "late"


def test_a_bot_may_stay_silent(team):
    assert [author for author, _ in consult(team, lambda _: "[SILENT]", "fyi")] == ["user", "@alice"]
    assert team.said("bob")[-1] == ("@alice", "fyi")
    assert "bob read your message and stayed silent" in requests_by(team, "alice")[-1].prompt


def test_answering_with_the_tool_is_one_reply_and_starts_no_ping_pong(team):
    said = consult(team, lambda request: "done" if request.tool_result else dm("alice", "42"))
    assert [text for author, text in said if author == "@bob"] == ["42"]
    assert len(requests_by(team, "bob")) == 1


def test_a_bot_that_only_worked_for_a_teammate_has_nothing_unread(team):
    team.post("/chats/bob/read")
    consult(team, lambda _: "See https://example.org/report")
    assert team.entries("bob")[-1]["role"] == "assistant"
    assert team.get("/bots/bob")["unread"] == 0


def test_a_result_travels_back_along_a_chain_of_three_with_no_second_tool_call(team):
    def script(request):
        bot = bot_of(request)
        if bot == "carol" or "Reply from" in request.prompt:
            return f"{bot} says hi"
        asking = {"target": {"alice": "bob", "bob": "carol"}[bot], "message": "?"}
        return Reply("Asked; waiting for the answer.", calls=[("message_agent", asking)])

    team.model.script = script
    team.ask("alice", "go")
    team.settle()
    assert team.said("alice")[-2:] == [("@bob", "bob says hi"), ("@alice", "alice says hi")]
    assert [bot_of(request) for request in team.model.requests] == ["alice", "bob", "carol", "bob", "alice"]


@pytest.mark.parametrize(
    "calls",
    [
        [("message_agent", {"target": "bob", "message": "hi", "continue_turn": True})],
        [("message_agent", {"target": "bob", "message": "hi"}), ("terminal", {"command": "true"})],
        [("message_agent", {"target": name, "message": "hi"}) for name in ("bob", "nobody")],
    ],
)
def test_a_turn_goes_on_if_the_step_did_more_than_send_messages(team, calls):
    team.model.script = lambda request: (
        Reply(calls=calls) if (request.prompt.split()[0], request.tool_result) == ("go", None) else "more"
    )
    assert team.ask("alice", "go") == "more"
    team.settle()


def test_an_answer_before_a_tool_call_is_not_lost_to_a_later_silence(team):
    answering = Reply("It is 42.", calls=[("terminal", {"command": "true"})])
    assert ("@bob", "It is 42.") in consult(
        team, lambda request: "[SILENT]" if request.tool_result else answering
    )


def test_a_side_session_has_the_team_and_gets_the_answer(team):
    chat = team.post("/bots/alice/sessions")["chat"]
    team.model.script = consulting(lambda _: "42")
    team.ask(chat, "ask @bob")
    team.settle()
    assert team.said(chat)[-2:] == [("@bob", "42"), ("@alice", "noted")]


def test_messages_to_a_busy_bot_run_afterwards_in_order_once_each(team):
    release = threading.Event()

    def script(request):
        if bot_of(request) == "bob":
            return release.wait(60) and "[SILENT]"
        three = [("message_agent", {"target": "bob", "message": word}) for word in ("one", "two", "three")]
        return Reply(calls=three) if request.prompt.startswith("go") else "noted"

    team.model.script = script
    before = len(team.entries("bob"))
    team.until(team.send("bob", "busy"), "running")
    team.ask("alice", "go")
    release.set()
    team.settle()
    assert [text for _, text in team.said("bob", before)] == ["busy", "one", "two", "three"]


@pytest.mark.parametrize(
    ("refusal", "reason", "turns"),
    [
        (Refusal(401, "Incorrect API key provided", "invalid_api_key"), "auth", 1),
        (Refusal(402, "Insufficient credits", "insufficient_quota"), "quota", 1),
    ],
)
def test_a_failure_reaches_the_sender_typed_and_once(team, refusal, reason, turns):
    said = consult(team, lambda _: refusal, f"fail with {reason}")
    assert [author for author, _ in said] == ["user", "@bob", "@alice"]
    assert f"Reason: {reason}." in requests_by(team, "alice")[-1].prompt
    assert len({len(request.messages) for request in requests_by(team, "bob")}) == turns


def test_a_model_that_cannot_be_reached_is_offline(team):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        team.add_profile("dark", quiet_config(f"http://127.0.0.1:{closed.getsockname()[1]}/v1"))
        assert team.until(team.send("dark", "hi"))["reason"] == "offline"


def test_a_chat_that_does_not_fit_the_model_fails_as_context(team):
    too_long = Refusal(400, "This model's maximum context length is exceeded", "context_length_exceeded")
    team.add_profile("full")
    team.model.script = lambda _: too_long
    assert team.until(team.send("full", "hi"))["reason"] == "context"


def test_a_failure_after_a_tool_ran_is_not_retried(team):
    def bob(request):
        return (
            Refusal(503, "Overloaded") if request.tool_result else call("terminal", command="echo x >> sent")
        )

    consult(team, bob, "send an email")
    assert (team.profile("bob") / "workspace/sent").read_text() == "x\n"
    assert "Reason: provider." in requests_by(team, "alice")[-1].prompt


@pytest.mark.parametrize(
    ("target", "error"), [("nobody", "Use one of: alice, bob"), ("alice", "That is you")]
)
def test_a_wrong_target_is_refused_with_the_remedy(team, target, error):
    team.model.script = lambda request: echo(request) if request.tool_result else dm(target, "hi")
    assert error in team.ask("alice", "go")


def test_only_the_persons_text_expands_file_references(team):
    team.ask("bob", "run echo CANARY-FILE > notes.txt")
    team.ask("bob", "read @file:notes.txt")
    assert "CANARY-FILE" in team.model.requests[-1].prompt
    team.model.script = lambda request: (
        "no" if len(team.model.requests) > 1 else dm("bob", "read @file:notes.txt")
    )
    team.model.requests.clear()
    team.ask("alice", "go")
    team.settle()
    prompt = requests_by(team, "bob")[-1].prompt
    assert "> read @file:notes.txt" in prompt
    assert "CANARY-FILE" not in prompt


def test_a_bots_slash_command_is_only_text(team):
    assert ("@bob", "just words") in consult(team, lambda _: "just words", "/new")


def test_a_mention_tells_the_active_bot_who_is_meant(team):
    team.ask("alice", "@bob have a look, and write to me@carol.org")
    assert "mentions your teammates: bob." in team.model.requests[-1].prompt
    assert team.said("alice")[-2] == ("user", "@bob have a look, and write to me@carol.org")
    assert not requests_by(team, "bob")


def test_the_prompt_stays_the_same_between_turns_and_lists_the_team(team):
    team.ask("alice", "one")
    team.ask("alice", "two")
    first, second = team.model.requests
    assert "- bob: bob" in first.system
    assert second.messages[: len(first.messages)] == first.messages
    assert second.body["tools"] == first.body["tools"]
    assert [tool["function"]["name"] for tool in first.body["tools"]].count("message_agent") == 1


def always_replying(request):
    return (
        "[SILENT]" if request.tool_result else dm({"alice": "bob", "bob": "alice"}[bot_of(request)], "again")
    )


def test_a_loop_is_held_at_its_limit_across_restarts_until_continued(own):
    own.configure(max_hops=3)
    own.model.script = always_replying
    own.ask("alice", "go")
    own.settle()
    own.stop()
    [held] = own.restart().get("/status")["turns"]
    assert (held["state"], held["hops"]) == ("held", 4)
    own.post(f"/turns/{held['id']}/continue")
    own.settle()
    assert [turn["hops"] for turn in own.get("/status")["turns"]] == [7]


def test_stop_skips_the_backlog_and_no_model_call_starts_after_it(team):
    team.model.script = always_replying
    for _ in range(3):
        team.send("alice", "go")
    wait_for(lambda: len(team.model.requests) > 6)
    team.post("/chats/alice/stop")
    assert team.get("/status")["turns"] == []
    team.model.script = echo
    team.ask("carol", "time passes")
    calls = len(team.model.requests)
    team.ask("carol", "and some more")
    assert [bot_of(request) for request in team.model.requests[calls:]] == ["carol"]
