"""`retinue demo`."""

from __future__ import annotations

import asyncio
import os
import tempfile
from pathlib import Path

from ..bots.service import NewBot
from ..scripted.home import ENVIRONMENT, offline_config, write_offline_home
from ..scripted.model import ScriptedModel
from ..server import serve
from ..team import Team
from .script import script

_BOTS = {
    "Researcher": "Finds things out, and says how sure it is.",
    "Writer": "Turns notes into clear prose.",
}


async def _add_bots(team: Team) -> None:
    await asyncio.gather(
        *(team.bots.create(NewBot(name=name, description=role)) for name, role in _BOTS.items())
    )


def run_demo(host: str, port: int) -> None:
    with tempfile.TemporaryDirectory(prefix="retinue-demo-") as folder, ScriptedModel(script) as model:
        home = Path(folder) / "hermes"
        write_offline_home(home, offline_config(model.url))
        os.environ.update(ENVIRONMENT)
        print("This demo's model is scripted, and its home is deleted when you press Ctrl+C.")
        print(f"To use the CLI with it: export HERMES_HOME={home}\n", flush=True)
        serve(home, host, port, demo=_add_bots)
