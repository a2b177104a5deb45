"""The programs that `cost.py` gives the same work."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.cost_workloads import BOTS
from benchmarks.workers_subjects import SEED_CHAT, Backend, family
from retinue.hermes.documents import edit_yaml
from retinue.scripted.home import offline_config, write_offline_home
from tests.support.context import pass_time
from tests.support.hermes import scratch_environment, wait_for
from tests.support.server import OPEN, Server

RELEASED = "4661829"
_UNATTENDED = {"approvals": {"mode": "off"}}
_NEVER = "0 0 29 2 *"  # The benchmark starts each run itself.


def _config(model):
    """With Hermes' reviews of memory and skills, which are on by default."""
    config = offline_config(model.url) | _UNATTENDED
    return {name: value for name, value in config.items() if name not in ("memory", "skills")}


class Retinue:
    """This checkout."""

    server_type = Server

    def __init__(self, root, model):
        write_offline_home(root, _config(model))
        self.root, self.server = root, self.server_type(root, model)
        self.server.start().set_password()
        self.server.configure(awake_bots=len(BOTS))
        for name, description in BOTS.items():
            self.server.post("/bots", name=name, description=description)
        self.server.settle()
        for name in BOTS:
            with edit_yaml(self.server.profile(name) / "config.yaml") as config:
                config.update(_UNATTENDED)

    def pass_time(self, seconds):
        pass_time(self.root, seconds)

    def start(self, job):
        if not job.routine:
            self.server.send(job.bot, job.text)
            return
        path = f"/bots/{job.bot}/routines"
        self.server.post(path, name=f"r{job.id}", prompt=job.text, schedule=_NEVER)
        run = self.server.post(f"{path}/r{job.id}/run")["run"]

        def delivered():
            now = self.server.get(f"/routine-runs/{run['id']}")
            return now["state"] not in OPEN and now["delivery"] != "pending"

        wait_for(delivered, 120)

    def is_idle(self):
        return all(turn["state"] not in OPEN for turn in self.server.get("/status")["turns"])

    def close(self):
        self.server.stop()


class _ReleasedServer(Server):
    def __init__(self, home, model):
        super().__init__(home, model)
        source = subprocess.run(["git", "archive", RELEASED, "src/retinue"], capture_output=True, check=True)
        subprocess.run(["tar", "-x", "-C", home.parent], input=source.stdout, check=True)
        self.environment["PYTHONPATH"] += f"{os.pathsep}{home.parent / 'src'}"
        self.command = [sys.executable, "-m", "retinue", "up"]

    def get(self, path):
        """It has no check of its safeguards to wait for."""
        return {"safeguards": {"checked": True}} | super().get(path)


class Released(Retinue):
    """Release 0.1.0, out of this repository's history."""

    server_type = _ReleasedServer


class BotMode:
    """Current Hermes' own: a backend for each bot, as Hermes Desktop has, and `hermes cron`."""

    def __init__(self, root, model, python):
        self.root, self.python, self._running, self._chats = root, python, set(), {}
        self._last_delivery = 0
        write_offline_home(root, _config(model))
        greeting = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hello."}]
        homes = {name: root / "profiles" / name for name in BOTS}
        for name, home in homes.items():
            write_offline_home(home, _config(model))
            meta = {"description": BOTS[name], "ui_meta": {"hermes-bots": {"title": name}}}
            (home / "profile.yaml").write_text(json.dumps(meta))
            (home / "SOUL.md").write_text(f"You are {name}, one of a team of Hermes bots.\n\n{BOTS[name]}\n")
        chats = json.dumps({str(home): greeting for home in homes.values()})
        subprocess.run(
            [python, "-c", SEED_CHAT], env=scratch_environment(root), input=chats.encode(), check=True
        )
        for name, home in homes.items():
            backend = Backend(home, python)
            self._chats[name] = backend, (session := backend.resume())
            backend.turn(session)
            threading.Thread(target=self._follow, args=(name, backend), daemon=True).start()

    def _follow(self, name, backend):
        for frame in map(json.loads, backend.process.stdout):
            if (event := frame.get("params", {}).get("type")) == "message.start":
                self._running.add(name)
            elif event == "message.complete":
                self._running.discard(name)

    def _hermes(self, bot, *arguments):
        command = [Path(self.python).with_name("hermes"), "-p", bot, *arguments]
        environment = scratch_environment(self.root)
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout

    def pass_time(self, seconds):
        pass

    def start(self, job):
        if job.routine:
            made = self._hermes(job.bot, "cron", "create", _NEVER, job.text)
            self._hermes(job.bot, "cron", "run", re.search(r"\b[0-9a-f]{12}\b", made)[0])
        else:
            backend, session = self._chats[job.bot]
            backend._send("prompt.submit", session_id=session, text=job.text)

    def is_idle(self):
        """A message between bots is carried by a process, whose end wakes the sender a moment later."""
        for backend, _ in self._chats.values():
            for process in family(backend.process.pid):
                with suppress(psutil.Error):
                    if any("bot_mode_dm" in word for word in process.cmdline()):
                        self._last_delivery = time.monotonic()
        return not self._running and time.monotonic() - self._last_delivery > 3

    def close(self):
        for backend, _ in self._chats.values():
            backend.close()
