"""The accidents of the crash benchmark."""

import time
from contextlib import suppress

import psutil

from tests.support.faults import disk_full, locked
from tests.support.hermes import wait_for

BOTS = ["alice", "bob", "carol"]


def a_worker(server, chance):
    pids = [pid for pid in server.workers().values() if pid]
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(chance.choice(pids)) if pids else None


def kill_server(traffic, chance):
    server = traffic.server
    server.kill()
    server.restart()


def kill_worker(traffic, chance):
    with suppress(psutil.NoSuchProcess):
        if worker := a_worker(traffic.server, chance):
            worker.kill()


def freeze_worker(traffic, chance):
    with suppress(psutil.NoSuchProcess):
        if worker := a_worker(traffic.server, chance):
            worker.suspend()


def kill_gateway(traffic, chance):
    """Just after it has fetched a message, if it is running."""
    if traffic.telegram and (gateway := traffic.account()["gateway"]):
        traffic.telegram_message()
        time.sleep(chance.uniform(0, 0.6))
        with suppress(psutil.NoSuchProcess):
            psutil.Process(gateway["pid"]).kill()


def lock_retinue(traffic, chance):
    with locked(traffic.server.home / "retinue/retinue.db"):
        time.sleep(chance.uniform(1, 3))


def lock_hermes(traffic, chance):
    if (database := traffic.server.profile(chance.choice(BOTS)) / "state.db").exists():
        with locked(database):
            time.sleep(chance.uniform(1, 3))


def fill_disk(traffic, chance):
    server = traffic.server
    if server.home.parent.is_mount():
        with disk_full(server.home.parent):
            time.sleep(chance.uniform(1, 3))
        wait_for(lambda: not server.get("/status")["problem"])


def edit_bot(traffic, chance):
    traffic.server.request("PATCH", f"/bots/{chance.choice(BOTS)}", soul=f"Edition {chance.random()}")


def busy_bystander(server, chance):
    """A further bot, in the middle of a turn."""
    server.add_profile(name := f"extra-{chance.getrandbits(32):x}")
    turn = server.send(name, "BYSTANDER")
    wait_for(lambda: server.get(f"/turns/{turn['id']}")["state"] != "queued", 300)
    return name, turn


def delete_bot(traffic, chance):
    server = traffic.server
    name, turn = busy_bystander(server, chance)
    server.hermes("profile", "delete", name, "-y")
    assert server.until(turn)["reason"] == "deleted"


def rename_bot(traffic, chance):
    server = traffic.server
    name, turn = busy_bystander(server, chance)
    server.hermes("profile", "rename", name, f"{name}-renamed")
    assert server.until(turn)["bot"] == f"{name}-renamed"


# Each with how often it happens. A frozen worker holds its chat up for half a minute.
ACCIDENTS = {
    kill_server: 6,
    kill_worker: 6,
    freeze_worker: 1,
    kill_gateway: 3,
    lock_retinue: 2,
    lock_hermes: 2,
}
ACCIDENTS |= {fill_disk: 2, edit_bot: 1, delete_bot: 1, rename_bot: 1}
