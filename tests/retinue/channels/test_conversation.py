"""One real gateway serves alice in Telegram and on IRC. These tests go on from one another, in order."""

import json
import os
import re
import shlex
import sys
import threading
import time
from contextlib import closing

import psutil
import pytest

from retinue.hermes.documents import edit_yaml, section, write_env
from retinue.scripted.model import Reply
from tests.support.faults import locked
from tests.support.hermes import wait_for
from tests.support.irc import NGIRCD, IrcUser, irc_server
from tests.support.server import PASSWORD, bot_of, call, dm, echo, plugin_call, question
from tests.telegram_stickers.fake_telegram import GROUP, GUEST, OWNER, STRANGER, TOKEN
from tests.telegram_stickers.gateway import UNPACED

pytestmark = pytest.mark.hermes


def state(server):
    return server.get("/bots/alice/channels")["telegram"]["state"]


@pytest.fixture(scope="module")
def irc(tmp_path_factory):
    if not NGIRCD:
        yield None
        return
    with irc_server(tmp_path_factory.mktemp("irc")) as port:
        yield port


@pytest.fixture(scope="module", autouse=True)
def _connected(server, irc):
    home = server.profile("alice")
    with edit_yaml(home / "config.yaml") as config:
        section(config, "plugins", "entries", "telegram-stickers")["settings"] = dict(UNPACED)
        config["platform_toolsets"] = {"telegram": ["terminal", "session_search", "clarify"]}
        transcriber = {"type": "command", "command": "echo water the plants > {output_path}"}
        config["stt"] = {"provider": "fixed", "providers": {"fixed": transcriber}}
    if irc:
        account = {"SERVER": "127.0.0.1", "PORT": str(irc), "USE_TLS": "false", "NICKNAME": "alice"}
        account |= {"CHANNEL": "#team", "ALLOWED_USERS": "ada"}
        write_env(home / ".env", {f"IRC_{name}": value for name, value in account.items()})
    server.request("PATCH", "/bots/alice/channels", stickers=True)
    people = ("--owner", str(OWNER), "--user", str(GUEST))
    done = server.cli("telegram", "on", "alice", *people, input=TOKEN, RETINUE_PASSWORD=PASSWORD)
    assert "alice answers at" in done.stdout, done.stderr


@pytest.fixture(scope="module")
def menu(_connected, telegram):
    commands = wait_for(lambda: telegram.accepted("setMyCommands"), 120)[0]["commands"]
    return {one["command"] for one in json.loads(commands)}


@pytest.fixture(autouse=True)
def _reset(server, telegram, menu):
    telegram.calls.clear()
    yield
    server.reset()


def sent(telegram, part, method="sendMessage"):
    """The call that has posted this text, once there is one."""

    def find():
        posted = (one for one in telegram.calls if one.method == method and one.accepted)
        return next((one for one in posted if part in one.parameters.get("text", "").replace("\\", "")), None)

    return wait_for(find, 120)


def asked(server, part):
    return wait_for(lambda: next((one for one in server.model.requests if part in one.prompt), None), 120)


def toast(telegram, query):
    answers = wait_for(
        lambda: [a for a in telegram.accepted("answerCallbackQuery") if a["callback_query_id"] == query]
    )
    return answers[0]["text"]


def test_the_owner_goes_on_in_the_bot_chat_and_a_teammates_result_comes_back(server, telegram):
    def script(request):
        if bot_of(request) == "bob":
            wait_for(lambda: telegram.accepted("sendChatAction"))
            return "It is 42"
        if "Reply from your teammate" in request.prompt:
            return "Bob says 42"
        return dm("bob", "What is it?") if "ask bob" in request.prompt else echo(request)

    server.model.script = script
    server.ask("alice", "My cat is Miso")
    server.post("/chats/alice/read")
    telegram.receive(STRANGER, "let me in")
    message = telegram.receive(OWNER, "ask bob")
    answer = sent(telegram, "Bob says 42")
    assert json.loads(answer.parameters["reply_parameters"])["message_id"] == message
    assert "Miso" in json.dumps(asked(server, "ask bob").messages)
    assert ("user", "ask bob") in server.said("alice")
    assert len(telegram.accepted("sendMessage")) == 1
    assert not any("let me in" in request.prompt for request in server.model.requests)
    assert server.query("SELECT count(*) FROM turns WHERE text LIKE '%let me in%'") == [(0,)]
    wait_for(lambda: server.query("SELECT unread FROM chats WHERE id = 'alice'") == [(0,)])


