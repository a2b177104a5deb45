"""A real `retinue up` on real Hermes, with a scripted model."""

import json
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import httpx
import psutil

from retinue.scripted.home import offline_config, write_offline_home
from retinue.scripted.model import Reply, ScriptedModel
from tests.support.hermes import BIN, HERMES, scratch_environment, wait_for

PASSWORD = "correct horse"
OPEN = ("queued", "running", "waiting")


# What Hermes' /undo does to the last exchange, and what its editors do: write the rest again.
TAKE_BACK = """
import pathlib, sys
from hermes_state import SessionDB
db = SessionDB(pathlib.Path(sys.argv[1]) / "state.db")
id = db.get_compression_tip(db.get_session_by_title("Bot Chat")["id"])
messages = db.get_messages(id)
last = max(index for index, message in enumerate(messages) if message["role"] == "user")
if sys.argv[2] == "undo":
    db.rewind_to_message(id, messages[last]["id"])
else:
    fields = "role", "content", "tool_calls", "tool_call_id"
    db.replace_messages(id, [{name: message[name] for name in fields} for message in messages[:last]])
db.close()
"""


def bot_of(request):
    """The bot that made a model request."""
    found = re.search(r"^You:\n- ([^:]+):", request.system, re.MULTILINE)
    return found and found[1]


def call(name, **arguments):
    return Reply(calls=[(name, arguments)])


def plugin_call(request, name, **arguments):
    """Current Hermes keeps plugin tools behind its catalogue."""
    if name in request.tools:
        return Reply(calls=[(name, arguments)])
    return Reply(calls=[("tool_call", {"name": name, "arguments": arguments})])


def dm(target, message):
    return call("message_agent", target=target, message=message)


def question(request, text, choices):
    """The clarify tool's arguments differ between Hermes releases."""
    asked = {"question": text, "choices": choices}
    several = "questions" in request.tools["clarify"]["parameters"]["properties"]
    return call("clarify", **({"questions": [asked]} if several else asked))


def echo(request):
    """`run COMMAND` runs it and answers with its result. Anything else comes back after "echo: "."""
    if request.tool_result is not None:
        return f"result: {request.tool_result}"
    if "Introduce yourself" in request.prompt:
        return f"Hello, I am {bot_of(request)}."
    line = request.prompt.partition("\n")[0]
    return call("terminal", command=line[4:]) if line.startswith("run ") else f"echo: {line}"


def quiet_config(model_url):
    config = offline_config(model_url)
    config["model"]["supports_vision"] = True
    return config | {"agent": {"api_max_retries": 1, "image_input_mode": "native"}}


class Server:
    def __init__(self, home, model):
        self.home, self.model = home, model
        self.environment = scratch_environment(home) | {
            "RETINUE_WORKERS": os.environ.get("RETINUE_WORKERS", "")
        }
        self.command = [BIN / "retinue", "up"]
        self.process = None

    def start(self, port=0):
        command = [*self.command, "--port", str(port)]
        self.process = subprocess.Popen(command, env=self.environment, stdout=subprocess.PIPE, text=True)
        self.link = next(line.strip() for line in self.process.stdout if "/signin" in line)
        address = json.loads((self.home / "retinue/server.json").read_text())
        self.url, self.token = address["url"], address["token"]
        headers = {"Authorization": f"Bearer {self.token}"}
        self.http = httpx.Client(base_url=f"{self.url}/api", headers=headers, timeout=120)
        # The released server, which the tests of upgrading start, checks none.
        wait_for(lambda: self.get("/status").get("safeguards", {"checked": True})["checked"], 120)
        return self

    def stop(self):
        self.process.terminate()
        return self._reap()

    def kill(self):
        self.process.kill()
        self._reap()

    def _reap(self):
        self.http.close()
        self.process.stdout.close()
        return self.process.wait(60)

    def restart(self):
        return self.start(int(self.url.rpartition(":")[2]))

    def request(self, method, path, *, owner=False, **body):
        """The JSON answer, which must be a success."""
        headers = {"X-Retinue-Password": PASSWORD} if owner else {}
        response = self.http.request(method, path, headers=headers, json=None if method == "GET" else body)
        assert response.is_success, response.text
        return response.json()

    def get(self, path):
        return self.request("GET", path)

    def post(self, path, **body):
        return self.request("POST", path, **body)

    def set_password(self):
        self.request("PUT", "/password", password=PASSWORD)

    def configure(self, **settings):
        self.request("PATCH", "/settings", owner=True, **settings)

    def cli(self, *arguments, input="", **environment):
        return self._run([BIN / "retinue", *arguments], input, environment)

    def hermes(self, *arguments):
        return self._run([HERMES, *arguments], "", {})

    def _run(self, command, input, environment):
        return subprocess.run(
            command, env=self.environment | environment, input=input, capture_output=True, text=True
        )

    def profile(self, name):
        return self.home if name == "default" else self.home / "profiles" / name

    def add_profile(self, name, config=None, **files):
        """A profile made outside Retinue. Much faster than creating a bot."""
        write_offline_home(self.profile(name), quiet_config(self.model.url) | (config or {}))
        for file, text in files.items():
            (self.profile(name) / file).write_text(text)

    def send(self, bot, text, **more):
        return self.post(f"/chats/{bot}/messages", text=text, **more)["turn"]

    def until(self, turn, *states):
        """The turn, once it is in one of the states, or with none given once it has ended."""

        def reached():
            now = self.get(f"/turns/{turn['id']}")
            assert not states or now["state"] in (*states, *OPEN), now
            return now if (now["state"] in states if states else now["state"] not in OPEN) else None

        return wait_for(reached, 120)

    def ask(self, bot, text, **more):
        turn = self.until(self.send(bot, text, **more))
        assert turn["state"] == "done", turn
        return turn["reply"]

    def settle(self):
        wait_for(lambda: all(turn["state"] not in OPEN for turn in self.get("/status")["turns"]), 120)

    def entries(self, chat):
        return self.get(f"/chats/{chat}?limit=1000")["entries"]

    def said(self, chat, since=0):
        """(author, text) of what a person reads in the chat."""
        entries = self.entries(chat)[since:]
        return [(entry["author"], entry["text"]) for entry in entries if entry["role"] != "tool"]

    def events(self, after):
        with self.http.stream("GET", f"/events?after={after}") as response:
            yield from (json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: "))

    def query(self, sql, *values):
        with closing(sqlite3.connect(self.home / "retinue/retinue.db")) as db, db:
            return db.execute(sql, values).fetchall()

    def take_back(self, bot, how="undo"):
        done = self._run([sys.executable, "-c", TAKE_BACK, self.profile(bot), how], "", {})
        assert done.returncode == 0, done.stderr

    def workers(self):
        return {worker["bot"]: worker["pid"] for worker in self.get("/status")["workers"]}

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def open_ask(self):
        return wait_for(lambda: self.get("/status")["asks"])[0]

    def reset(self):
        """Leave nothing running for the next test."""
        for turn in self.get("/status")["turns"]:
            self.post(f"/turns/{turn['id']}/stop")
        self.model.script = echo
        self.model.requests.clear()


@contextmanager
def serving(folder, *bots):
    """A started server with a password, whose home has a model and these profiles."""
    with ScriptedModel(echo) as model:
        # Under pytest, current Hermes refuses a home at ~/.hermes.
        server = Server(folder / "hermes", model)
        for name in ("default", *bots):
            server.add_profile(name)
        server.start().set_password()
        try:
            yield server
        finally:
            server.stop()
