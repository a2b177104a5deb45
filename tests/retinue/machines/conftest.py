from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.retinue.machines.network import Cable, connect, online
from tests.support.server import serving


@pytest.fixture(scope="package")
def three(tmp_path_factory):
    """`laptop` manages `homelab` through a cable, and `homelab` may only message `spark`."""
    bots = {"laptop": ("alice", "research"), "homelab": ("bob", "research"), "spark": ("carol",)}
    with ExitStack() as stack:
        net = SimpleNamespace()
        for name, names in bots.items():
            setattr(net, name, stack.enter_context(serving(tmp_path_factory.mktemp(name), *names)))
        net.cable = stack.enter_context(Cable(net.homelab.url))
        connect(net.laptop, "homelab", net.cable.url, "laptop")
        connect(net.homelab, "spark", net.spark.url, "homelab", manage=False)
        yield net


@pytest.fixture
def net(three):
    yield three
    three.cable.mend()
    for server in (three.laptop, three.homelab, three.spark):
        if server.process.poll() is not None:
            server.restart()
    online(three.laptop, "homelab")
    for server in (three.laptop, three.homelab, three.spark):
        server.reset()
