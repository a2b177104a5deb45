import pytest

from tests.support.server import serving


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("context")) as server:
        yield server


@pytest.fixture
def bot(server):
    """The name of a bot that Retinue has just made."""
    server.reset()
    name = server.post("/bots", name=f"bot{len(server.get('/bots')['bots'])}")["bot"]["name"]
    server.settle()
    return name