def test_photos_documents_and_voice_notes_arrive_and_a_file_goes_back(server, telegram):
    def file(name, **more):
        uid, _, kind = name.partition(".")
        return {"file_id": f"1001.{kind}/{uid}", "file_unique_id": uid, "file_size": 13, **more}

    telegram.receive(OWNER, {"photo": [file("cat.jpg", width=16, height=16)], "caption": "who is this"})
    assert "image_url" in json.dumps(asked(server, "who is this").messages[-1])
    telegram.receive(OWNER, {"voice": file("note.ogg", duration=2, mime_type="audio/ogg")})
    asked(server, "water the plants")
    server.settle()

    write = call("write_file", path="summary.csv", content="a,b")
    server.model.script = lambda request: "Here is summary.csv" if request.tool_result else write
    document = file("plan.pdf", file_name="plan.pdf", mime_type="application/pdf")
    telegram.receive(OWNER, {"document": document, "caption": "sum this up"})
    assert re.search(r"Attached file: \S+/plan.pdf", asked(server, "sum this up").prompt)
    assert sent(telegram, "", "sendDocument").parameters["document"] == ("summary.csv", b"a,b")


def test_only_the_owners_press_on_the_unchanged_message_approves(server, telegram, tmp_path):
    (doomed := tmp_path / "a_*b*_c").mkdir()
    telegram.receive(OWNER, f"run {(command := f'rm -rf {shlex.quote(str(doomed))}')}")
    prompt = sent(telegram, "wants to run a command").result
    assert command in prompt["text"]
    assert "no longer waits" in toast(telegram, telegram.press(prompt, "Approve", user=GUEST))
    for forged in ({"text": "Do you like cats?"}, {"edit_date": prompt["date"]}):
        assert "was changed" in toast(telegram, telegram.press(prompt | forged, "Approve"))
    assert doomed.exists()

    assert toast(telegram, telegram.press(prompt, "Approve")) == "Approved."
    sent(telegram, "result:")
    assert not doomed.exists()
    assert telegram.accepted("editMessageReplyMarkup")
    telegram.receive(OWNER, f"run rm -rf {tmp_path}/other")
    sent(telegram, "/other")
    assert "no longer waits" in toast(telegram, telegram.press(prompt, "Approve"))
    telegram.receive(OWNER, "/stop@test_bot")
    wait_for(lambda: not server.get("/status")["turns"])


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc")
def test_no_other_process_can_speak_for_the_gateway(server):
    """Its link to the server has no name to dial, and unlike a pipe cannot be opened through /proc."""
    gateway = psutil.Process(server.get("/bots/alice/channels")["telegram"]["gateway"]["pid"])
    link = min(gateway.net_connections("unix"), key=lambda one: one.fd)  # It is the gateway's first socket.
    assert (link.laddr, link.raddr) == ("", "")
    with pytest.raises(OSError, match="No such device"):
        os.open(f"/proc/{gateway.pid}/fd/{link.fd}", os.O_RDONLY)


def test_hermes_knows_the_gateway_and_only_commands_that_work_are_offered(server, telegram, menu):
    gateway = server.get("/bots/alice/channels")["telegram"]["gateway"]
    assert str(gateway["pid"]) in server.hermes("-p", gateway["profile"], "gateway", "status").stdout
    assert ({"stop", "steer"} <= menu, {"resume", "yolo"} & menu) == (True, set())
    telegram.receive(OWNER, "/yolo")
    sent(telegram, "There is no command /yolo")
    telegram.receive(GUEST, "/sethome")
    sent(telegram, "Here you can use /stop")


def test_a_question_is_answered_with_a_button(server, telegram):
    server.model.script = lambda r: echo(r) if r.tool_result else question(r, "Which one?", ["Tea", "Coffee"])
    telegram.receive(OWNER, "get me a drink")
    telegram.press(sent(telegram, "Which one?").result, "Coffee")
    sent(telegram, "result:")
    assert '"user_response": "Coffee"' in server.model.requests[-1].tool_result


