"""The bots that `workers.py` measures, and the programs that run them."""

import itertools
import json
import random
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from retinue.scripted.home import write_offline_home
from tests.support.hermes import scratch_environment, wait_for
from tests.support.server import Server, quiet_config

SESSION = "20260101_090000_b07b07"
WORDS = ["the", "a", "and", "of", "report", "build", "meeting", "draft", "invoice", "check", "server", "plan"]
SEED_CHAT = f"""
import json, pathlib, sys
from hermes_state import SessionDB
for home, messages in json.load(sys.stdin).items():
    db = SessionDB(pathlib.Path(home) / "state.db")
    db.create_session("{SESSION}", source="tui")
    db.set_session_title("{SESSION}", "Bot Chat")
    for message in messages:
        db.append_message("{SESSION}", **message)
    db.close()
"""


def prose(chance, fewest, most):
    return " ".join(chance.choices(WORDS, k=chance.randint(fewest, most))).capitalize() + "."


def history(chance):
    """Endless exchanges, a third of them with a tool call."""
    for number in itertools.count():
        yield {"role": "user", "content": prose(chance, 5, 40)}
        if number % 3 == 0:
            function = {"name": "terminal", "arguments": json.dumps({"command": f"cat notes-{number}.txt"})}
            call = {"id": f"call_{number}", "type": "function", "function": function}
            yield {"role": "assistant", "content": "", "tool_calls": [call]}
            result = json.dumps({"output": prose(chance, 20, 200), "exit_code": 0})
            yield {"role": "tool", "content": result, "tool_call_id": call["id"], "tool_name": "terminal"}
        yield {"role": "assistant", "content": prose(chance, 10, 120)}


def write_bots(root, model, bots, python=sys.executable):
    """`bots` maps each name to its numbers of messages and skills."""
    config = quiet_config(model.url)
    config["model"]["context_length"] = 2_000_000  # No compaction.
    write_offline_home(root, config)
    chats = {}
    for name, (messages, skills) in bots.items():
        home, chance = root / "profiles" / name, random.Random(name)
        write_offline_home(home, config)
        (home / "workspace").mkdir()
        for number in range(skills):
            folder = home / f"skills/topic-{number % 9}/skill-{number}"
            folder.mkdir(parents=True)
            head = f"name: skill-{number}\ndescription: {prose(chance, 8, 25)}\nversion: 1.0.0"
            tags = f"metadata:\n  hermes:\n    tags: [{', '.join(chance.sample(WORDS, 4))}]"
            (folder / "SKILL.md").write_text(f"---\n{head}\n{tags}\n---\n\n{prose(chance, 300, 1500)}\n")
        chats[str(home)] = chat = list(itertools.islice(history(chance), messages))
        while chat and (chat[-1]["role"] != "assistant" or "tool_calls" in chat[-1]):
            chat.pop()
    environment = scratch_environment(root)
    subprocess.run([python, "-c", SEED_CHAT], env=environment, input=json.dumps(chats), text=True, check=True)


def family(pid):
    return [process := psutil.Process(pid), *process.children(recursive=True)]


def megabytes(processes):
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 1e6


class Backend:
    """Hermes' own backend, unchanged."""

    def __init__(self, home, python=sys.executable):
        self.process = subprocess.Popen(
            [python, "-m", "tui_gateway.entry"],
            env=scratch_environment(home),
            cwd=home,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def _until(self, wanted):
        return next(frame for frame in map(json.loads, self.process.stdout) if wanted(frame))

    def _send(self, method, **params):
        frame = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
        self.process.stdin.write(json.dumps(frame).encode() + b"\n")
        self.process.stdin.flush()

    def resume(self, **profile):
        self._send("session.resume", session_id=SESSION, omit_messages=True, **profile)
        return self._until(lambda frame: frame.get("id") == "session.resume")["result"]["session_id"]

    def turn(self, session):
        """Returns the time of the first token."""
        self._send("prompt.submit", session_id=session, text="Hello")
        self._until(lambda frame: frame.get("params", {}).get("type") == "message.delta")
        first_token = time.time()
        self._until(lambda frame: frame.get("params", {}).get("type") == "message.complete")
        return first_token

    def close(self):
        for process in family(self.process.pid):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.communicate()


class StockBackends:
    """One backend for each awake bot."""

    def __init__(self, root):
        self.root, self.awake = root, {}

    def turn(self, bot):
        if bot not in self.awake:
            backend = Backend(self.root / "profiles" / bot)
            self.awake[bot] = backend, backend.resume()
        backend, session = self.awake[bot]
        return backend.turn(session)

    def processes(self):
        return [process for backend, _ in self.awake.values() for process in family(backend.process.pid)]

    def sleep(self):
        while self.awake:
            self.awake.popitem()[1][0].close()

    close = sleep


class SharedBackend:
    """Current Hermes' one backend for all profiles."""

    def __init__(self, root, python):
        self.backend = Backend(root, python)

    def turn(self, bot):
        return self.backend.turn(self.backend.resume(profile=bot))

    def processes(self):
        return family(self.backend.process.pid)

    def close(self):
        self.backend.close()


class Retinue:
    """The whole service, through its HTTP API."""

    def __init__(self, root, model):
        self.server = Server(root, model)
        self.server.environment["RETINUE_WORKERS"] = "fork"
        self.server.start().set_password()
        self.server.configure(awake_bots=8)

    def turn(self, bot):
        with self.server.http.stream("GET", "/events") as stream:
            events = (json.loads(line[6:]) for line in stream.iter_lines() if line.startswith("data: "))
            turn = self.server.send(bot, "Hello")
            next(e for e in events if e["type"] == "live" and e["data"]["turn"] == turn["id"])
            first_token = time.time()
        assert self.server.until(turn)["state"] == "done"
        return first_token

    def processes(self):
        return family(self.server.process.pid)

    def sleep(self):
        workers = self.server.get("/status")["workers"]
        assert all(worker["kind"] == "forked" for worker in workers), workers
        self.server.configure(idle_minutes=0.0001)
        wait_for(lambda: not any(psutil.pid_exists(worker["pid"]) for worker in workers))
        self.server.configure(idle_minutes=10)

    def close(self):
        self.server.stop()
