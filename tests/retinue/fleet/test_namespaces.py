import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.retinue.fleet.isolated import COMMAND, IP
from tests.retinue.fleet.members import needs_nats_server


@needs_nats_server
def test_members_that_cannot_reach_each_other_talk_through_the_hub(tmp_path):
    trial = [
        "unshare",
        "--net",
        "sh",
        "-c",
        f"{IP} link add type veth && echo 0 > /proc/sys/net/ipv4/ip_forward",
    ]
    if not (IP and shutil.which("unshare")) or subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("Network namespaces are not allowed here")
    # The namespaces have no way out, so they need not be kept on loopback.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        [*COMMAND, tmp_path, "hub"],
        cwd=Path(__file__).parents[3],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert sorted(done.stdout.splitlines()) == ["homelab got: re from homelab", "laptop got: re from laptop"]
