import pytest

from .bot import Bot
from .fake_telegram import FakeTelegram


@pytest.fixture
def telegram():
    with FakeTelegram() as server:
        yield server


@pytest.fixture
def bot(tmp_path, telegram):
    """The plugin without Hermes: no setup, no pacing, and an owner."""
    return Bot(tmp_path, telegram)
