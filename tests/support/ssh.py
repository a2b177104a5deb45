"""A real SSH server on loopback."""

import getpass
import os
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.retinue.machines.network import free_port
from tests.support.hermes import wait_for

SSHD = shutil.which("sshd", path="/usr/sbin:/usr/local/sbin")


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
