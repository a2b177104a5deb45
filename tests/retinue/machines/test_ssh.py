from contextlib import suppress

import psutil
import pytest

from tests.retinue.machines.network import machine, online
from tests.support.hermes import wait_for
from tests.support.server import PASSWORD
from tests.support.ssh import SSHD

pytestmark = [pytest.mark.hermes, pytest.mark.skipif(not SSHD, reason="OpenSSH's server is not installed")]


def test_a_machine_is_reached_through_the_persons_own_ssh(net, ssh_folder, monkeypatch):
    server = net.spark
    monkeypatch.setitem(server.environment, "PATH", f"{ssh_folder}:{server.environment['PATH']}")
    monkeypatch.setitem(server.environment, "TMPDIR", str(temporary := ssh_folder / "t"))
    temporary.mkdir()
    server.stop()
    server.restart()

    def add(host):
        words = [
            "machine",
            "add",
            "attic",
            "--ssh",
            host,
            "--url",
            net.laptop.url.replace("127.0.0.1", "localhost"),
        ]
        return server.cli(*words, RETINUE_MACHINE_PASSWORD=PASSWORD)

    def tunnels():
        named = psutil.process_iter(["name", "ppid"])
        return [child for child in named if child.info == {"name": "ssh", "ppid": server.process.pid}]

    assert "Permission denied" in add("stranger").stderr
    assert add("attic").returncode == 0
    assert server.ask("alice@attic", "hello")
    assert "attic" not in server.cli("peer", "list").stdout
    [tunnel] = tunnels()
    tunnel.kill()
    assert server.ask("alice@attic", "again")
    [tunnel] = tunnels()
    server.kill()
    with suppress(psutil.NoSuchProcess):
        wait_for(lambda: tunnel.status() == "zombie")
    [left] = temporary.glob("*/ssh")
    online(server.restart(), "attic")
    assert not left.parent.exists()
    assert machine(server, "attic")["ssh"] == "attic"
    server.request("DELETE", "/machines/attic")
    wait_for(lambda: not tunnels())
