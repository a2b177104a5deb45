"""How fast bots wake and what they weigh, beside Hermes' own backend. Linux only.

python -m benchmarks.workers [--rounds N] [--current PYTHON]
"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

from benchmarks.workers_subjects import Retinue, SharedBackend, StockBackends, megabytes, write_bots
from retinue.scripted.model import ScriptedModel

NEW = {f"bot{number}": (0, 0) for number in range(30)}
EIGHT = list(NEW)[:8]
PAUSE = 0.4  # For what a backend does after a turn.


def wake(subject, *bots):
    """Milliseconds until every one of the bots has begun to answer."""
    start = time.time()
    with ThreadPoolExecutor(len(bots)) as pool:
        last = max(pool.map(subject.turn, bots))
    time.sleep(PAUSE)
    return (last - start) * 1000


def one_round(subject, model):
    asleep = megabytes(subject.processes())
    figures = {"Sleeping new bot, to first token (ms)": wake(subject, "bot0")}
    subject.sleep()
    figures["Sleeping lived-in bot, to first token (ms)"] = wake(subject, "lived-in")
    warm = []
    for _ in range(4):
        start = time.time()
        wake(subject, "lived-in")
        warm.append((model.requests[-1].at - start) * 1000)
    figures["Awake lived-in bot, submit to model request (ms)"] = median(warm)
    subject.sleep()
    figures["Eight wakes at once, to the last first token (ms)"] = wake(subject, *EIGHT)
    time.sleep(1)
    figures["Added memory per awake bot (MB PSS)"] = (megabytes(subject.processes()) - asleep) / len(EIGHT)
    subject.sleep()
    model.requests.clear()
    return figures


def compare(subjects, model, rounds):
    """The subjects take turns, so that a change in the machine's load meets them all."""
    for subject in subjects.values():
        wake(subject, "lived-in", *EIGHT[:4])  # A bot's very first turn fills Hermes' caches on disk.
        subject.sleep()
        wake(subject, *EIGHT[4:])
        subject.sleep()
    results = [{name: one_round(subject, model) for name, subject in subjects.items()} for _ in range(rounds)]
    print(f"{'':52}{''.join(f'{name:>16}' for name in subjects)}{'ratio':>8}")
    for measure in results[0]["stock backend"]:
        row = [median(result[name][measure] for result in results) for name in subjects]
        print(
            f"{measure:52}{''.join(f'{figure:16.0f}' for figure in row)}{row[0] / row[-1]:7.1f}×", flush=True
        )


def whole_service(retinue):
    retinue.server.configure(awake_bots=3)
    for bot in NEW:
        retinue.turn(bot)
    time.sleep(2)
    print(f"Retinue, 30 bots that have each taken a turn, 3 awake: {megabytes(retinue.processes()):.0f} MB")


def shared_backend(root, model, python):
    write_bots(root, model, NEW, python)
    with closing(SharedBackend(root, python)) as shared:
        for bot in EIGHT:  # The wakes that count are not a bot's very first, as for the others.
            shared.turn(bot)
    with closing(SharedBackend(root, python)) as shared:
        first, *others = NEW
        wake(shared, first)
        with_one = megabytes(shared.processes())
        further = median(wake(shared, bot) for bot in EIGHT[1:])
        for bot in list(NEW)[len(EIGHT) :]:
            shared.turn(bot)
        time.sleep(2)
        with_all = megabytes(shared.processes())
    print(
        f"Current Hermes' one backend, the same 30 bots: {with_all:.0f} MB; "
        f"a further bot takes {further:.0f} ms and {(with_all - with_one) / len(others):.0f} MB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--current", type=Path, metavar="PYTHON", help="has current Hermes, to run its shared backend"
    )
    parser.add_argument("--messages", type=int, default=2000, help="of the lived-in bot")
    parser.add_argument("--skills", type=int, default=70, help="of the lived-in bot")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="retinue-benchmark-")))
        model = stack.enter_context(ScriptedModel(lambda _: "Hello there."))
        stock, forked = folder / "stock/hermes", folder / "forked/hermes"
        for root in (stock, forked):
            write_bots(root, model, NEW | {"lived-in": (options.messages, options.skills)})
        with ExitStack() as running:
            subjects = {
                "stock backend": running.enter_context(closing(StockBackends(stock))),
                "Retinue": running.enter_context(closing(Retinue(forked, model))),
            }
            compare(subjects, model, options.rounds)
            whole_service(subjects["Retinue"])
        if options.current:
            shared_backend(folder / "shared/hermes", model, options.current.absolute())


if __name__ == "__main__":
    main()
