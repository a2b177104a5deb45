"""A real `hermes gateway run` between the fake Bot API and a scripted model."""

import json
import re
import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import telegram_stickers
from retinue.scripted.home import offline_config, write_offline_home
from retinue.scripted.model import Reply, ScriptedModel
from tests.support.hermes import HERMES, scratch_environment, wait_for
from tests.support.server import plugin_call

from .fake_telegram import GUEST, OWNER, TOKEN, FakeTelegram

DESCRIPTION = "A plush toy holds an umbrella. Reactions: rainy day, prepared."
UNPACED = {"setup": False, "cooldown_seconds": 0, "min_messages_between": 0}


def write_home(home, telegram, model, settings, *, token=TOKEN, **config):
    offline = offline_config(model.url)
    config = offline | config | {"plugins": offline["plugins"] | config.get("plugins", {})}
    # 0.19.0 looks Telegram's addresses up unless it is given one, which the test environment keeps undialled.
    extra = {"base_url": f"{telegram.url}/bot", "base_file_url": f"{telegram.url}/file/bot"}
    config["platforms"] = {"telegram": {"enabled": True, "extra": extra | {"fallback_ips": ["100.64.0.1"]}}}
    config["plugins"] |= {
        "enabled": ["telegram-stickers"],
        "entries": {"telegram-stickers": {"settings": settings}},
    }
    write_offline_home(home, config)
    (home / ".env").write_text(
        f"TELEGRAM_BOT_TOKEN={token}\nTELEGRAM_ALLOWED_USERS={OWNER},{GUEST}\nTELEGRAM_HOME_CHANNEL={OWNER}\n"
    )
    shutil.copytree(
        Path(telegram_stickers.__file__).parent, home / "plugins/telegram-stickers", dirs_exist_ok=True
    )


def tool(name, text="", **arguments):
    """A step of the model that calls a sticker tool, through tool_call where Hermes hides it."""

    def step(request):
        return Reply(text, plugin_call(request, f"telegram_sticker_{name}", **arguments).calls)

    return step


class Gateway:
    def __init__(self, home, telegram):
        self.home = home
        self.telegram = telegram
        self.model = ScriptedModel(self._answer)
        self.steps = []
        # What the chat model was asked, and where Telegram's log stood, when the last exchange began.
        self.requests = []
        self.mark = 0

    def _answer(self, request):
        if '"image_url"' in json.dumps(request.messages):
            return DESCRIPTION
        self.requests.append(request)
        step = self.steps.pop(0) if self.steps else "Noted."
        return step(request) if callable(step) else step

    @contextmanager
    def running(self, bots=1):
        started = len(self.telegram.calls)
        with (self.home / "gateway.out").open("a") as log:
            process = subprocess.Popen(
                [HERMES, "gateway", "run"],
                env=scratch_environment(self.home) | {"HERMES_TELEGRAM_TEXT_BATCH_DELAY_SECONDS": "0"},
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

        def is_ready():
            assert process.poll() is None, (self.home / "gateway.out").read_text()
            polls = [call.bot for call in self.telegram.calls[started:] if call.method == "getUpdates"]
            return sum(polls.count(bot) > 2 for bot in set(polls)) == bots

        try:
            wait_for(is_ready, 150)
            yield self
        finally:
            # After a kill, Hermes would resume the last conversations at its next start.
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(60)
            process.kill()

    def script(self, *steps):
        self.steps, self.requests, self.mark = list(steps), [], len(self.telegram.calls)

    @property
    def texts(self):
        """Everything written to a chat in the last exchange, drafts and edits included, without Markdown."""
        calls = self.telegram.calls[self.mark :]
        return [
            re.sub(r"\\(.)", r"\1", call.parameters["text"]) for call in calls if "text" in call.parameters
        ]

    @property
    def stickers(self):
        return self.telegram.accepted("sendSticker", self.mark)

    def wait_for_text(self, text):
        return wait_for(lambda: next((found for found in self.texts if text in found), None), 90)

    def settle(self, chat, **where):
        """A command waits for the chat's turn to end, so after its answer nothing more will come."""
        mark = len(self.telegram.calls)
        self.telegram.receive(chat, "/stickers help", **where)
        wait_for(
            lambda: any(
                "In any chat" in sent["text"] for sent in self.telegram.accepted("sendMessage", mark)
            ),
            90,
        )

    def ask(self, chat, content, *steps, **where):
        """Send a message, have the model take `steps`, and wait for the turn's end. Returns its id."""
        self.script(*steps)
        message_id = self.telegram.receive(chat, content, **where)
        wait_for(lambda: self.requests and not self.steps, 90)
        self.settle(chat, **where)
        return message_id

    @property
    def replies(self):
        """Hermes notes an interruption when a message comes just as the last command's answer leaves."""
        return [
            text
            for text in self.texts
            if not re.search("In any chat|[Ii]nterrupt|[Rr]edirect|busy.ack", text)
        ]

    def command(self, chat, text, **where):
        self.script()
        self.telegram.receive(chat, text, **where)
        return wait_for(lambda: self.texts, 90)[0]

    def hermes(self, *arguments):
        environment = scratch_environment(self.home)
        return subprocess.run(
            [HERMES, *arguments],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=150,
        )


@contextmanager
def prepared_gateway(folder, settings, **config):
    with FakeTelegram() as telegram:
        gateway = Gateway(folder / "home", telegram)
        with gateway.model:
            write_home(gateway.home, telegram, gateway.model, settings, **config)
            yield gateway
