"""A fleet's speed beside a direct connection, its size, and its delivery under faults.

    python -m benchmarks.fleet [speed] [size] [faults] [--members 100] [--bots 100] [--messages 1000]

Runs real servers and a real nats-server on loopback, with a model that answers at once.
"""

import argparse
import asyncio
import tempfile
from pathlib import Path

from benchmarks import fleet_faults, fleet_size
from benchmarks.machines import delivery, report
from tests.retinue.fleet.members import host, join
from tests.retinue.machines.network import connect, online
from tests.support.server import serving

RUNS = 21


def speed(folder, _):
    """The same bot is reached in turn through the hub, which is a third machine, and directly."""
    with (
        serving(folder / "hub") as hub,
        serving(folder / "here", "alice") as here,
        serving(folder / "there", "far") as there,
    ):
        print(f"Hermes {here.get('/status')['hermes']}")
        host(hub)
        join(hub, here, "here")
        join(hub, there, "member")
        online(here, "member")
        connect(here, "paired", there.url, "paired", manage=False)
        runs = [
            [delivery(here, there, f"far@{way}") for way in ("paired", "member")] for _ in range(RUNS + 1)
        ][1:]
    for index, label in enumerate(
        ["DM to an awake bot on a member", "The same, until the sender has the reply"]
    ):
        report(label, [run[1][index] for run in runs], [run[0][index] for run in runs], "of a direct one")


def size(folder, arguments):
    with serving(folder / "hub") as hub, serving(folder / "real") as real:
        asyncio.run(fleet_size.measure(hub, real, arguments.members, arguments.bots))


def faults(folder, arguments):
    for nodes in (0, 3):
        fleet_faults.measure(folder / str(nodes), arguments.messages, nodes)


def main():
    parts = {part.__name__: part for part in (speed, size, faults)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), metavar="PART")
    for name, default in {"members": 100, "bots": 100, "messages": 1000}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    arguments = parser.parse_args()
    for name in arguments.parts:
        with tempfile.TemporaryDirectory(prefix="retinue-benchmark-") as folder:
            parts[name](Path(folder), arguments)


if __name__ == "__main__":
    main()
