"""Causes accidents at random during DMs, rooms and routines, then checks what is left.

    python -m benchmarks.crashes [--messages 1000] [--faults 100] [--seed 1]

The seed fixes what is sent and which accident happens. Where each one lands depends on the machine.
The disk is filled only for root, who can mount a small one.
"""

import argparse
import random
import re
import sqlite3
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import psutil

from retinue.demo.model import Reply
from tests.support.faults import disk_full, locked, small_disk
from tests.support.hermes import wait_for
from tests.support.server import OPEN, bot_of, dm, serving

BOTS = ["alice", "bob", "carol"]
BACKLOG = 6


def slowly(text):
    for word in text.split():
        time.sleep(0.03)
        yield f"{word} "


def script(request):
    """Each turn's answer names the message that it answers."""
    prompt = request.prompt
    if "BYSTANDER" in prompt:
        return Reply(slowly("word " * 5000))
    if "ROUTINE" in prompt:
        return Reply(slowly("the routine reports"))
    if prompt.startswith("New in the room"):
        posts = re.findall(r"The person:\n> (post-\d+)", prompt)
        return Reply(slowly(f"{bot_of(request)} heard {posts[-1]}")) if posts else "[SILENT]"
    if (asked := re.match(r"(\S+) ask (\w+)", prompt)) and not request.tool_result:
        return dm(asked[2], f"dm-for-{asked[1]}")
    return Reply(slowly("answer to " + "".join(re.findall(r"\S*message-\d+", prompt)[:1])))


def unfinished(server):
    return [turn for turn in server.get("/status")["turns"] if turn["state"] in OPEN]


def a_worker(server, chance):
    pids = [pid for pid in server.workers().values() if pid]
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(chance.choice(pids)) if pids else None


def kill_server(server, chance):
    server.kill()
    server.restart()


def kill_worker(server, chance):
    with suppress(psutil.NoSuchProcess):
        if worker := a_worker(server, chance):
            worker.kill()


def freeze_worker(server, chance):
    with suppress(psutil.NoSuchProcess):
        if worker := a_worker(server, chance):
            worker.suspend()


def lock_retinue(server, chance):
    with locked(server.home / "retinue/retinue.db"):
        time.sleep(chance.uniform(1, 3))


def lock_hermes(server, chance):
    if (database := server.profile(chance.choice(BOTS)) / "state.db").exists():
        with locked(database):
            time.sleep(chance.uniform(1, 3))


def fill_disk(server, chance):
    if server.home.parent.is_mount():
        with disk_full(server.home.parent):
            time.sleep(chance.uniform(1, 3))
        wait_for(lambda: not server.get("/status")["problem"])


def edit_bot(server, chance):
    server.request("PATCH", f"/bots/{chance.choice(BOTS)}", soul=f"Edition {chance.random()}")


def busy_bystander(server, chance):
    """A further bot, in the middle of a turn."""
    server.add_profile(name := f"extra-{chance.getrandbits(32):x}")
    turn = server.send(name, "BYSTANDER")
    wait_for(lambda: server.get(f"/turns/{turn['id']}")["state"] != "queued", 300)
    return name, turn


def delete_bot(server, chance):
    name, turn = busy_bystander(server, chance)
    server.hermes("profile", "delete", name, "-y")
    assert server.until(turn)["reason"] == "deleted"


def rename_bot(server, chance):
    name, turn = busy_bystander(server, chance)
    server.hermes("profile", "rename", name, f"{name}-renamed")
    assert server.until(turn)["bot"] == f"{name}-renamed"


# Each with how often it happens. A frozen worker holds its chat up for half a minute.
FAULTS = {kill_server: 6, kill_worker: 6, freeze_worker: 1, lock_retinue: 2, lock_hermes: 2, fill_disk: 2}
FAULTS |= {edit_bot: 1, delete_bot: 1, rename_bot: 1}


