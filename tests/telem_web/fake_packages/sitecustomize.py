"""Makes the fake primp win in every child, although Hermes moves site-packages to the front of the path."""

import runpy
import sys
from pathlib import Path

_here = Path(__file__).parent
sys.path.insert(0, str(_here))
import primp  # noqa: E402, F401

# Python loads only one sitecustomize, and this one hides the one that keeps a process on loopback.
runpy.run_path(str(_here.parents[1] / "support" / "offline" / "sitecustomize.py"))
