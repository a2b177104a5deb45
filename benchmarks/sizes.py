"""Each kind of command, route and tool call, on a team of the usual size and on one ten times as large.

    python -m benchmarks.sizes [--factors 1 10] [--only WORD]

Figures are medians in milliseconds, with a model that answers at once. `sizes_home.py` has the sizes.
"""

import argparse
import itertools
import shlex
import statistics
import tempfile
import threading
import time
from pathlib import Path

import psutil

from benchmarks.bots import deliveries, timed
from benchmarks.sizes_home import USUAL, populate
from tests.support.server import PASSWORD, echo, serving

READS = """
status settings bots bots/long bots/long/sessions abilities abilities?bot=long model chats/long
chats/long?before=900&limit=1000 turns/t5 rooms rooms/r1 routines bots/bot-1/routines
bots/bot-1/routines/News/runs bots/bot-1/schedule?text=every+weekday+at+9am inbox traces?limit=200
traces/tree0 usage channels bots/long/channels machines keys devices
"""
# `{n}` counts the tries.
COMMANDS = """
--help
status
config idle_minutes 9
model
doctor
bots
bot new made{n}
bot show made{n}
bot edit made{n} --title T{n}
bot edit made{n} --disable-toolset web
bot edit made{n} --enable-toolset web
bot duplicate made{n}
bot delete made{n} --yes
send bot-2 hello
send bot-2 'ask @bot-3'
stop bot-2
history long -n 50
history long
rooms
room new new{n} bot-2 bot-3
room send new{n} hello
room history new{n}
room edit new{n} --max-rounds 2
room stop new{n}
room delete new{n} --yes
routines
routine new bot-2 R{n} 'every 2h' report
routine pause bot-2 R{n}
routine run bot-2 R{n}
routine history bot-1 News
routine delete bot-2 R{n} --yes
inbox
inbox i{n} dismiss
trace
trace tree0
usage --days 90
budget bot-2 --tokens 9000000
telegram status
research bot-4 on
machines
key grant k{n}
key revoke k{n}
peer add p{n} --url http://127.0.0.1:{port} --key k
peer remove p{n}
login
"""


def commands(server, only):
    def run(line, tries):
        words = shlex.split(line.format(n=next(tries), port=server.model.server_port))
        done = server.cli(*words, RETINUE_PASSWORD=PASSWORD)
        assert done.returncode == 0, (words, done.stdout[-500:], done.stderr)

    for line in COMMANDS.strip().splitlines():
        if only in line:
            server.settle()
            tries = itertools.count()
            yield f"retinue {line}", list(timed(lambda: run(line, tries), 3, pause=0.2))  # noqa: B023


def crowd(server, bots):
    release = threading.Event()
    server.configure(awake_bots=1)
    server.model.script = lambda _: release.wait(600) and "late"
    names = (f"bot-{number}" for number in range(bots))
    return list(timed(lambda: server.send(next(names), "hello"), bots))[-20:]


def measure(folder, factor, only):
    """Yields labels, each with its times in seconds."""
    with serving(folder, "alice", "bob") as server:
        server.stop()
        rooms = populate(server, factor)
        yield "Start", list(timed(server.restart, 1))
        yield "First sight of the long chat", list(timed(lambda: server.get("/chats/long"), 1))
        for number, members in enumerate(rooms):
            server.post("/rooms", name=f"r{number}", members=members)
        time.sleep(3)
        process = psutil.Process(server.process.pid)
        before = sum(process.cpu_times()[:2])
        time.sleep(10)
        yield "CPU in an idle second", [(sum(process.cpu_times()[:2]) - before) / 10]
        for path in READS.split():
            if only in path:
                yield f"GET {path}", list(timed(lambda: server.http.get(path).raise_for_status(), 5))  # noqa: B023
        if only in "message_agent":
            for bot in ("alice", "bob"):
                server.ask(bot, "hello")
            yield "message_agent, to the target's model request", list(deliveries(server))
            server.model.script = echo
        yield from commands(server, only)
        if only in "line":
            yield "Sending, with every bot in line for a place", crowd(server, USUAL["bots"] * factor)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--factors", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--only", default="", metavar="WORD")
    arguments = parser.parse_args()
    for factor in arguments.factors:
        print(f"{factor} times the usual size")
        with tempfile.TemporaryDirectory() as folder:
            for label, times in measure(Path(folder), factor, arguments.only):
                print(f"{statistics.median(times) * 1000:10.1f}  {label}", flush=True)


if __name__ == "__main__":
    main()
