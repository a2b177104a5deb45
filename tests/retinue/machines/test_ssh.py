import getpass
import os
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.retinue.machines.network import free_port, machine, online
from tests.support.hermes import wait_for
from tests.support.server import PASSWORD

SSHD = shutil.which("sshd", path="/usr/sbin:/usr/local/sbin")
pytestmark = [pytest.mark.hermes, pytest.mark.skipif(not SSHD, reason="OpenSSH's server is not installed")]


@pytest.fixture
def ssh_folder(tmp_path):
    """An sshd on loopback, and a folder whose `ssh` has a config in which it is the host `attic`."""
    port = free_port()
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / key], check=True)
    (tmp_path / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {tmp_path}/host\nAuthorizedKeysFile {tmp_path}/user.pub\n"
        "StrictModes no\nPidFile none\nPasswordAuthentication no\nPermitUserRC no\n"
    )
    (tmp_path / "known_hosts").write_text(f"[127.0.0.1]:{port} {(tmp_path / 'host.pub').read_text()}")
    (tmp_path / "config").write_text(
        f"Host attic\nIdentityFile {tmp_path}/user\nHost *\nHostName 127.0.0.1\nPort {port}\n"
        f"User {getpass.getuser()}\nUserKnownHostsFile {tmp_path}/known_hosts\n"
        f"IdentitiesOnly yes\nIdentityFile {tmp_path}/host\n"
    )
    # ssh finds its config through the password database, whatever HOME says.
    (tmp_path / "ssh").write_text(f'#!/bin/sh\nexec {shutil.which("ssh")} -F {tmp_path}/config "$@"\n')
    (tmp_path / "ssh").chmod(0o700)
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # As root it will not start without.

    def listens():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen([SSHD, "-D", "-f", tmp_path / "sshd_config", "-E", tmp_path / "log"]) as sshd:
        try:
            wait_for(listens)
            yield tmp_path
        finally:
            sshd.terminate()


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
