import pytest

from tests.retinue.fleet.members import network


@pytest.fixture
def net(tmp_path):
    with network(tmp_path) as net:
        yield net


@pytest.fixture
def trio(net):
    """`net` with a hub, a `laptop` that has alice, and a `homelab` that has bob."""
    net.host()
    net.laptop, net.homelab = net.join("laptop", "alice"), net.join("homelab", "bob")
    net.laptop.sees("homelab")
    net.homelab.sees("laptop")
    return net
