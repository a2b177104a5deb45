"""Messages, rooms, the CLI and reading, each beside its baseline.

    python -m benchmarks.bots [--current PYTHON]

Runs on the Hermes of this interpreter. Two baselines exist only in current Hermes: `--current` names an
interpreter that has it. Figures are medians, with a model that answers at once.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks import bots_baselines as hermes
from benchmarks.workers_subjects import write_bots
from retinue.store.database import Database
from tests.support.hermes import wait_for
from tests.support.server import bot_of, dm, serving

RUNS = 15


def timed(action, runs=RUNS, pause=0.0):
    for _ in range(runs):
        time.sleep(pause)
        start = time.time()
        action()
        yield time.time() - start


def report(label, ours, baseline, against):
    ours, baseline = statistics.median(ours), statistics.median(baseline) if baseline else None
    beside = (
        f"{baseline * 1000:8.1f} ms  {baseline / ours:5.2f}x  {against}" if baseline else "no baseline here"
    )
    print(f"{label:48}{ours * 1000:8.1f} ms  {beside}", flush=True)


def deliveries(server):
    """From the model's tool call to the target's model request."""
    sent = []

    def script(request):
        if request.prompt == "go" and not request.tool_result:
            sent.append(time.time())
            return dm("bob", "ping")
        return "[SILENT]"

    server.model.script = script
    for _ in range(RUNS):
        server.model.requests.clear()
        server.send("alice", "go")
        time.sleep(0.6)
        server.settle()
        yield next(request.at for request in server.model.requests if bot_of(request) == "bob") - sent[-1]


def rounds(server, room, runs, before=lambda: None):
    """From the person's message to the third member's model request."""
    server.model.script = lambda _: "[SILENT]"
    for _ in range(runs):
        before()
        server.model.requests.clear()
        start = time.time()
        server.send(room, "ideas?")
        wait_for(lambda: len(server.model.requests) >= 3)
        yield server.model.requests[2].at - start
        time.sleep(0.4)
        server.settle()


def put_to_sleep(server):
    server.configure(idle_minutes=0.0001)
    wait_for(lambda: not server.workers())
    server.configure(idle_minutes=10)
    time.sleep(2)


def talking(scratch, current):
    own_delivery = current and list(hermes.own_delivery(scratch(), current, 5))
    hosted_room = current and list(hermes.hosted_room(scratch(), current, 7))
    chat = list(hermes.hermes_chat(scratch(), sys.executable, 5))
    stock_round = list(hermes.stock_round(scratch(), sys.executable, 3))
    with serving(scratch(), *hermes.MEMBERS) as server:
        for bot in hermes.MEMBERS:
            server.ask(bot, "hello")
        sends = timed(lambda: server.cli("send", "alice", "hi").check_returncode(), pause=0.3)
        report("`retinue send` to an awake bot", list(sends), chat, "hermes chat -q")
        report("DM to an awake bot", list(deliveries(server)), own_delivery, "current Hermes' delivery")
        room = server.post("/rooms", name="Room", members=hermes.MEMBERS)["id"]
        report("Room round, awake", list(rounds(server, room, RUNS))[1:], hosted_room, "hosted room")
        asleep = rounds(server, room, 5, lambda: put_to_sleep(server))
        report("Room round, asleep", list(asleep), stock_round, "three stock backends")


def fill(server, room, count):
    server.stop()
    db = Database(server.home / "retinue/retinue.db")
    with db.transaction():
        for number in range(count):
            entry = {"chat": room, "role": "assistant", "author": "@bob", "text": f"note {number}"}
            db.insert("entries", entry | {"data": "{}", "at": number})
    db.close()
    server.restart()


def reading(scratch):
    with serving(scratch(), *(f"bot-{number}" for number in range(7))) as server:
        server.stop()
        write_bots(server.home, server.model, {"short": (500, 0), "long": (50_000, 0)})
        start = time.time()
        server.restart().get("/chats/long")
        print(f"{'Start, and first sight of 50,000 messages':48}{time.time() - start:8.1f} s")

        def reads(path):
            return list(timed(lambda: server.http.get(path).raise_for_status(), 200))

        report("Newest page of 50,000 messages", reads("/chats/long"), reads("/chats/short"), "at 500")
        ten = reads("/bots")
        for number in range(7, 97):
            server.add_profile(
                f"bot-{number}", **{"profile.yaml": f"description: Does job {number} for the team"}
            )
        time.sleep(3)
        report("Roster of 100 bots", reads("/bots"), ten, "at 10")

        process = psutil.Process(server.process.pid)
        process.cpu_percent()
        time.sleep(20)
        print(f"{'Idle server with 100 bots':48}{process.cpu_percent():8.2f} % of a core")

        small, large = (server.post("/rooms", name=name, members=["bot-1", "bot-2"])["id"] for name in "sl")
        fill(server, small, 100)
        fill(server, large, 100_000)
        report(
            "Reading a room of 100,000 messages", reads(f"/chats/{large}"), reads(f"/chats/{small}"), "at 100"
        )

        def posts(room):
            times = []
            for _ in range(RUNS):
                times += timed(lambda: server.send(room, "@bot-1 hello"), 1)
                server.settle()
                time.sleep(0.2)
            return times

        report("Posting to it", posts(large), posts(small), "at 100")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--current", metavar="PYTHON")
    parser.add_argument("--only", choices=["talking", "reading"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:

        def scratch():
            return Path(tempfile.mkdtemp(dir=folder))

        if arguments.only != "reading":
            talking(scratch, arguments.current and str(Path(arguments.current).absolute()))
        if arguments.only != "talking":
            reading(scratch)


if __name__ == "__main__":
    main()