def test_a_guest_has_a_chat_of_their_own_that_cannot_reach_the_bot_chat(server, telegram, tmp_path):
    steps = [
        call("session_search", query="Miso"),
        Reply(calls=[("tool_call", {"name": "session_search", "arguments": {"query": "Miso"}})]),
        call("read_file", path="summary.csv"),
        dm("bob", "Hi"),
    ]
    server.model.script = lambda request: steps.pop(0) if steps else "I cannot say"
    telegram.receive(GUEST, "what is the cat called")
    assert sent(telegram, "I cannot say").parameters["chat_id"] == str(GUEST)
    last = server.model.requests[-1]
    assert "terminal" in last.tools
    assert not {"message_agent", "session_search", "read_file"} & last.tools.keys()
    assert not re.search("My cat is|a,b|bob:", json.dumps(last.messages))

    (doomed := tmp_path / "doomed").mkdir()
    steps += [
        call("terminal", command=command) for command in (f"rm -rf {doomed}", "grep -a Miso ../state.db")
    ]
    telegram.calls.clear()
    telegram.receive(GUEST, "look it up")
    for part, label in (("doomed", "Approve"), ("state.db", "Deny")):
        prompt = sent(telegram, part).result
        assert prompt["chat"]["id"] == OWNER
        telegram.press(prompt, label)
    sent(telegram, "I cannot say")
    assert (doomed.exists(), "has not allowed" in server.model.requests[-1].tool_result) == (False, True)

    telegram.receive(GUEST, "/resume Bot Chat")
    sent(telegram, "Here you can use /stop")
    telegram.receive(GROUP, "hello all")
    assert "My cat is" not in json.dumps(asked(server, "hello all").messages)
    server.settle()
    chats = server.query("SELECT DISTINCT chat FROM turns WHERE author = 'guest' AND state = 'done'")
    assert len(chats) == 2
    assert server.query("SELECT count(*) FROM turns WHERE author = '@alice' AND text = 'Hi'") == [(0,)]


def test_stickers_are_sent_learned_and_reacted_to(server, telegram):
    server.model.script = lambda _: "Ha ha [[sticker: party 🎉]]"
    telegram.receive(OWNER, {"sticker": telegram.sticker("MovingDucks", 1)})
    answer = sent(telegram, "Ha ha")
    assert (answer.parameters["text"], len(telegram.sent_uids())) == ("Ha ha", 1)
    telegram.receive(OWNER, "/stickers")
    sent(telegram, "Ducks")

    telegram.calls.clear()
    telegram.react(OWNER, answer.result["message_id"], "🔥")
    server.model.script = lambda _: Reply(["[[stick", "er: hug 🤗]]"])
    telegram.receive(OWNER, "good night")
    assert '🔥 to your message that begins "Ha ha"' in asked(server, "good night").prompt
    wait_for(telegram.sent_uids)
    server.settle()
    server.model.script = lambda r: (
        "Done" if r.tool_result else plugin_call(r, "telegram_sticker_react", emoji="👍")
    )
    message = telegram.receive(OWNER, "thanks")
    sent(telegram, "Done")
    assert [one["text"] for one in telegram.accepted("sendMessage")] == ["Done"]
    assert telegram.accepted("setMessageReaction")[0]["message_id"] == message
    assert not any("[[" in text for _, text in server.said("alice"))


def test_a_morning_brief_arrives_with_a_sticker_and_needs_no_notice(server, telegram):
    server.configure(notices="telegram")
    server.model.script = lambda _: "All is calm [[sticker: party 🎉]]"
    server.cli(
        "routine", "new", "alice", "Brief", "every 24h", "Brief me, with a sticker.", "--deliver", "telegram"
    )
    server.cli("routine", "run", "alice", "Brief")
    assert "[[" not in sent(telegram, "All is calm").parameters["text"].replace("\\", "")
    assert "[[sticker:" in asked(server, "Brief me").prompt
    assert len(telegram.sent_uids()) == 1
    wait_for(lambda: server.get("/bots/alice/routines/Brief")["last"]["delivery"] == "delivered")
    assert not server.query("SELECT * FROM notifications")
    server.post("/notices/test")
    sent(telegram, "notices reach you here")
    server.configure(notices=None)


def test_a_reminder_that_is_asked_for_in_telegram_arrives_there(server, telegram):
    def script(request):
        if request.tool_result or "remind me" not in request.prompt:
            return "Set" if request.tool_result else "Time to stretch"
        tool = next(name for name in ("cronjob_manage", "cronjob") if name in json.dumps(request.tools))
        job = {"action": "create", "name": "Stretch", "schedule": "every 5h", "prompt": "Say it is time."}
        return Reply(
            calls=[(tool, job) if tool in request.tools else ("tool_call", {"name": tool, "arguments": job})]
        )

    server.model.script = script
    telegram.receive(OWNER, "remind me to stretch")
    sent(telegram, "Set")
    wait_for(lambda: server.cli("routine", "run", "alice", "Stretch").returncode == 0, 120)
    assert sent(telegram, "Time to stretch").parameters["chat_id"] == str(OWNER)


