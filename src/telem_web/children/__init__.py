"""Native code that can hang or crash runs in a child process, where a deadline can end it.

Each other file here is such a child: a script that reads standard input and prints one JSON object,
with either `result` or `error`.
"""

from __future__ import annotations

import json
import logging
import os
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from ..deadline import Deadline
from ..errors import Failure

logger = logging.getLogger(__name__)

# A child gets no keys, only what it needs to start and to reach the network.
_INHERITED = ("PATH", "HOME", "SYSTEMROOT", "LD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR")
_slots = threading.BoundedSemaphore(12)


def run_child(script: str, content: bytes, deadline: Deadline) -> Any:
    environment = {k: v for k, v in os.environ.items() if k in _INHERITED or k.upper().endswith("_PROXY")}
    # Under Hermes' own installer the bare interpreter has no packages. The working directory stays off
    # the path, since a project folder could supply its own `ddgs.py`.
    folders = [folder for folder in sys.path if Path(folder).is_absolute()]
    environment["PYTHONPATH"] = os.pathsep.join(folders)
    command = [sys.executable, "-P", str(Path(__file__).with_name(f"{script}.py"))]
    with _slots:
        try:
            child = subprocess.run(
                command, input=content, capture_output=True, env=environment, timeout=deadline.check()
            )
        except subprocess.TimeoutExpired:
            raise deadline.missed() from None
    if child.returncode:
        logger.warning(
            "%s ended with %s: %s", script, child.returncode, child.stderr.decode(errors="replace")
        )
        raise Failure(
            f"The helper process {script} crashed. Run `hermes telem doctor`, or see `hermes logs`."
        )
    answer = json.loads(child.stdout)
    if "error" in answer:
        raise Failure(answer["error"])
    return answer["result"]
