import pytest

from tests.support.server import serving
from tests.telegram_stickers.fake_telegram import FakeTelegram


@pytest.fixture(scope="module")
def telegram():
    with FakeTelegram() as fake:
        yield fake


@pytest.fixture(scope="module")
def server(tmp_path_factory, telegram):
    """Its bots alice and bob reach the fake Bot API."""
    extra = {"base_url": f"{telegram.url}/bot", "base_file_url": f"{telegram.url}/file/bot"}
    # 0.19.0 looks Telegram's addresses up unless it is given one, which the test environment keeps undialled.
    config = {"platforms": {"telegram": {"extra": extra | {"fallback_ips": ["100.64.0.1"]}}}}
    with serving(tmp_path_factory.mktemp("channels")) as server:
        for name in ("alice", "bob"):
            server.add_profile(name, config)
        yield server
