"""What an idle server costs, beside the released one in a home of the same kind.

    python -m benchmarks.idle

The home has ten bots, a room and a routine. A message has been answered and read, and the bots sleep.
"""

import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

from benchmarks.bots import timed
from benchmarks.workers_subjects import megabytes
from retinue.scripted.model import ScriptedModel
from tests.support.hermes import wait_for
from tests.support.released import released_server, upgrade
from tests.support.server import echo

BOTS = [f"bot-{number}" for number in range(10)]
SECONDS = 20


def measure(label, server):
    server.stop()
    [start] = timed(server.restart, 1)
    server.ask(BOTS[0], "hello")
    for path in ("/web/home", f"/web/chat?id={BOTS[0]}", "/routines"):
        server.get(path)
    wait_for(lambda: not server.workers(), 180)
    process = psutil.Process(server.process.pid)
    before = sum(process.cpu_times()[:2])
    time.sleep(SECONDS)
    load = (sum(process.cpu_times()[:2]) - before) / SECONDS
    memory = megabytes([process]), megabytes([process, *server.descendants()])
    print(f"{label:9} {memory[0]:9.1f} {memory[1]:7.1f} {load:12.1%} {start:8.2f}", flush=True)


def main():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = released_server(stack, folder, stack.enter_context(ScriptedModel(echo)), *BOTS)
        del server.environment["RETINUE_WORKERS"]
        server.configure(idle_minutes=0.05)
        server.post("/rooms", name="Room", members=BOTS[:3])
        server.post(f"/bots/{BOTS[1]}/routines", name="News", prompt="Report.", schedule="every 100 days")
        print("          server MB  all MB  share of core  start s")
        measure("Released", server)
        server.stop()
        upgrade(server)
        measure("This code", server.restart())


if __name__ == "__main__":
    main()