def storm(server, messages, faults, seed):
    """Returns the room, and the ids of the turns and routine runs that the server acknowledged."""
    chance = random.Random(seed)
    server.model.script = script
    room = server.post("/rooms", name="Room", members=BOTS)["id"]
    routine = server.post("/bots/alice/routines", name="Report", prompt="ROUTINE", schedule="every 100 days")
    fatal, turns, runs = set(chance.sample(range(messages), faults)), [], []
    for number in range(messages):
        bot, other = chance.sample(BOTS, 2)
        kind = chance.choices(["plain", "dm", "room", "routine"], [7, 8, 4, 1])[0] if number else "routine"
        if kind == "routine":
            runs.append(server.post(f"/bots/alice/routines/{routine['id']}/run")["run"]["id"])
        elif kind == "room":
            turns.append(server.send(room, f"post-{number}")["id"])
        else:
            turns.append(server.send(bot, f"message-{number}" + f" ask {other}" * (kind == "dm"))["id"])
        if number in fatal:
            time.sleep(chance.uniform(0, 0.4))
            chance.choices(list(FAULTS), list(FAULTS.values()))[0](server, chance)
        wait_for(lambda: len(unfinished(server)) < BACKLOG, 300)

    def pending(run):
        now = server.get(f"/routine-runs/{run}")
        return now["state"] in OPEN or now["delivery"] == "pending"

    wait_for(lambda: not unfinished(server) and not any(map(pending, runs)), 600)
    return room, turns, runs


def check(server, room, acknowledged, runs):
    """Returns how many turns and runs ended in each state."""
    with closing(sqlite3.connect(server.home / "retinue/retinue.db")) as db:
        db.row_factory = sqlite3.Row
        turns = {turn["id"]: turn for turn in db.execute("SELECT * FROM turns ORDER BY seq")}
        entries = db.execute("SELECT * FROM entries ORDER BY id").fetchall()
    assert set(acknowledged) <= turns.keys(), "an acknowledged message is lost"

    openings = [(bot_of(r), r.prompt) for r in server.model.requests if r.tool_result is None]
    seen = [
        (bot, marks[0])
        for bot, prompt in openings
        if not prompt.startswith("New in the room")
        and (marks := re.findall(r"(?:to )?\S*message-\d+", prompt))
    ]
    assert len(seen) == len(set(seen)), f"ran twice: {Counter(seen).most_common(1)}"
    for bot in BOTS:
        order = [int(mark[8:]) for who, mark in seen if who == bot and mark.startswith("message-")]
        assert order == sorted(order), f"{bot} took its messages out of order"

    shown = Counter((entry["turn"], entry["chat"], entry["role"]) for entry in entries)
    caused = Counter((turn["parent"], turn["kind"]) for turn in turns.values())
    for id, turn in turns.items():
        done, kind = turn["state"] == "done", turn["kind"]
        assert done or turn["reason"] in ("interrupted", "offline", "deleted", "disk"), dict(turn)
        if turn["bot"].startswith("extra"):
            continue
        if kind in ("message", "dm"):
            mark = turn["text"].split()[0]
            assert shown[id, turn["chat"], "user"] == 1, f"{mark} is not in its chat once"
            answer = "" if caused[id, "dm"] else f"answer to {mark}"
            assert not done or ((turn["bot"], mark) in seen and turn["reply"].strip() == answer)
        if done and turn["reply"] and kind != "routine":
            assert shown[id, room if kind == "room" else turn["chat"], "assistant"] == 1, dict(turn)
        if kind == "dm":
            assert (caused[id, "reply"], caused[id, "failure"]) == (done, not done), dict(turn)
    posts = [turn["text"] for turn in turns.values() if turn["kind"] == "post"]
    assert [entry["text"] for entry in entries if entry["chat"] == room and entry["role"] == "user"] == posts

    ends = [server.get(f"/routine-runs/{run}")["state"] for run in set(runs)]
    assert set(ends) <= {"done", "interrupted", "failed"}, ends
    assert ends == [turns[run]["state"] for run in set(runs)], "a run and its turn disagree"
    assert ends.count("done") <= sum("ROUTINE" in prompt for _, prompt in openings) <= len(ends)
    assert sum("the routine reports" in entry["text"] for entry in entries) == ends.count("done")
    return Counter(f"turns {turn['state']}" for turn in turns.values()) + Counter(
        f"runs {end}" for end in ends
    )


def crash_test(folder, messages, faults, seed):
    with small_disk(folder, "1g"), serving(folder, *BOTS) as server:
        return check(server, *storm(server, messages, faults, seed))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"messages": 1000, "faults": 100, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    with tempfile.TemporaryDirectory() as folder:
        print("All checks hold:", dict(crash_test(Path(folder), **vars(parser.parse_args()))))


if __name__ == "__main__":
    main()
