import os
import subprocess
import threading

import pytest

from tests.retinue.cli.test_commands import Terminal
from tests.support.hermes import BIN, wait_for
from tests.support.server import call

pytestmark = pytest.mark.hermes


def test_chat_completes_commands_and_offers_the_last_message_for_editing(team, fresh):
    terminal = Terminal([BIN / "retinue", "chat", fresh], dict(team.environment))
    try:
        terminal.expect("/quit")
        os.write(terminal.keyboard, b"/mo")
        terminal.expect("bot's")
        terminal.type("del")
        terminal.expect("alice uses")
        terminal.type("two")
        terminal.expect("echo: two")
        team.settle()
        terminal.type("/edit")
        terminal.expect("two")
        terminal.type(" more")
        terminal.expect("echo: two more")
        terminal.type("/nonsense")
        terminal.expect("no command")
        team.settle()
        assert team.said(fresh)[1:] == [("user", "two more"), ("@alice", "echo: two more")]
    finally:
        terminal.process.kill()
        terminal.process.wait()


def test_a_script_that_steers_gets_the_reply_of_the_turn_that_it_joined(team, fresh):
    go_on = threading.Event()
    step = call("terminal", command="true")
    team.model.script = lambda request: go_on.wait(90) and step if request.prompt == "work" else "In metres."
    team.until(team.send(fresh, "work"), "running")
    command = [BIN / "retinue", "send", fresh, "/steer", "use metres"]
    with subprocess.Popen(command, env=team.environment, stdout=subprocess.PIPE, text=True) as sending:
        wait_for(lambda: len(team.get("/status")["turns"]) == 2)
        go_on.set()
        assert (sending.stdout.read(), sending.wait()) == ("In metres.\n", 0)
