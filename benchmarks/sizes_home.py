"""A team that has been in use for a while: bots, chats, rooms, routines, inbox items, usage and traces."""

import json
import random
import sqlite3
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

from benchmarks.workers_subjects import write_bots
from retinue.hermes.cron import Job, hook
from retinue.paths import data_dir
from retinue.routines import times
from retinue.routines.runs import Cause, Delivery, Runs
from retinue.store.database import Database
from retinue.turns.core import Core
from retinue.turns.turn import Ending

# At the usual size. The large one has ten times as many of each.
USUAL = {
    "bots": 100,
    "messages": 5000,
    "rooms": 20,
    "routines": 50,
    "inbox items": 50,
    "turns": 10_000,
    "usage rows": 50_000,
    "turns in one trace": 100,
}
# Real prose, whose words an index has not seen a thousand times.
WORDS = "".join(path.read_text() for path in sorted(Path(__file__).parents[1].glob("docs/*.md"))).split()


def prose(chance, most):
    start = chance.randrange(len(WORDS) - most)
    return " ".join(WORDS[start : start + chance.randint(3, most)])


def write_chat(server, bot, count, chance):
    """Hermes makes the database and one exchange; the other rows are put beside those."""
    write_bots(server.home, server.model, {bot: (4, 0)})
    with closing(sqlite3.connect(server.profile(bot) / "state.db")) as db, db:
        [(session,)] = db.execute("SELECT id FROM sessions")
        roles, start = ("user", "assistant"), time.time() - count
        rows = ((session, roles[n % 2], prose(chance, 20 + 100 * (n % 2)), start + n) for n in range(count))
        db.executemany(
            "INSERT INTO messages (session_id, role, content, timestamp) VALUES (?, ?, ?, ?)", rows
        )


def write_routine(server, bot, chance):
    schedule = {"kind": "cron", "expr": "0 9 * * 1-5", "display": "0 9 * * 1-5"}
    due = datetime.fromtimestamp(next(times.after(schedule, None, time.time()))).astimezone().isoformat()
    job = {"id": "abc123", "name": f"[bot:{bot}] News", "prompt": prose(chance, 60), "next_run_at": due}
    job |= {"schedule": schedule}
    job |= {"script": "retinue-abc123.py", "retinue": {"script": None}, "enabled": True}
    for name, text in {
        "cron/jobs.json": json.dumps({"jobs": [job]}),
        "scripts/retinue-abc123.py": hook(server.home),
    }.items():
        (path := server.profile(bot) / name).parent.mkdir(exist_ok=True)
        path.write_text(text)
    return Job(job)


def add_turn(db, chance, id, bot, **columns):
    row = {"id": id, "bot": bot, "chat": bot, "kind": "message", "author": "user", "request": id, "hops": 0}
    row |= {"text": prose(chance, 40), "reply": prose(chance, 120), "state": "done", "lane": ""}
    row |= {"origin": '{"source": "owner", "trust": "owner"}', "payload": "{}", "progress": "{}"}
    db.insert("turns", row | dict.fromkeys(("created", "started", "finished"), time.time()) | columns)
    if "request" not in columns:
        db.insert("requests", {"id": id, "created": time.time()})


def write_history(db, bots, size, chance):
    for n in range(size["turns"]):
        add_turn(db, chance, f"t{n}", chance.choice(bots))
    add_turn(db, chance, "tree0", bots[0])
    for n in range(1, size["turns in one trace"]):
        add_turn(db, chance, f"tree{n}", chance.choice(bots), request="tree0", parent=f"tree{n // 3}")
    for n in range(count := size["usage rows"]):
        day = time.strftime("%Y-%m-%d", time.localtime(time.time() - 90 * 86_400 * (1 - n / count)))
        turn = f"t{n * size['turns'] // count}"
        row = {"bot": chance.choice(bots[:30]), "day": day, "request": turn, "turn": turn, "watched": n % 2}
        db.insert("spending", row | {"tokens": chance.randint(100, 900), "cost": chance.random() / 100})
    for n in range(size["inbox items"]):
        item = {
            "id": f"i{n}",
            "key": f"i{n}",
            "kind": "failed",
            "bot": bots[0],
            "chat": bots[0],
            "turn": f"t{n}",
        }
        db.insert("inbox", item | {"text": prose(chance, 30), "data": "{}", "open": 1, "created": n})


def populate(server, factor):
    """For a server that is stopped. Returns the rooms' members."""
    size, chance = {name: count * factor for name, count in USUAL.items()}, random.Random(factor)
    write_chat(server, "long", size["messages"], chance)
    for bot in (bots := [f"bot-{n}" for n in range(size["bots"])]):
        server.add_profile(
            bot, **{"profile.yaml": json.dumps({"description": prose(chance, 20)}, ensure_ascii=False)}
        )
    db = Database(data_dir(server.home) / "retinue.db")
    with db.transaction():
        write_history(db, bots, size, chance)
        runs = Runs(Core(db))
        for bot in bots[: size["routines"]]:
            job = write_routine(server, bot, chance)
            for _ in range(20):
                run = runs.queue(bot, job, Cause.SCHEDULE, time.time())
                runs.finish(run.id, Ending.done(prose(chance, 200)), Delivery.DELIVERED)
    db.close()
    return [chance.sample(bots, 4) for _ in range(size["rooms"])]
