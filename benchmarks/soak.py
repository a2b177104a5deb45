"""100 bots with 8 awake, for many turns: memory, open files and latency should stay flat.

    python -m benchmarks.soak [--turns 10000] [--no-telegram]

Two clients talk to a window of bots that moves round the roster, so bots keep waking and going to sleep.
Every tenth message is followed by work of another kind, and all of it is checked as after the crashes.
"""

import argparse
import random
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import psutil

from benchmarks.traffic import Traffic
from benchmarks.traffic_checks import check
from benchmarks.workers_subjects import megabytes
from tests.support.server import serving
from tests.telegram_stickers.fake_telegram import FakeTelegram

BOTS = [f"bot-{number}" for number in range(100)]
HOME_BOTS, ROAMING_BOTS = BOTS[:2], BOTS[2:]  # The first two have the room, the routines and Telegram.
PLACES, TURNS_FOR_EACH_MOVE, TURNS_FOR_EACH_OTHER_KIND, STAGES = 8, 50, 10, 10
WINDOW = PLACES - len(HOME_BOTS)
SENDING = threading.Lock()


def talk(traffic, numbers, _):
    """Seconds from a plain message to the end of its turn."""
    server = traffic.server
    with SENDING:  # Messages are numbered in the order in which they arrive.
        chance = random.Random(number := next(numbers))
        first = number // TURNS_FOR_EACH_MOVE
        bots = [ROAMING_BOTS[(first + place) % len(ROAMING_BOTS)] for place in range(WINDOW)]
        if number % TURNS_FOR_EACH_OTHER_KIND == 0:
            traffic.send(2 * number, bots, chance)
        id = traffic.plain(2 * number + 1, chance.choice(bots))
    while not (turn := server.get(f"/turns/{id}"))["finished"]:
        time.sleep(0.05)
    server.model.requests.clear()
    return turn["finished"] - turn["created"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=10_000)
    parser.add_argument("--telegram", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    size, numbers = options.turns // STAGES, iter(range(options.turns))
    with (
        tempfile.TemporaryDirectory() as folder,
        FakeTelegram() if options.telegram else nullcontext() as telegram,
        serving(Path(folder), *BOTS) as server,
        ThreadPoolExecutor(2) as pool,
    ):
        server.configure(awake_bots=PLACES)
        traffic = Traffic(server, HOME_BOTS, pause=0, telegram=telegram)
        process, start = psutil.Process(server.process.pid), time.time()
        print(" turns  median ms  server MB  all MB  open files  processes  minutes  load")
        for stage in range(STAGES):
            seconds = list(pool.map(partial(talk, traffic, numbers), range(size)))
            traffic.settle()
            family = [process, *server.descendants()]
            memory = f"{megabytes([process]):10.0f} {megabytes(family):7.0f}"
            counts = f"{process.num_fds():11} {len(family):10} {(time.time() - start) / 60:8.1f}"
            counts += f"{psutil.getloadavg()[0]:6.1f}"
            print(
                f"{(stage + 1) * size:6} {statistics.median(seconds) * 1000:10.0f}",
                memory,
                counts,
                flush=True,
            )
        print("All checks hold. Turns:", dict(check(traffic)))


if __name__ == "__main__":
    main()
