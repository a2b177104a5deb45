"""Numbered messages from one member to another, while machines and servers are killed or cut off."""

import random
import shutil
import time
from collections import Counter
from contextlib import ExitStack
from itertools import pairwise

import psutil

from tests.retinue.fleet.members import host, join
from tests.retinue.fleet.servers import Cluster
from tests.retinue.machines.network import Cable, online, quoted
from tests.support.hermes import wait_for
from tests.support.server import serving

ROUNDS = 2
SECONDS_CUT_OFF = 3


def killing(server, meanwhile=lambda: None):
    def fault():
        server.kill()
        meanwhile()
        server.restart()

    return fault


def cutting(cables):
    def fault():
        for cable in cables:
            cable.cut()
        time.sleep(SECONDS_CUT_OFF)
        for cable in cables:
            cable.mend()

    return fault


def killing_node(cluster, number):
    def fault():
        cluster.kill(number)
        time.sleep(SECONDS_CUT_OFF)
        cluster.start(number)

    return fault


def nats_of(hub):
    return wait_for(lambda: [child for child in hub.descendants() if child.name() == "nats-server"])[0]


def losing_store(hub):
    def fault():
        (server := nats_of(hub)).kill()
        hub.kill()
        psutil.wait_procs([server], 5)
        shutil.rmtree(hub.home / "retinue/nats")
        hub.restart()

    return fault


def measure(folder, count, nodes):
    """With no `nodes`, the hub runs its own server."""
    folder.mkdir()
    with ExitStack() as stack:
        cluster = stack.enter_context(Cluster(folder, nodes)) if nodes else None
        hub, sender, receiver = (
            stack.enter_context(serving(folder / name, "bob")) for name in ("hub", "a", "b")
        )
        addresses = host(hub, cluster.url if cluster else "")["addresses"]
        faults = [killing(sender), killing(receiver), killing(hub)]
        for name, member in {"sender": sender, "receiver": receiver}.items():
            join(hub, member, name)
            cables = [stack.enter_context(Cable(address)) for address in addresses]
            ways = [
                cable.url.replace("http://", "nats://team:sesame@" if cluster else "") for cable in cables
            ]
            member.request("POST", "/fleet/resume", owner=True, address=",".join(ways))
            faults.append(cutting(cables))
        if cluster:
            faults += [killing_node(cluster, number) for number in range(nodes)]
        else:
            faults += [lambda: nats_of(hub).kill(), losing_store(hub)]
        online(sender, "receiver")
        receiver.model.script = lambda request: f"re {quoted(request)}"
        faults *= ROUNDS
        random.Random(1).shuffle(faults)
        turns, start = [], time.monotonic()
        for done, fault in enumerate(faults, 1):
            first = len(turns)
            while len(turns) < count * done // len(faults):
                turns.append(sender.send("bob@receiver", str(len(turns))))
            fault()
            if first < len(turns):  # The next fault must meet a fleet that is at work again.
                wait_for(lambda first=first: sender.get(f"/turns/{turns[first]['id']}")["finished"], 600)
        wait_for(lambda: time.sleep(0.5) or not sender.get("/status")["turns"], 1800)
        seconds, ended = time.monotonic() - start, [sender.get(f"/turns/{turn['id']}") for turn in turns]
        accepted = [
            int(text)
            for (text,) in receiver.query("SELECT text FROM turns WHERE kind = 'guest' ORDER BY seq")
        ]
        heard = [int(quoted(request).split()[-1]) for request in receiver.model.requests if quoted(request)]
    answered = sum(turn["reply"] == f"re {number}" for number, turn in enumerate(ended))
    where = f"a cluster of {nodes}" if nodes else "one hub"
    print(f"{count} messages, {len(faults)} faults, {where}, {seconds:.0f} s")
    print(f"  Lost: {len(set(range(count)) - set(accepted))}")
    queued_twice, heard_twice = (len(numbers) - len(set(numbers)) for numbers in (accepted, heard))
    print(f"  Repeated: {queued_twice} in the queue, {heard_twice} at the model")
    print(f"  Reordered: {sum(a > b for numbers in (accepted, heard) for a, b in pairwise(numbers))}")
    print(f"  Rightly answered: {answered}. States: {dict(Counter(turn['state'] for turn in ended))}")
    for detail, times in Counter(turn["detail"] for turn in ended if turn["state"] != "done").items():
        print(f"    {times}: {detail}", flush=True)
