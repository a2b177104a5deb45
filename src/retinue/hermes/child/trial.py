"""A worker or a routine's run for the conformance check: in a scratch home, and kept to this machine."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any

from . import call, patches, worker
from .channel import Params


def _stay_on_loopback(event: str, arguments: tuple[Any, ...]) -> None:
    """Hermes looks for updates and model lists."""
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host != "127.0.0.1":
        raise OSError("The conformance check stays on this machine")


def _about() -> Params:
    from hermes_cli import __version__

    missing = {patch.target.split()[0]: patch.safeguard for patch in patches.missing()}
    return {"version": __version__, "missing": missing}


def routine() -> Params:
    from cron import jobs

    from . import routine_run

    job = jobs.create_job("Report.", "every 1h", deliver="local") | {"script": None}
    prompt = {"text": "", "briefing": "", "tools": [], "supervised": False, "earlier_sessions": []}
    return routine_run.run(job, "", prompt)


def main() -> None:
    """It starts in the real home, which under Hermes' own installer leads to the packages."""
    home = Path.cwd().parent
    os.environ.update(HERMES_HOME=str(home), HOME=str(home.parent), NO_PROXY="*", no_proxy="*")
    sys.addaudithook(_stay_on_loopback)
    if os.environ.pop("RETINUE_TRIAL") == "call":
        call.main()
    else:
        worker.main(lambda: None, **{"retinue.about": _about})
