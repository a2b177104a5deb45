"""`retinue doctor`."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from .. import server  # noqa: F401 - so that a missing dependency shows here
from ..bots.connect import try_model
from ..errors import RetinueError
from ..hermes import admin
from ..hermes.profiles import MAIN, Profile, profile_names
from ..paths import hermes_root, log_file
from .client import Client
from .common import say


def examine() -> None:
    root = hermes_root()
    problems: list[RetinueError] = []

    @contextmanager
    def check() -> Iterator[None]:
        try:
            yield
        except RetinueError as error:
            problems.append(error)
            say(f"problem  {error}")

    hermes = asyncio.run(admin.about(root))
    say(f"ok       Hermes {hermes['version']}, home {root}")
    for name in profile_names(root):
        with check():
            profile = Profile(root, name)
            admin.refuse_newer(profile, hermes)
            if not profile.model:
                fix = "retinue model" if name == MAIN else f"retinue bot edit {name} --model NAME"
                raise RetinueError(f"{name} has no model. Set one with `{fix}`.")
            if name == MAIN:
                asyncio.run(try_model(profile))
            say(f"ok       {name} ({profile.title}): {profile.model}{' answers' if name == MAIN else ''}")
    with check():
        client = Client()
        say(f"ok       The server runs at {client.url}, with {client.get('status')['places']} places")
    say(f"The log is {log_file(root)}")
    if problems:
        raise SystemExit(1)
