"""Which modules the fork server may run for all profiles, shown on a small stand-in for Hermes."""

import json
import subprocess
import sys

import pytest

pytestmark = [pytest.mark.hermes, pytest.mark.skipif(sys.platform != "linux", reason="Linux forks")]

SHARED = {
    "plain": "from dataclasses import dataclass\n@dataclass\nclass Row:\n  a: int = 1",
    "on_plain": "from h_plain import Row\nROWS = {'first': Row(2)}",
    "reads_later": "import os\ndef home():\n  return os.environ['HERMES_HOME']",
    "finds_itself": "import pathlib\nHERE = pathlib.Path(__file__).resolve().parent",
    "registry": "TOOLS = []",
    "patched": "def ask():\n  return 1",
}
BARRED = {
    "home": "from h_reads_later import home\nHOME = home()",
    "unset_variable": "import os\nLIMIT = os.getenv('LIMIT', '5')",
    "all_variables": "import os\nCOUNT = len([name for name in os.environ if name == 'X'])",
    "hides_its_reading": "import os\ntry:\n  os.getenv('KEY')\nexcept BaseException:\n  pass",
    "sets_variable": "import os\nos.putenv('SET', '1')",
    "file": "import contextlib\nwith contextlib.suppress(OSError):\n  open('settings')",
    "search_path": "import sys\nif '/more' not in sys.path:\n  sys.path.append('/more')",
    "thread": "import threading\nthreading.Thread(target=int).start()",
    "nonce": "import uuid\nID = uuid.uuid4().hex",
    "clock": "import time\nclass Clock:\n  def __init__(self):\n    self.at = time.time()\nCLOCK = Clock()",
    "process": "import os\ndef mine(pid=os.getpid()):\n  return pid",
    "stream": "import sys\nOUT = sys.stdout",
    "on_home": "from h_home import HOME",
    "on_nonce": "import h_nonce",
    "cycle": "import h_in_cycle, os\nos.getenv('KEY')",
    "in_cycle": "import h_cycle",
    # In a stock backend the first tool comes from the profile, so the second must not jump the queue.
    "first_tool": "import os\nfrom h_registry import TOOLS\nTOOLS.append(os.getenv('TOOL', 'first'))",
    "second_tool": "from h_registry import TOOLS\nTOOLS.append('second')",
    "patches": "import os, h_patched\nos.getenv('KEY')\nh_patched.ask = lambda: 2",
    "after_patch": "from h_patched import ask",
}
SCRIPT = """
import importlib, json, os, pathlib, sys, dataclasses, threading, uuid
from retinue.hermes.child import fork_rehearsal, fork_sharing
ours = lambda name: name.startswith("h_")
if not os.fork():
    take_notes = fork_rehearsal.note_taker(ours)
    list(map(importlib.import_module, sys.argv[1:]))
    take_notes()
    os._exit(0)
os.wait()
folder = pathlib.Path.cwd()
print(json.dumps(fork_sharing.sharable(fork_rehearsal.notes(folder).states, ours, folder)))
"""


def test_only_modules_that_are_the_same_for_every_profile_are_shared(tmp_path):
    modules = {f"h_{name}": code for name, code in (SHARED | BARRED).items()}
    for name, code in modules.items():
        (tmp_path / f"{name}.py").write_text(code)
    command = [sys.executable, "-c", SCRIPT, *modules]
    printed = subprocess.check_output(command, cwd=tmp_path, env={"HERMES_HOME": str(tmp_path / "home")})
    assert sorted(json.loads(printed)) == sorted(f"h_{name}" for name in SHARED)
