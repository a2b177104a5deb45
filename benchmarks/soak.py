"""100 bots with 8 awake, for many turns: memory, open files and latency should stay flat.

    python -m benchmarks.soak [--turns 10000]

Two clients talk to a window of bots that moves round the roster, so bots keep waking and going to sleep.
"""

import argparse
import random
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from benchmarks.workers_subjects import megabytes
from tests.support.server import serving

BOTS = [f"bot-{number}" for number in range(100)]
PLACES, TURNS_FOR_EACH_MOVE, STAGES = 8, 50, 10


def talk(server, number):
    """Seconds from the message to the end of its turn."""
    bot = BOTS[(number // TURNS_FOR_EACH_MOVE + random.Random(number).randrange(PLACES)) % len(BOTS)]
    turn = server.send(bot, f"message {number}")
    while not turn["finished"]:
        time.sleep(0.05)
        turn = server.get(f"/turns/{turn['id']}")
    assert turn["reply"] == f"echo: message {number}", turn
    server.model.requests.clear()
    return turn["finished"] - turn["created"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=10_000)
    size = parser.parse_args().turns // STAGES
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Path(folder), *BOTS) as server,
        ThreadPoolExecutor(2) as pool,
    ):
        server.configure(awake_bots=PLACES)
        process, start = psutil.Process(server.process.pid), time.time()
        print(" turns  median ms  server MB  all MB  open files  processes  minutes  load")
        for stage in range(STAGES):
            seconds = list(pool.map(lambda n: talk(server, n), range(stage * size, (stage + 1) * size)))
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


if __name__ == "__main__":
    main()
