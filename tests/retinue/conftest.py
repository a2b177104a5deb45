from contextlib import closing

import pytest

from tests.support.in_process import LocalTeam
from tests.support.server import serving
from tests.support.ssh import ssh_folder  # noqa: F401


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("team"), "alice", "bob", "carol") as server:
        server.configure(awake_bots=6)
        yield server


@pytest.fixture
def team(shared_server):
    """A server with the bots alice, bob and carol, which other tests use too."""
    yield shared_server
    shared_server.reset()


@pytest.fixture
def own(tmp_path):
    """A server with the bots alice and bob, for a test that kills or reconfigures it."""
    with serving(tmp_path, "alice", "bob") as server:
        yield server


@pytest.fixture
def local(tmp_path):
    """The bots alice, bob and carol in this process, with a fake executor."""
    with closing(LocalTeam(tmp_path / "hermes", "alice", "bob", "carol")) as team:
        yield team
