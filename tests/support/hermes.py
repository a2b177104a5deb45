"""Running the real Hermes of this interpreter in a scratch home."""

import os
import sys
import time
from pathlib import Path

from retinue.scripted.home import ENVIRONMENT

BIN = Path(sys.executable).parent
# ddgs has a native HTTP client, which the guard in `offline/` cannot hold. Nothing listens on this port.
OFFLINE = ENVIRONMENT | {"DDGS_PROXY": "http://127.0.0.1:9"}
# Every scratch home shares one result of the conformance check.
OFFLINE["RETINUE_CHECKS"] = str(Path(__file__).parents[2] / ".tools/checks")
HERMES = str(BIN / "hermes")


def scratch_environment(home):
    """The environment for a child process whose Hermes home is `home`. It holds none of the user's keys."""
    return OFFLINE | {
        "HOME": str(home.parent),
        "HERMES_HOME": str(home),
        "PATH": f"{BIN}{os.pathsep}{os.defpath}",
        "LANG": "C.UTF-8",
        "PYTHONPATH": str(Path(__file__).parent / "offline"),
    }


def wait_for(condition, timeout=60):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still false after {timeout} s: {condition}"
        time.sleep(0.02)
    return value
