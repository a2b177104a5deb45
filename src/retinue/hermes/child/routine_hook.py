"""The script of one of Retinue's routines. Retinue rewrites this file, so edits to it are lost.

Whichever Hermes fires the job, this hands the run to Retinue, which holds it to the bot's budgets and puts
the result in the bot's chat. Once Retinue is removed, Hermes runs the job by itself.
"""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path


def main(python: list[str], package: str) -> None:
    script = Path(__file__)
    home, id = script.parents[1], script.stem.removeprefix("retinue-")
    root = home.parents[1] if home.parent.name == "profiles" else home
    with suppress(FileNotFoundError):
        command = [*python, str(root / package), str(home), id]
        answer = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        if "taken" in answer.stdout.split():
            print(json.dumps({"wakeAgent": False}))
            return
    jobs = json.loads((home / "cron" / "jobs.json").read_bytes())["jobs"]
    if own := next(job["retinue"].get("script") for job in jobs if job["id"] == id):
        shell = "bash" if own.endswith((".sh", ".bash")) else sys.executable
        sys.exit(subprocess.call([shell, script.parent / Path(own).expanduser()]))
    print("No data was collected for this job.")  # Hermes skips a job whose script prints nothing.
