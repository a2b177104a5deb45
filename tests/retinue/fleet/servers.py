"""NATS servers that someone else runs: one, or a cluster."""

import json
import socket
import subprocess
from contextlib import suppress

from retinue.machines.fleet.nats_server import find_program
from tests.retinue.machines.network import free_port
from tests.support.hermes import wait_for


class Cluster:
    def __init__(self, folder, size, **settings):
        self._folders = [folder / f"nats-{number}" for number in range(size)]
        self.ports, routes = ([free_port() for _ in range(size)] for _ in range(2))
        self.processes = [None] * size
        for number, place in enumerate(self._folders):
            own = {"server_name": place.name, "listen": f"127.0.0.1:{self.ports[number]}", "log_file": "log"}
            own |= {
                "jetstream": {"store_dir": "store", "max_file_store": 1 << 36, "max_memory_store": 1 << 20}
            }
            own |= {"authorization": {"user": "team", "password": "sesame"}} | settings
            if size > 1:
                others = [f"nats://127.0.0.1:{port}" for port in routes]
                own["cluster"] = {"name": "test", "listen": f"127.0.0.1:{routes[number]}", "routes": others}
            place.mkdir()
            (place / "nats.conf").write_text(json.dumps(own, indent=1))
        self.url = ",".join(f"nats://team:sesame@127.0.0.1:{port}" for port in self.ports)

    def __enter__(self):
        for number in range(len(self.ports)):
            self.start(number)
        if len(self.ports) > 1:
            wait_for(lambda: any("metadata leader" in (place / "log").read_text() for place in self._folders))
        return self

    def __exit__(self, *_):
        for number in range(len(self.ports)):
            self.kill(number)

    def start(self, number):
        self.processes[number] = subprocess.Popen(
            [find_program(), "-c", "nats.conf"], cwd=self._folders[number]
        )
        wait_for(lambda: self._listens(number))

    def _listens(self, number):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.ports[number])):
            return True
        return False

    def kill(self, number):
        self.processes[number].kill()
        self.processes[number].wait()
