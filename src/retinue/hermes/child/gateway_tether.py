"""Runs a stock gateway until standard input ends, which it does when the server ends, however that is.

Hermes knows its gateway by the command line, so the gateway cannot run inside this script.
"""

from __future__ import annotations

import importlib.util
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from .call import end_offspring

_SECONDS_TO_EXIT = 10


def _command(profile: str) -> list[str]:
    # Without a profile Hermes would follow the sticky one. 0.19.0 knows a main gateway by the lack of the
    # two-word form, and a named one by that form.
    choice = ["--profile=default"] if profile == "default" else ["--profile", profile]
    arguments = [*choice, "gateway", "run"]
    if sys.flags.isolated and (spec := importlib.util.find_spec("hermes_cli._launchers")):
        from hermes_cli._launchers import runtime_command

        return list(runtime_command(Path(str(spec.origin)).parents[1], arguments))
    return [sys.executable, "-P", "-m", "hermes_cli.main", *arguments]


def _end_with_input(gateway: subprocess.Popen[bytes]) -> None:
    os.read(0, 1)
    with suppress(subprocess.TimeoutExpired):
        gateway.send_signal(signal.SIGINT)  # Hermes takes SIGTERM for a crash.
        gateway.wait(_SECONDS_TO_EXIT)
    gateway.kill()


def main() -> None:
    home = Path(os.environ["HERMES_HOME"])
    profile = home.name if home.parent.name == "profiles" else "default"
    # A shell starts its background jobs with SIGINT ignored, and their children inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    gateway = subprocess.Popen(_command(profile), stdin=subprocess.DEVNULL)
    threading.Thread(target=_end_with_input, args=(gateway,), daemon=True).start()
    code = gateway.wait()
    end_offspring()
    os._exit(code & 0xFF)
