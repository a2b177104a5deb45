"""`retinue peer add`, `list` and `remove`, which need no server."""

import pytest

from retinue.hermes.documents import read_env, read_yaml
from tests.support.server import Server


@pytest.fixture
def home(tmp_path):
    (tmp_path / "hermes").mkdir()
    (tmp_path / "hermes/config.yaml").write_text("# mine\nmodel: m\n")
    (tmp_path / "hermes/.env").write_text("OTHER=1\n")
    return Server(tmp_path / "hermes", None)


def test_a_peer_is_stored_as_hermes_stores_it_and_removed_with_its_key(home):
    home.cli("peer", "add", "My-Spark", "--url", "http://127.0.0.1:9/", "--key", "s3cret")
    assert read_yaml(home.home / "config.yaml")["bot_peers"] == {"my-spark": {"url": "http://127.0.0.1:9"}}
    assert read_env(home.home / ".env") == {"OTHER": "1", "HERMES_PEER_MY_SPARK_KEY": "s3cret"}
    listed = home.cli("peer", "list").stdout
    assert "my-spark" in listed and "s3cret" not in listed
    assert (
        "Choose another name"
        in home.cli("peer", "add", "my_spark", "--url", "http://127.0.0.1:8", "--key", "k").stderr
    )
    home.cli("peer", "remove", "my-spark")
    assert read_env(home.home / ".env") == {"OTHER": "1"}
    assert (home.home / "config.yaml").read_text().startswith("# mine\n")


def test_a_new_address_does_not_get_the_old_key(home):
    home.cli("peer", "add", "spark", "--url", "http://127.0.0.1:9", RETINUE_PEER_KEY="s3cret")
    assert "Give the peer's key" in home.cli("peer", "add", "spark", "--url", "http://127.0.0.1:8").stderr


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        (["spark", "--url", "http://203.0.113.9", "--key", "k"], "https:// or SSH"),
        (["two words", "--url", "http://127.0.0.1:9", "--key", "k"], "letters, digits"),
        (["spark", "--url", "http://127.0.0.1:9", "--key", "a\nB=1"], "Copy it again"),
        (["spark", "--key", "k"], "--url"),
    ],
)
def test_bad_input_names_the_remedy_and_changes_nothing(home, words, remedy):
    result = home.cli("peer", "add", *words)
    assert result.returncode == 1 and remedy in result.stderr
    assert (home.home / "config.yaml").read_text() == "# mine\nmodel: m\n"
