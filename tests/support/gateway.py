"""A real Hermes gateway with its API server, as a peer."""

import subprocess
from contextlib import contextmanager, suppress

import httpx

from retinue.scripted.home import write_offline_home
from tests.retinue.machines.network import (
    free_port,
    has_peer_command,
)
from tests.support.hermes import HERMES, scratch_environment, wait_for
from tests.support.server import quiet_config

KEY, RESEARCHERS_KEY = "gateway-" + "5a" * 16, "researcher-" + "7c" * 16


@contextmanager
def running_gateway(home, model):
    port = free_port()
    config = quiet_config(model.url) | {"approvals": {"mode": "manual"}}
    write_offline_home(home, config | {"gateway": {"multiplex_profiles": True}})
    (home / ".env").write_text(f"API_SERVER_ENABLED=1\nAPI_SERVER_KEY={KEY}\nAPI_SERVER_PORT={port}\n")
    write_offline_home(profile := home / "profiles/researcher", config)
    (profile / "SOUL.md").write_text("You study octopuses.")
    (profile / ".env").write_text(f"API_SERVER_KEY={RESEARCHERS_KEY}\n" if has_peer_command() else "")
    with (home / "gateway.out").open("w") as log:
        process = subprocess.Popen(
            [HERMES, "gateway", "run"], env=scratch_environment(home), cwd=home, stdout=log, stderr=log
        )

    def answers():
        assert process.poll() is None, (home / "gateway.out").read_text()
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/health").is_success

    try:
        wait_for(answers, 150)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()
