"""A server of the released commit, and its upgrade to this code."""

import io
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests.support.server import Server

RELEASED = "4661829"
ROOT = Path(__file__).parents[2]


def released_server(stack, folder, model, *bots):
    """Its code is in a folder of its own, which `upgrade` replaces."""
    archive = subprocess.run(["git", "archive", RELEASED, "src/retinue"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("This checkout lacks the released commit")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    server = Server(folder / "hermes", model)
    server.command = [sys.executable, "-m", "retinue", "up"]
    server.environment |= {"PYTHONPATH": f"{folder / 'src'}:{server.environment['PYTHONPATH']}"}
    server.environment["RETINUE_WORKERS"] = "stock"
    for name in ("default", *bots):
        server.add_profile(name)
    server.start().set_password()
    stack.callback(server.stop)
    assert server.query("SELECT count(*) FROM migrations") == [(5,)]
    return server


def upgrade(server):
    shutil.rmtree(code := server.home.parent / "src/retinue")
    code.symlink_to(ROOT / "src/retinue")
