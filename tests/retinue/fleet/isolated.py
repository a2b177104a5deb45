"""Three machines in network namespaces of their own. Each member has a link to the hub, and no other.

Run as `unshare --net python -m tests.retinue.fleet.isolated FOLDER hub`. No namespace has a way out.
"""

import os
import select
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from tests.retinue.fleet.members import network
from tests.retinue.machines.network import free_port
from tests.support.hermes import wait_for

IP = shutil.which("ip", path=f"{os.defpath}:/usr/sbin:/sbin")
COMMAND = ["unshare", "--net", sys.executable, "-m", "tests.retinue.fleet.isolated"]
HUB = "10.77.0.1"
ADDRESSES = {"laptop": "10.77.1.2", "homelab": "10.77.2.2"}


def ip(*commands):
    for command in commands:
        subprocess.run([IP, *command.split()], check=True)


def namespace(pid):
    return Path(f"/proc/{pid}/ns/net").readlink()


def hub(net):
    ip("link set lo up", f"address add {HUB}/32 dev lo")
    Path("/proc/sys/net/ipv4/ip_forward").write_text("0")  # A new namespace takes this over from its host.
    machine, members = net.host(address=f"{HUB}:{free_port()}"), []
    try:
        for name, address in ADDRESSES.items():
            members.append(
                member := subprocess.Popen([*COMMAND, net.folder, name], stdin=subprocess.PIPE, text=True)
            )
            wait_for(lambda member=member: namespace(member.pid) != namespace(os.getpid()))
            ip(f"link add {name} type veth peer name uplink netns {member.pid}", f"link set {name} up")
            ip(f"route add {address}/32 dev {name}")
            print(net.invite(name), file=member.stdin, flush=True)
        machine.wait(lambda: all(member.poll() is not None for member in members), 150)
    finally:
        for member in members:
            member.kill()
    assert [member.wait() for member in members] == [0, 0]


def member(net, name):
    token = sys.stdin.readline()
    ip("link set lo up", "link set uplink up", f"address add {ADDRESSES[name]}/32 dev uplink")
    ip(f"route add {HUB}/32 dev uplink", f"route add 10.77.0.0/16 via {HUB}")
    [other] = ADDRESSES.keys() - {name}
    with socket.create_server((ADDRESSES[name], 9000)) as listener:
        machine = net.add(name, "bob")
        machine.run(machine.fleet.join, token, None)
        machine.sees(other)
        machine.wait(machine.remote_bots)
        with socket.socket() as direct:
            direct.settimeout(1)
            assert direct.connect_ex((ADDRESSES[other], 9000)) != 0
        answer = machine.ended(machine.send(f"bob@{other}", f"from {name}")).reply
        machine.wait(lambda: machine.heard and not machine.core.db.rows("SELECT * FROM fleet_followers"))
        assert not select.select([listener], [], [], 0)[0]
    os.write(1, f"{name} got: {answer}\n".encode())


if __name__ == "__main__":
    with network(Path(sys.argv[1])) as net:
        hub(net) if sys.argv[2] == "hub" else member(net, sys.argv[2])
