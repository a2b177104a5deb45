"""Causes accidents at random while a team gets every kind of work, then checks what is left.

    python -m benchmarks.crashes [--messages 1000] [--faults 100] [--backups 3] [--seed 1] [--no-telegram]

The seed fixes what is sent and which accident happens. Where each one lands depends on the machine.
The disk is filled only for root, who can mount a small one.
"""

import argparse
import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

from benchmarks.crashes_accidents import ACCIDENTS, BOTS
from benchmarks.traffic import Traffic, marks
from benchmarks.traffic_checks import check
from tests.support.faults import small_disk
from tests.support.hermes import wait_for
from tests.support.server import Server, serving
from tests.telegram_stickers.fake_telegram import FakeTelegram

BACKLOG = 6


def back_up(traffic, file):
    """Returns the file, and the turns that it must hold."""
    acknowledged = {*traffic.turns, *traffic.runs}
    made = traffic.server.cli("backup", file)
    assert made.returncode == 0, made.stderr
    return file, acknowledged


def storm(traffic, folder, messages, faults, backups, seed):
    """Returns the backups that were made meanwhile."""
    chance, made = random.Random(seed), []
    fatal, saved = (set(chance.sample(range(messages), count)) for count in (faults, backups))
    traffic.routine()
    with ThreadPoolExecutor() as background:
        for number in range(messages):
            traffic.send(number, BOTS, chance)
            if number in saved:
                made.append(background.submit(back_up, traffic, folder / f"backup-{number}.zip"))
            if number in fatal:
                time.sleep(chance.uniform(0, 0.4))
                [accident] = chance.choices(list(ACCIDENTS), list(ACCIDENTS.values()))
                accident(traffic, chance)
            wait_for(lambda: len(traffic.unfinished()) < BACKLOG, 300)
    traffic.settle()
    return [backup.result() for backup in made]


def check_backup(traffic, file, acknowledged):
    """The copy holds what was acknowledged before it, runs none of that again, and its bots answer."""
    restored = traffic.server.cli("restore", file, "--to", home := file.with_suffix(""))
    assert restored.returncode == 0, restored.stderr
    (prompts := traffic.model.prompts).clear()
    copy = Server(home, traffic.server.model).start()
    try:
        assert acknowledged <= {id for (id,) in copy.query("SELECT id FROM turns")}, f"{file} lacks a turn"
        for bot in BOTS:
            assert (said := copy.ask(bot, "restored-message-0")).strip() == "answer to restored-message-0", (
                said
            )
        copy.settle()
        unfinished = {
            id for (id,) in copy.query("SELECT id FROM turns WHERE detail LIKE '%backup was made%'")
        }
        assert prompts == [(bot, "restored-message-0") for bot in BOTS], f"The copy ran {prompts}"
        for bot in BOTS:
            said = [one for one in copy.entries(bot) if one["role"] == "user"]
            cut_off = {one["text"] for one in said if one["turn"] in unfinished}
            twice = [one for one in said if not one["turn"] and cut_off.intersection(marks(one["text"]))]
            assert not twice, f"The copy shows a message twice: {twice}"
    finally:
        copy.stop()


def crash_test(folder, messages, faults, backups, seed, telegram):
    """Returns how many turns ended in each state."""
    (disk := folder / "disk").mkdir()
    with (
        small_disk(disk, "1g"),
        FakeTelegram() if telegram else nullcontext() as bot_api,
        serving(disk, *BOTS) as server,
    ):
        traffic = Traffic(server, BOTS, pause=0.03, telegram=bot_api)
        made = storm(traffic, folder, messages, faults, backups, seed)
        states = check(traffic)
        for backup in made:
            check_backup(traffic, *backup)
        return states


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"messages": 1000, "faults": 100, "backups": 3, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--telegram", action=argparse.BooleanOptionalAction, default=True)
    with tempfile.TemporaryDirectory() as folder:
        print("All checks hold. Turns:", dict(crash_test(Path(folder), **vars(parser.parse_args()))))


if __name__ == "__main__":
    main()
