"""Runs a gateway until standard input ends, which it does when the server ends, however that is.

The gateway gets the socket to the server as its own standard input.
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

_SECONDS_TO_EXIT = 15
_BOOT = Path(__file__).with_name("boot.py")


def _command(profile: str) -> list[str]:
    """Hermes knows its gateway by the command line, which must name `hermes_cli.main` and `gateway run`."""
    # Without a profile Hermes would follow the sticky one. 0.19.0 knows a main gateway by the lack of the
    # two-word form, and a named one by that form.
    choice = ["--profile=default"] if profile == "default" else ["--profile", profile]
    arguments = ["hermes_cli.main", *choice, "gateway", "run", "gateway_main"]
    if sys.flags.isolated and (spec := importlib.util.find_spec("hermes_cli._launchers")):
        from hermes_cli._launchers import runtime_command

        # Of inline programs, it knows only its own. So ours is put before the last statement, and ends there.
        *python, source = runtime_command(Path(str(spec.origin)).parents[1])
        start, last, rest = source.rpartition("runpy.run_module(")
        return [
            *python,
            f"{start}runpy.run_path({str(_BOOT)!r}, run_name='__main__'); {last}{rest}",
            *arguments,
        ]
    return [sys.executable, "-P", str(_BOOT), *arguments]


def _end_with_input(gateway: subprocess.Popen[bytes]) -> None:
    """The gateway ends by itself, unless it hangs."""
    os.read(0, 1)
    with suppress(subprocess.TimeoutExpired):
        gateway.wait(_SECONDS_TO_EXIT)
    gateway.kill()


def main() -> None:
    home = Path(os.environ["HERMES_HOME"])
    profile = home.name if home.parent.name == "profiles" else "default"
    # A shell starts its background jobs with SIGINT ignored, and their children inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    link = int(os.environ.pop("RETINUE_LINK"))
    gateway = subprocess.Popen(_command(profile), stdin=link)
    os.close(link)
    threading.Thread(target=_end_with_input, args=(gateway,), daemon=True).start()
    code = gateway.wait()
    end_offspring()
    os._exit(code & 0xFF)
