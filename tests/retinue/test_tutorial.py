"""Runs the commands of docs/tutorial.md as they are written there."""

import re
import subprocess
import sys
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from ruamel.yaml import YAML

from retinue.scripted.home import write_offline_home
from retinue.scripted.model import Reply, ScriptedModel
from tests.support.hermes import wait_for
from tests.support.server import PASSWORD, Server, bot_of, quiet_config
from tests.telegram_stickers.fake_telegram import Bot, FakeTelegram

pytestmark = [
    pytest.mark.hermes,
    pytest.mark.timeout(600),
    pytest.mark.skipif(sys.platform != "linux", reason="systemd"),
]
PAGE = Path(__file__).parents[2] / "docs/tutorial.md"
READER, BOT_ID = 123456789, 7000000001
TOKEN = f"{BOT_ID}:{'lead' * 9}"
NEWS = {"tech": "A compiler was released", "science": "A comet was found"}


def commands():
    blocks = re.findall(r"```sh\n(.*?)```", PAGE.read_text(), re.DOTALL)
    return "".join(blocks).replace("\\\n", "").splitlines()


def script(request):
    """The lead asks whom it is told to ask, and reports only what they have answered."""
    if request.prompt.startswith("Message from your teammate"):
        return NEWS[bot_of(request)]
    if request.prompt.startswith("Tell me more"):
        return "It is bright" if NEWS["science"] in str(request.messages) else "About what"
    if answers := re.findall(r"Reply from your teammate \S+:\n> (.*)", request.prompt):
        return f"Report: {', '.join(sorted(answers))}"
    if asked := sorted(set(re.findall(r"@(tech|science)\b", request.prompt))):
        return Reply(calls=[("message_agent", {"target": bot, "message": "What is new?"}) for bot in asked])
    return "Good to meet you"


class Reader:
    """Someone who follows the page, with stand-ins for the model, Telegram and systemd."""

    def __init__(self, folder, model, telegram):
        self.server, self.telegram, self.printed = Server(folder / "hermes", model), telegram, {}
        config = quiet_config(model.url)
        del config["model"]
        write_offline_home(self.server.home, config)
        telegram.bots[TOKEN] = Bot(BOT_ID)
        (tools := folder / "bin").mkdir()
        for name in ("systemctl", "loginctl"):
            (tools / name).write_text("#!/bin/sh\n")
            (tools / name).chmod(0o755)
        self._shell = self.server.environment | {
            "PATH": f"{tools}:{self.server.environment['PATH']}",
            "RETINUE_NEW_PASSWORD": PASSWORD,
            "RETINUE_PASSWORD": PASSWORD,
            "RETINUE_KEY": "scripted",
            "RETINUE_TELEGRAM_TOKEN": TOKEN,
        }

    def follow(self, command):
        # This environment is installed and active already. The tests in tests/install run `scripts/up`.
        if command == "scripts/up":
            self.server.start()
        elif command.startswith("retinue model "):
            self._type(f"retinue model --url {self.server.model.url} --context 200000")
        elif command.startswith("retinue telegram on"):
            self._use_fake_telegram()
            self._type(command)
            self.telegram.receive(READER, "hello", token=TOKEN)
            wait_for(lambda: self.on_phone("Good to meet you"), 150)
        elif command.startswith("retinue routine run"):
            self._type(command)
            wait_for(lambda: self.on_phone(NEWS["science"]), 150)
            wait_for(lambda: any(NEWS["science"] in text for _, text in self.server.said("lead")))
            self.telegram.receive(READER, "Tell me more", token=TOKEN)
            wait_for(lambda: self.on_phone("It is bright"), 150)
        elif command == "retinue service install":
            self._type(command)
            self.server.stop()
            self.server.start()  # As systemd would.
        elif command != "source .venv/bin/activate":
            self._type(command)

    def _type(self, command):
        done = subprocess.run(
            ["bash", "-c", command], env=self._shell, input="", capture_output=True, text=True, timeout=150
        )
        assert done.returncode == 0, f"{command}\n{done.stderr}"
        self.printed[command] = done.stdout

    def _use_fake_telegram(self):
        file, url = self.server.profile("lead") / "config.yaml", self.telegram.url
        extra = {"base_url": f"{url}/bot", "base_file_url": f"{url}/file/bot", "fallback_ips": ["100.64.0.1"]}
        YAML().dump(YAML(typ="safe").load(file) | {"platforms": {"telegram": {"extra": extra}}}, file)

    def output(self, start):
        return next(text for command, text in self.printed.items() if command.startswith(f"retinue {start}"))

    def on_phone(self, text):
        sent = self.telegram.accepted("sendMessage")
        return [one for one in sent if int(one["chat_id"]) == READER and text in one["text"]]


def test_the_tutorial_ends_with_a_report_on_the_phone_and_the_next_one_due_at_eight(tmp_path):
    report = "Report: A comet was found, A compiler was released"
    with ScriptedModel(script) as model, FakeTelegram() as telegram:
        reader = Reader(tmp_path, model, telegram)
        try:
            for command in commands():
                reader.follow(command)
            [routine] = reader.server.get("/routines")["routines"]
        finally:
            reader.server.stop()
    assert "Report: A compiler was released" in reader.output("send")
    assert report in reader.output("routine run")
    assert len(reader.on_phone(report)) == 1
    assert "delivered" in reader.output("routine history")
    assert all(bot in reader.output("usage") for bot in ("lead", *NEWS))
    assert f"{datetime.fromtimestamp(routine['next'][0], ZoneInfo('Europe/Berlin')):%H:%M}" == "08:00"
