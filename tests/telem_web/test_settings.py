import contextvars
import json

import pytest
import telem as sdk

from telem_web.settings import Settings, load_credentials, load_settings
from tests.telem_web.servers import KEY, OTHER_KEY

pytestmark = pytest.mark.hermes


@pytest.mark.parametrize(
    "variables", [{}, {"TELEM_API_KEY": OTHER_KEY}, {"TELEM_BASE_URL": "https://variable.example/"}]
)
@pytest.mark.parametrize(
    "stored", [{"apiKey": f" {KEY}\n"}, {"apiKey": KEY, "baseUrl": "https://file.example"}]
)
@pytest.mark.parametrize("relocated", [False, True])
def test_credentials_resolve_as_the_sdks_do(user, variables, stored, relocated):
    user.write(user.project if relocated else user.folder, stored, "credentials.json")
    for name, value in (
        variables | ({"TELEM_CONFIG_DIR": f"{user.project}/.telem"} if relocated else {})
    ).items():
        user.setenv(name, value)
    ours = load_credentials(Settings())
    with sdk.Telem() as client:
        assert (ours.key, ours.base_url) == (client.api_key, client.base_url)


def test_profiles_in_one_gateway_use_their_own_keys(user, telem, monkeypatch):
    from agent import secret_scope

    def search_with(**secrets):
        secret_scope.set_secret_scope({"TELEM_BASE_URL": telem.url} | secrets)
        return user.search("tea")

    monkeypatch.setattr(secret_scope, "_MULTIPLEX_ACTIVE", True)
    for key in (OTHER_KEY, KEY, OTHER_KEY):
        contextvars.copy_context().run(search_with, TELEM_API_KEY=key)
        assert telem.requests[-1].headers["Authorization"] == f"Bearer {key}"
    assert "From ddgs" in contextvars.copy_context().run(search_with)
    assert len(telem.requests) == 3


@pytest.mark.parametrize(
    ("content", "problem"), [(b'{"apiKey": "tlm_', "is not readable"), ({"key": KEY}, "holds a key in the")]
)
def test_a_broken_credentials_file_sends_the_query_nowhere(user, content, problem):
    user.write(user.folder, content, "credentials.json")
    error = json.loads(user.search("tea"))["error"]
    assert f"credentials.json {problem}" in error
    assert KEY not in error


def test_a_key_is_found_in_a_file_that_was_typed_on_windows(user):
    user.write(user.project, json.dumps({"API_KEY": KEY}).encode("utf-16"), "credentials.json")
    user.setenv("TELEM_CONFIG_DIR", "~/project/.telem")
    assert load_credentials(Settings()).key == KEY


def test_a_key_is_found_on_the_first_line_of_an_env_file_with_a_byte_order_mark(user):
    from agent import secret_scope

    def key():
        secret_scope.set_secret_scope(secret_scope.load_env_file(user.home / ".env"))
        return load_credentials(Settings()).key

    (user.home / ".env").write_bytes(f'TELEM_API_KEY="{KEY}"\r\n'.encode("utf-8-sig"))
    assert contextvars.copy_context().run(key) == KEY


def test_settings_are_read_as_people_type_them(user):
    user.set(
        mode="Local ", fallback_to_local="True", local_providers='["SearXNG", "ddgs"]', timeout_seconds="9"
    )
    assert load_settings() == Settings(
        mode="local", fallback_to_local=True, local_providers=["searxng", "ddgs"], timeout_seconds=9
    )


@pytest.mark.parametrize(
    "entry",
    [{"settings": None, "mode": "local"}, {"settings": "mode:local"}, {"Settings": {"mode": "local"}}],
)
def test_a_misplaced_setting_is_reported_and_nothing_is_sent(user, telem, entry):
    user.configure(plugins={"entries": {"telem": entry}})
    assert "indented under plugins.entries.telem.settings" in user.search("tea")
    assert not telem.requests


def test_local_mode_leaves_telem_alone_even_with_a_key(user, telem):
    user.set(mode="local")
    assert "From ddgs" in user.search("tea")
    assert not telem.requests


def test_telem_mode_without_a_key_says_how_to_get_going(user):
    user.set(mode="telem")
    assert "Set TELEM_API_KEY" in user.search("tea")


@pytest.mark.parametrize(
    "settings", [{"mode": "locale"}, {"mod": "local"}, {"timeout_seconds": -1}, {"timeout_seconds": True}]
)
def test_a_mistyped_setting_is_named_and_nothing_is_sent(user, telem, settings):
    user.set(**settings)
    assert f"settings.{next(iter(settings))} is invalid" in user.search("tea")
    assert not telem.requests


def test_a_key_with_a_stray_character_is_not_repeated(user, telem):
    user.setenv("TELEM_API_KEY", f"{KEY}\nx")
    result = user.search("tea")
    assert "Copy it again" in result
    assert KEY not in result
