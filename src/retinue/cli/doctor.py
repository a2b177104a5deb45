"""`retinue doctor`."""

from __future__ import annotations

import asyncio
import importlib
from collections.abc import Iterator

from ..bots import souls
from ..bots.connect import try_model
from ..errors import RetinueError
from ..hermes import installation
from ..hermes.documents import skipped_env_lines
from ..hermes.home import Home
from ..hermes.profiles import CONFIG, ENV, MAIN, META, SOUL, Profile, profile_names
from ..paths import database_file, hermes_root, log_file
from ..store.problems import diagnose
from ..workers.safeguards import verdict_for
from .client import Client
from .common import say


def _misnamed(profile: Profile) -> Iterator[str]:
    """Notepad adds .txt, and other file systems let the case of a name slip."""
    for path in profile.home.iterdir():
        meant = path.name.lower().removesuffix(".txt").replace(".yml", ".yaml")
        for name in (CONFIG, ENV, META, SOUL):
            right = profile.home / name
            if meant == name.lower() and not (right.exists() and right.samefile(path)):
                yield f"Hermes does not read {path}. Rename it to {name}."


def _problems(profile: Profile, home: Home) -> Iterator[str]:
    yield from _misnamed(profile)
    try:
        profile.read_all()
        home.refuse_newer(profile)
    except RetinueError as error:
        yield str(error)
        return
    for line in skipped_env_lines(profile.home / ENV):
        yield f"Hermes skips line {line} of {profile.home / ENV}. Write it as NAME=value."
    yield from filter(None, [souls.problem(profile, home.hermes)])
    if not profile.model:
        fix = "retinue model" if profile.name == MAIN else f"retinue bot edit {profile.name} --model NAME"
        yield f"{profile.name} has no model. Set one with `{fix}`."


def _look_around(home: Home) -> list[str]:
    importlib.import_module("..server", __package__)  # So that a missing dependency shows here.
    root = hermes_root()
    found = [list(_problems(Profile(root, name), home)) for name in profile_names(root)]
    say(f"ok       Profiles without problems: {found.count([])} of {len(found)}")
    problems = [problem for some in found for problem in some]
    if cause := diagnose(database_file(root)):
        problems.append(cause)
    else:
        say("ok       Retinue's data is intact, and can be written")
    try:
        status = (client := Client()).get("status")
        say(f"ok       The server runs at {client.url}, and lets {status['places']} bots be awake at once")
        problems += filter(None, [status.get("problem"), status.get("safeguards", {}).get("problem")])
    except RetinueError as error:
        problems.append(str(error))
    return problems


async def _ask_model(main: Profile, home: Home) -> list[str]:
    try:
        home.refuse_newer(main)
        if main.model:
            await try_model(main)
            say(f"ok       The model {main.model} answers")
    except RetinueError as error:
        return [str(error)]
    return []


async def _check_safeguards(home: Home) -> list[str]:
    verdict = await verdict_for(home.root, installation.fingerprint())
    if not verdict.failures:
        say("ok       Retinue's safeguards hold on this Hermes")
    missing = [
        f"Hermes {verdict.hermes} has no `{target}`, which Retinue relies on. Update Retinue."
        for target in verdict.missing
    ]
    return list(filter(None, [verdict.problem(), *missing]))


async def _examine() -> list[str]:
    home = await Home.open(root := hermes_root())
    say(f"ok       Hermes {home.hermes.version}, home {root}")
    # Hermes takes seconds to load before it asks the model, in which the rest is done.
    safeguards, model, rest = await asyncio.gather(
        _check_safeguards(home), _ask_model(Profile(root, MAIN), home), asyncio.to_thread(_look_around, home)
    )
    return list(dict.fromkeys(safeguards + model + rest))


def examine() -> None:
    for problem in (problems := asyncio.run(_examine())):
        say(f"problem  {problem}")
    say(f"The log is {log_file(hermes_root())}")
    if problems:
        raise SystemExit(1)
