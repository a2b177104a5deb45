import json
import os
import pty
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import retinue
from retinue.hermes.documents import edit_yaml
from retinue.scripted.model import Refusal
from tests.support.hermes import BIN, HERMES, scratch_environment
from tests.support.server import PASSWORD, Server, bot_of, dm, echo

pytestmark = pytest.mark.hermes


def consulting(request):
    if bot_of(request) == "bob":
        return "forty-two"
    if request.prompt.startswith("ask"):
        return dm("bob", "what is it?")
    return "Bob says forty-two." if "Reply" in request.prompt else echo(request)


def test_send_reads_standard_input_as_windows_saves_it(team):
    done = team.cli("send", "@Alice", "-", input="\ufeffпривет\r\nsecond line\r\n", PYTHONIOENCODING="ascii")
    assert (done.returncode, done.stdout, done.stderr) == (0, "echo: привет\n", "")
    assert team.get("/bots/alice")["unread"] == 0
    assert team.model.requests[-1].prompt == "привет\nsecond line"
    assert json.loads(team.cli("history", "alice", "--json", "-n", "1").stdout)[0]["text"] == "echo: привет"


@pytest.mark.parametrize(
    "command", [["send", "alice", "-"], ["chat", "alice"], ["routine", "new", "alice", "a", "in 2h", "-"]]
)
@pytest.mark.parametrize(
    ("text", "error"),
    [("h\0i\0", "Save it as UTF-8"), ("a" * 2_000_000, "Give less text")],
    ids=["utf-16", "long"],
)
def test_standard_input_that_cannot_be_used_is_refused(team, command, text, error):
    assert (error in team.cli(*command, input=text).stderr, team.model.requests) == (True, [])


def test_new_in_an_ordinary_session_starts_another(team):
    first = team.cli("sessions", "carol", "--new").stdout.strip()
    said = team.cli("chat", first, input="\ufeffbefore\r\n/new\r\nafter\r\n").stdout
    assert "echo: before" in said and "echo: after" in said
    assert [len(request.messages) for request in team.model.requests] == [2, 2]
    listing = team.cli("sessions", "carol").stdout
    assert "before" in listing and "after" in listing


def test_send_fails_with_the_reason(team):
    team.model.script = lambda _: Refusal(401, "Incorrect API key")
    done = team.cli("send", "alice", "hi")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert done.stderr.startswith("retinue: auth: ")


def test_send_can_wait_for_teammates(team):
    team.model.script = consulting
    assert team.cli("send", "alice", "ask", "--wait").stdout == "Bob says forty-two.\n"
    assert team.cli("send", "alice", "ask").stdout == "Asked bob.\n"
    team.settle()


def test_a_bots_text_cannot_drive_the_terminal(team):
    team.model.script = lambda _: "safe\x1b]0;title\x07\rtext"
    assert not re.search("[\x1b\x07\r]", team.cli("send", "alice", "hi").stdout)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["send", "nobody", "hi"], "`retinue bots` lists them"),
        (["send", "a/b", "hi"], "no slash"),
        (["send", "alice", " "], "empty"),
        (["send", "alice", b"caf\xe9"], "not UTF-8"),
        (["room", "new", b"caf\xe9", "alice", "bob"], "not UTF-8"),
        (["send", "alice", "hi", "--attach", "/dev/zero"], "over 20 MB"),
        (["history", "alice", "-n", "0"], "above 0"),
        (["send", "alice"], "See `retinue send --help`"),
        (["bot", "edit", "alice", "--soul", "/dev/null"], "is empty"),
        (["history", "nobody"], "no bot"),
        (["config", "idle_minutes", "soon"], "must be a number"),
        (["config", "public_url", "bots.example.org/x"], "such as https://"),
        (["model", "--url", "localhost:11434"], "Give one like http://"),
        (["config", "colour", "red"], "no such field"),
        (["retry", "nothing"], "no turn"),
        (["up"], "already running at http://127.0.0.1:"),
    ],
)
def test_bad_input_gets_one_line(team, arguments, error):
    done = team.cli(*arguments)
    assert (done.returncode > 0, done.stderr.count("\n"), error in done.stderr) == (True, 1, True), (
        done.stderr
    )