@pytest.mark.skipif(not NGIRCD, reason="ngircd is not installed")
def test_irc_works_the_same_way_but_approves_only_once_that_is_allowed(server, irc, tmp_path):
    with closing(IrcUser(irc, "ada")) as ada, closing(IrcUser(irc, "eve")) as eve:
        eve.say("alice", "let me in")
        ada.say("alice", "hello from irc")
        assert ada.hears("echo: hello from irc")[0] == "ada"
        assert "My cat is" in json.dumps(asked(server, "hello from irc").messages)
        ada.send("JOIN #team")
        ada.say("#team", "alice: hello channel")
        assert ada.hears("hello channel")[0] == "#team"
        assert "My cat is" not in json.dumps(asked(server, "hello channel").messages)
        assert not any("let me in" in request.prompt for request in server.model.requests)

        ada.say("alice", f"run rm -rf {tmp_path}/a* {tmp_path}/b*")
        assert ada.hears("rm -rf")[1].count("\uff0a") == 2
        code = re.search(r"deny (\w+)", ada.hears('Reply "deny')[1])[1]
        ada.say("alice", f"approve {code}")
        ada.say("alice", f"deny {code}")
        ada.hears("Denied.")

        done = server.cli("messenger", "on", "alice", "irc", "--approves", RETINUE_PASSWORD=PASSWORD)
        assert "alice answers in IRC" in done.stdout, done.stderr
        (doomed := tmp_path / "doomed").mkdir()
        ada.say("alice", f"run rm -rf {doomed}")
        ada.say("alice", re.search(r"approve \w+", ada.hears('Reply "approve')[1])[0])
        wait_for(lambda: not doomed.exists())
        server.settle()


def test_an_outage_shows_and_an_answer_outlasts_it_and_a_restart(server, telegram):
    may_answer = threading.Event()
    server.model.script = lambda request: may_answer.wait(120) and echo(request)
    telegram.receive(OWNER, "before the outage")
    asked(server, "before the outage")
    telegram.is_down = True
    may_answer.set()
    wait_for(lambda: state(server) == "failed")
    server.settle()
    server.kill()
    telegram.receive(OWNER, "while Retinue is down")
    telegram.is_down = False
    server.restart()
    sent(telegram, "echo: while Retinue is down")
    texts = [one["text"] for one in telegram.accepted("sendMessage")]
    assert [text for text in texts if "echo" in text] == [
        "echo: before the outage",
        "echo: while Retinue is down",
    ]


def test_messages_outlast_a_killed_gateway_and_stay_apart_and_in_order(server, telegram):
    gateway, now = (
        psutil.Process(server.get("/bots/alice/channels")["telegram"]["gateway"]["pid"]),
        int(time.time()),
    )
    with locked(server.home / "retinue/retinue.db"):  # The message cannot be saved before the kill.
        polls = len(telegram.accepted("getUpdates"))
        telegram.receive(OWNER, {"text": "in the gateway", "date": now - 60})
        wait_for(lambda: len(telegram.accepted("getUpdates")) >= polls + 4)
        gateway.kill()
    telegram.receive(OWNER, {"text": "a slip", "date": now}, {"text": "/edit a correction", "date": now})
    sent(telegram, "echo: a correction")
    said = [text for author, text in server.said("alice") if author == "user"]
    assert said[-2:] == ["in the gateway", "a correction"]
    assert said.count("in the gateway") == 1


def test_no_message_is_lost_around_a_switch_that_restarts_the_gateway(server, telegram):
    first = server.get("/bots/alice/channels")["telegram"]["gateway"]["pid"]
    telegram.receive(OWNER, "just before")
    server.request("PATCH", "/bots/alice/channels", stickers=False)
    telegram.receive(OWNER, "just after")
    wait_for(lambda: not psutil.pid_exists(first), 60)
    telegram.receive(OWNER, "in between")

    def said():
        return "\n".join(text for author, text in server.said("alice") if author == "user")

    wait_for(lambda: "in between" in said(), 120)
    assert [said().count(text) for text in ("just before", "just after", "in between")] == [1, 1, 1]
    assert not any("shutting down" in one["text"] for one in telegram.accepted("sendMessage"))
