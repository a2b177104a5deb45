"""The command and the environment that start one of the scripts in `child/`."""

from __future__ import annotations

import asyncio
import importlib.util
import os
import re
import sys
from pathlib import Path

from ..errors import HermesError
from .documents import read_env
from .profiles import ENV
from .rpc import LINE_LIMIT

BOOT = Path(__file__).with_name("child") / "boot.py"
# What describes the machine, not a profile.
_MACHINE = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_\w+|TZ|TMPDIR|XDG_\w+|DISPLAY|WAYLAND_DISPLAY"
    r"|DBUS_SESSION_BUS_ADDRESS|SSH_AUTH_SOCK|DOCKER_HOST|LD_LIBRARY_PATH|PYTHONPATH|RETINUE_WORKERS"
    r"|(?i:(HTTPS?|ALL|NO)_PROXY)|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS"
    r"|HERMES_(BUNDLED_\w+|DISABLE_LAZY_INSTALLS|TELEGRAM_DISABLE_FALLBACK_IPS|MANAGED\w*)"
)


def python_command(code: str) -> list[str]:
    """Run `code` in a Python that has Hermes' packages."""
    spec = importlib.util.find_spec("hermes_cli")
    if spec is None or spec.origin is None:
        raise HermesError("Hermes is not installed here. Run `scripts/up`, or `hermes retinue up`.")
    package = Path(spec.origin).parent
    # Hermes' own installer starts an isolated interpreter that has no packages until it is bootstrapped.
    if sys.flags.isolated and (package / "_launchers.py").exists():
        from hermes_cli._launchers import runtime_command

        return list(runtime_command(package.parent, code=code))
    return [sys.executable, "-P", "-c", code]


def command(script: str) -> list[str]:
    return [*python_command(f"import runpy; runpy.run_path({str(BOOT)!r}, run_name='__main__')"), script]


async def start(script: str, environment: dict[str, str], cwd: Path) -> asyncio.subprocess.Process:
    pipe = asyncio.subprocess.PIPE
    return await asyncio.create_subprocess_exec(
        *command(script),
        env=environment,
        cwd=cwd,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        limit=LINE_LIMIT,
        start_new_session=True,  # Ctrl+C is for the server, which ends its children in order.
    )


def environment(home: Path) -> dict[str, str]:
    """Only what describes the machine. Hermes adds the profile's own settings and keys from `home`."""
    # Under `hermes retinue up`, Hermes has mixed the launching profile's file into our environment.
    launcher = read_env(Path(os.environ.get("HERMES_HOME") or "~/.hermes").expanduser() / ENV)
    inherited = {
        name: value
        for name, value in os.environ.items()
        if _MACHINE.fullmatch(name) and launcher.get(name) != value
    }
    # Current Hermes has also pointed TMPDIR into that profile's home.
    if inherited.get("TMPDIR") == os.environ.get("HERMES_SCRATCH_DIR"):
        inherited.pop("TMPDIR", None)
    if sys.flags.isolated:
        inherited["HERMES_DISABLE_LAZY_INSTALLS"] = "1"
    return {"PATH": os.defpath} | inherited | {"HERMES_HOME": str(home), "PYTHONUTF8": "1"}