class Terminal:
    def __init__(self, command, environment):
        self.keyboard, screen = pty.openpty()
        environment |= {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
        self.process = subprocess.Popen(
            command, env=environment, stdin=screen, stdout=screen, stderr=screen, start_new_session=True
        )
        os.close(screen)
        self.unread = ""

    def expect(self, text):
        while text not in self.unread:
            self.unread += os.read(self.keyboard, 4096).decode(errors="ignore")
        self.unread = self.unread.partition(text)[2]

    def type(self, line):
        os.write(self.keyboard, line.encode() + b"\r")


def test_chat_shows_a_teammates_answer_and_takes_an_approval(team):
    (doomed := team.profile("alice") / "workspace/junk").mkdir(parents=True)
    team.model.script = consulting
    terminal = Terminal([BIN / "retinue", "chat", "alice"], dict(team.environment))
    try:
        terminal.expect("/quit")
        terminal.type("ask")
        terminal.expect("bob replies: forty-two")
        terminal.expect("alice: Bob says forty-two.")
        terminal.type("run rm -rf junk")
        terminal.expect("Allow?")
        terminal.type("y")
        terminal.expect("Owner's password:")
        terminal.type(PASSWORD)
        terminal.expect("alice: result:")
        terminal.type("/quit")
        assert (terminal.process.wait(30), doomed.exists()) == (0, False)
    finally:
        terminal.process.kill()


def test_commands_say_how_to_start_the_server(tmp_path):
    done = Server(tmp_path / "hermes", None).cli("bots")
    assert (done.returncode, "Start it with `retinue up`" in done.stderr) == (1, True)


def test_a_home_written_by_a_newer_hermes_is_refused_untouched(tmp_path):
    server = Server(tmp_path / "hermes", None)
    server.home.mkdir()
    (server.home / "config.yaml").write_text("_config_version: 9999\n")
    assert "`hermes retinue up`" in server.cli("up", "--port", "0").stderr
    assert sorted(path.name for path in server.home.iterdir()) == ["config.yaml", "retinue"]


def test_as_a_hermes_plugin_it_serves_and_keeps_the_main_profiles_keys_from_bots(own):
    own.stop()
    shutil.copytree(Path(retinue.__file__).parent, own.home / "plugins/retinue")
    with edit_yaml(own.home / "config.yaml") as config:
        config["plugins"]["enabled"] = ["retinue"]
    (own.home / ".env").write_text("MAIN_ONLY=canary\nTZ=Pacific/Chatham\n")
    own.command = [HERMES, "retinue", "up"]
    own.start()
    assert '"output": "[]"' in own.ask("alice", "run echo [$MAIN_ONLY$TZ]")
    assert own.hermes("retinue", "send", "nobody", "hi").returncode == 1
    with edit_yaml(own.home / "config.yaml") as config:
        config["plugins"]["enabled"] = []
    assert own.process.wait(30) == 0
    assert "Bot Chat" in own.hermes("-p", "alice", "sessions", "list").stdout


def test_down_ends_the_server(own):
    assert (own.cli("down").returncode, own.process.wait(30)) == (0, 0)


def test_the_demo_runs_with_no_key_and_leaves_nothing_behind(tmp_path):
    environment = scratch_environment(tmp_path / "unused") | {"TMPDIR": str(tmp_path)}
    command = [BIN / "retinue", "demo", "--port", "0"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as demo:
        try:
            home = next(line for line in demo.stdout if "HERMES_HOME=" in line).partition("=")[2].strip()
            next(line for line in demo.stdout if "/signin#" in line)
            client = Server(Path(home), None)
            assert "scripted model" in client.cli("status").stdout
            said = client.cli("chat", "writer", input="ask @researcher about octopuses\n").stdout
            assert "researcher replies: You asked “What do you know of octopuses?”" in said
        finally:
            demo.send_signal(signal.SIGINT)
    assert (demo.returncode, Path(home).exists(), (tmp_path / "unused").exists()) == (0, False, False)
