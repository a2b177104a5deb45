"""A real hub and a real member among simulated ones, which run only the real client."""

import asyncio
import statistics
import time

import psutil

from retinue.machines.fleet import founding
from retinue.machines.fleet.board import roster_digest
from retinue.machines.fleet.client import SECONDS_BETWEEN_HEARTBEATS, Client
from retinue.machines.protocol import Bot
from tests.retinue.fleet.members import host, invite, join

CHANGES = 5


class Simulated:
    """It is its client's store and listener."""

    def __init__(self, membership, bots):
        self.now, self.client = membership, None
        self.bots = [
            Bot(name=f"bot-{n}", title=f"Bot {n}", description=f"Does job number {n}") for n in range(bots)
        ]
        self.client = Client(self, self)
        self.client.show(self.bots)
        self.task = asyncio.create_task(self.client.run())

    def save(self, membership):
        self.now = membership

    async def on_connection(self, *_):
        pass

    def on_state(self, *_):
        pass

    on_heartbeat = on_connection
    on_frame = on_member = on_members = on_state

    @property
    def traffic(self):
        stats = self.client.connection._nats.stats
        return stats["in_bytes"] + stats["out_bytes"]


async def until(condition, pause=0.005):
    async with asyncio.timeout(600):
        while not condition():
            await asyncio.sleep(pause)


async def change(members, servers, number):
    """Seconds until every member has a new bot, and the bytes that the simulated ones have exchanged."""
    changing, name = members[number % len(members)], f"new-{len(members)}-{number}"
    changing.bots.append(Bot(name=name, title=name))
    before, start = sum(member.traffic for member in members), time.monotonic()
    changing.client.show(changing.bots)
    id, digest = changing.client.identity.id, roster_digest(changing.client._roster)
    await until(lambda: all(member.client.board.about[id].roster_digest == digest for member in members))
    for server in servers:
        await until(lambda server=server: server.http.get(f"/bots/{name}@{changing.now.name}").is_success)
    return time.monotonic() - start, sum(member.traffic for member in members) - before


async def stage(hub, real, members, bots):
    def is_complete(server):
        rows = server.get("/machines")["machines"]
        return sum(
            row["state"] == "online" and row["bots"] >= bots for row in rows if row["name"][0] == "m"
        ) == len(members)

    await until(lambda: is_complete(hub) and is_complete(real), 1)
    await asyncio.sleep(2)
    changes = [await change(members, (hub, real), number) for number in range(CHANGES)]
    await asyncio.sleep(2)
    [nats] = (child for child in hub.descendants() if child.name() == "nats-server")
    processes = {
        "member": psutil.Process(real.process.pid),
        "hub": psutil.Process(hub.process.pid),
        "nats-server": nats,
    }
    before, seconds = sum(member.traffic for member in members), 3 * SECONDS_BETWEEN_HEARTBEATS
    for process in processes.values():
        process.cpu_percent()
    await asyncio.sleep(seconds)
    load = [
        f"{name} {one.cpu_percent():.2f}% and {one.memory_info().rss >> 20} MB"
        for name, one in processes.items()
    ]
    idle = (sum(member.traffic for member in members) - before) / seconds / len(members)
    times, traffic = zip(*changes, strict=True)
    print(f"{len(members)} simulated members with {bots} bots each")
    print(
        f"  A new bot is seen everywhere after {statistics.median(times):.2f} s, at most {max(times):.2f} s"
    )
    each = statistics.median(traffic) / len(members) / 1000
    print(f"  Payload for each member: {each:.1f} kB a change, {idle:.0f} B/s idle")
    print(f"  Idle, of a core: {', '.join(load)}", flush=True)


async def measure(hub, real, count, bots):
    host(hub)
    join(hub, real, "real")
    members = []
    try:
        for size in (count // 4, count):
            while len(members) < size:
                token = await asyncio.to_thread(invite, hub, f"m{len(members)}")
                members.append(Simulated(await founding.by_invitation(token, ""), bots))
            await stage(hub, real, members, bots)
        await asyncio.to_thread(real.stop)
        start = time.monotonic()
        await asyncio.to_thread(real.restart)
        await until(lambda: all(row["state"] == "online" for row in real.get("/machines")["machines"]), 0.1)
        print(f"  The real member starts again and has all online after {time.monotonic() - start:.1f} s")
    finally:
        for member in members:
            member.task.cancel()
        await asyncio.gather(*(member.task for member in members), return_exceptions=True)
