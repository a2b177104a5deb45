"""Backups, team files and skills, on a team of the usual size and on one ten times as large.

    python -m benchmarks.backups_and_teams [--factors 1 10]

Figures are seconds for one run of each command, beside Hermes' own where it has one. The home is that of
`sizes_home.py`. At the usual size, an imported team has 3 bots with 2 routines each, and a bot 20 skills.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

from benchmarks.sizes_home import populate
from tests.support.server import PASSWORD, serving


def team_file(prefix, bots, routines):
    tasks = [{"name": f"R{n}", "schedule": "every day at 9am", "prompt": "Report."} for n in range(routines)]
    return json.dumps({"bots": [{"name": f"{prefix}-{n}", "routines": tasks} for n in range(bots)]})


def write_skill(folder):
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text(f"---\nname: {folder.name}\ndescription: Helps\n---\n{'Do it. ' * 500}")


def measure(folder, factor):
    with serving(folder) as server:
        server.stop()
        populate(server, factor)
        for n in range(20 * factor):
            write_skill(server.profile("long") / f"skills/skill-{n}")
        write_skill(folder / "new-skill")
        (folder / "wide.yaml").write_text(team_file("wide", 3 * factor, 2))
        (folder / "busy.yaml").write_text(team_file("busy", 1, 2 * factor))
        server.start()

        def retinue(*arguments):
            return server.cli(*arguments, RETINUE_PASSWORD=PASSWORD)

        commands = {
            "retinue backup": (retinue, "backup", folder / "ours.zip"),
            "  hermes backup": (server.hermes, "backup", "-o", folder / "stock.zip"),
            "retinue restore": (retinue, "restore", folder / "ours.zip", "--to", folder / "copy"),
            "retinue export": (
                retinue,
                "export",
                "-o",
                folder / "all.yaml",
                *(f"bot-{n}" for n in range(20 * factor)),
            ),
            "retinue import, all there": (retinue, "import", folder / "all.yaml", "--yes"),
            "retinue import, more bots": (retinue, "import", folder / "wide.yaml", "--yes"),
            "retinue import, more routines": (retinue, "import", folder / "busy.yaml", "--yes"),
            "retinue skills": (retinue, "skills", "long"),
            "  hermes skills list": (server.hermes, "-p", "long", "skills", "list"),
            "retinue skill add": (retinue, "skill", "add", "long", folder / "new-skill"),
            "retinue skill show": (retinue, "skill", "show", "long", "skill-9"),
            "retinue skill test": (retinue, "skill", "test", "long", "skill-9"),
            "retinue skill remove": (retinue, "skill", "remove", "long", "new-skill", "--yes"),
        }
        for name, (run, *arguments) in commands.items():
            start, done = time.perf_counter(), run(*arguments)
            assert done.returncode == 0, done.stderr
            yield name, time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--factors", type=int, nargs="+", default=[1, 10])
    for factor in parser.parse_args().factors:
        print(f"{factor} times the usual size")
        with tempfile.TemporaryDirectory() as folder:
            for name, seconds in measure(Path(folder), factor):
                print(f"  {name:32}{seconds:7.2f}", flush=True)


if __name__ == "__main__":
    main()
