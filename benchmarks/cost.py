"""What a job costs in model calls, in characters sent and on the bill.

    python -m benchmarks.cost [--current PYTHON] [--jobs NAME ...] [--subjects NAME ...]

Runs this checkout and the released commit on the Hermes of this interpreter. Hermes' own Bot Mode exists only
in current Hermes: `--current` names an interpreter that has it. The clock is simulated, so a busy machine
changes no figure. The bill is in input tokens at the full price. The subject `frugal` is Bot Mode with a
model that takes a cheaper way than its prompt asks for.
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks import cost_workloads as workloads
from benchmarks.cost_model import Bill, Model
from benchmarks.cost_subjects import BotMode, Released, Retinue
from retinue.scripted.model import ScriptedModel
from tests.support.hermes import wait_for

JOBS = ("consult", "ask_three", "two_levels", "week", "second_week")
_QUIET_SECONDS = 0.7  # Hermes starts a review just after a turn has ended.


def measure(start_subject, name, *, frugal):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        getattr(workloads, name)(work := workloads.Workload(folder))
        with ScriptedModel(model := Model(work, frugal=frugal)) as server:
            subject = start_subject(Path(folder, "hermes"), server)
            model.bill, model.now = Bill(), 0

            def is_over(job):
                quiet = time.monotonic() - model.last_call > _QUIET_SECONDS
                return job.id in model.finished and subject.is_idle() and quiet

            try:
                for minute, job in work.schedule:
                    gap = max(0, minute * 60 - model.now)
                    model.now += gap
                    subject.pass_time(gap)
                    subject.start(job)
                    wait_for(partial(is_over, job), 180)
                    server.requests.clear()
            finally:
                subject.close()
            return model.bill


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--current", metavar="PYTHON")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--subjects", nargs="+", choices=["bot-mode", "frugal", "released", "retinue"])
    arguments = parser.parse_args()
    subjects = {"released": Released, "retinue": Retinue}
    if arguments.current:
        bot_mode = partial(BotMode, python=str(Path(arguments.current).absolute()))
        subjects = {"bot-mode": bot_mode, "frugal": bot_mode} | subjects
    print(" " * 24 + "".join(f"{name.replace('_', ' '):>14}" for name in vars(Bill())))
    for job in arguments.jobs:
        for name in arguments.subjects or subjects:
            bill = measure(subjects[name], job, frugal=name == "frugal")
            figures = "".join(f"{figure:14,.0f}" for figure in vars(bill).values())
            print(f"{job:14}{name:10}{figures}", flush=True)


if __name__ == "__main__":
    main()
