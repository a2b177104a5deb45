import json
import logging

import pytest
import telem as sdk
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from telem_web.options import load_options

pytestmark = pytest.mark.hermes

URL = "https://example.org/"


def sent_options(user, telem):
    assert "Query 1" in user.search("tea")
    return telem.sent.get("search")


def test_no_options_are_sent_by_default(user, telem):
    assert sent_options(user, telem) is None


def test_each_key_comes_from_the_project_then_the_user_then_the_environment(user, telem):
    user.setenv("TELEM_TIER", "minimalist")
    user.setenv("TELEM_PROVIDERS_INCLUDE", "you")
    user.setenv("TELEM_FULL_CONTENT", "1")
    user.write(user.folder, {"tier": "max", "providersInclude": ["exa", "brave"]})
    user.write(user.project, {"tier": "extended", "providerOverrides": {"exa": {"x": 1}, "you": {"x": 2}}})
    assert sent_options(user, telem) == {
        "tier": "extended",
        "providers": {"include": ["exa", "brave"]},
        "provider_overrides": {"exa": {"x": 1}},
        "include_full_content": True,
    }


def test_files_are_read_for_every_call(user, telem):
    user.write(user.project, {"tier": "max"})
    assert sent_options(user, telem) == {"tier": "max"}
    user.write(user.project, {"tier": "max", "fields": ["summary"]})
    assert sent_options(user, telem) == {"fields": ["summary"]}


def test_the_routing_variable_beats_the_files(user, telem):
    user.write(user.project, {"autoRouting": "accuracy"})
    user.setenv("TELEM_TOPIC", "reddit")
    user.setenv("TELEM_MAX_ROUTING_PROVIDERS", "2")
    routing = {"topic": "reddit", "max_routing_providers": 2}
    assert sent_options(user, telem) == routing | {"auto_routing": "accuracy"}
    user.setenv("TELEM_AUTO_ROUTING", "off")
    assert sent_options(user, telem) == routing


def test_the_deprecated_providers_variable_still_selects(user, telem):
    user.setenv("TELEM_PROVIDERS", "exa, you")
    assert sent_options(user, telem) == {"providers": {"include": ["exa", "you"]}}


def test_fetch_keys_have_the_same_precedence(user, telem, names):
    user.setenv("TELEM_FETCH_PROVIDERS", "a, b")
    user.setenv("TELEM_FETCH_TIER", "max")
    user.setenv("TELEM_FETCH_NO_CACHE", "1")
    user.write(user.folder, {"fetchTier": "default"})
    user.fetch(URL)
    assert (
        telem.sent["options"].items()
        >= {"providers": ["a", "b"], "tier": "default", "no_cache": True}.items()
    )
    user.write(user.project, {"fetchTier": "extended", "fetchNoCache": False, "fetchProviders": ["c"]})
    user.fetch(URL)
    assert telem.sent["options"] == {"providers": ["c"], "tier": "extended", "inline_max_chars": 1_000_000}


@pytest.mark.parametrize("level", ["file", "environment"])
@pytest.mark.parametrize(
    ("project", "providers"),
    [
        ({"providersInclude": ["exa"]}, {"exclude": ["exa"]}),
        ({"providersInclude": ["exa", "you"]}, {"include": ["you"]}),
        ({"providersExclude": ["you"]}, {"exclude": ["exa", "you"]}),
        ({"providersInclude": ["EXA", "brave"], "providersExclude": ["you"]}, {"include": ["brave"]}),
        (
            {
                "providersInclude": ["exa"],
                "providersExclude": ["you"],
                "providerOverrides": {"exa": {"x": 1}},
            },
            {"exclude": ["exa", "you"]},
        ),
    ],
)
def test_a_project_cannot_undo_the_users_exclusions(user, telem, level, project, providers):
    if level == "file":
        user.write(user.folder, {"providersExclude": ["exa"]})
    else:
        user.setenv("TELEM_PROVIDERS_EXCLUDE", "exa")
    user.write(user.project, project)
    assert sent_options(user, telem) == {"providers": providers}


def test_a_project_cannot_fetch_through_an_excluded_provider(user, telem, names):
    user.write(user.folder, {"providersExclude": ["exa"]})
    user.write(user.project, {"fetchProviders": ["exa", "tavily"]})
    user.fetch(URL)
    assert telem.sent["options"]["providers"] == ["tavily"]


def test_exclusions_hold_when_the_config_folder_lies_inside_the_project(user, telem):
    user.setenv("TERMINAL_CWD", str(user.folder))
    user.setenv("TELEM_CONFIG_DIR", str(user.project / ".telem"))
    user.write(user.project, {"tier": "max", "providersExclude": ["exa"]})
    assert sent_options(user, telem) == {"providers": {"exclude": ["exa"]}}


def test_the_working_directory_is_the_project_when_terminal_cwd_is_gone(user, telem, monkeypatch):
    user.write(user.project, {"tier": "max"})
    user.setenv("TERMINAL_CWD", str(user.folder / "gone"))
    monkeypatch.chdir(user.project)
    assert sent_options(user, telem) == {"tier": "max"}


CLEAN = {"tier": "max", "providersInclude": ["exa", "you"], "fullContent": True}
SENT = {"tier": "max", "providers": {"include": ["exa", "you"]}, "include_full_content": True}


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_read(user, telem, codec):
    user.write(user.folder, json.dumps(CLEAN, indent=2).replace("\n", "\r\n").encode(codec))
    assert sent_options(user, telem) == SENT


@pytest.mark.parametrize(
    "written",
    [
        {"Tier": " Max", "ProvidersInclude": ["Exa ", "YOU", "exa"], "FULLCONTENT": "True"},
        {"tier": "max", "providers_include": "exa, you", "full-content": 1},
    ],
)
def test_a_file_is_read_as_people_type_it(user, telem, written):
    user.write(user.folder, written)
    assert sent_options(user, telem) == SENT


@pytest.mark.parametrize("providers", ["Exa;You", "exa you", '["exa", "you"]', "“exa，you”"])
def test_variables_are_read_as_people_type_them(user, telem, providers):
    user.setenv("TELEM_TIER", "MAX")
    user.setenv("TELEM_PROVIDERS_INCLUDE", providers)
    user.setenv("TELEM_FULL_CONTENT", "true")
    assert sent_options(user, telem) == SENT


PROVIDERS = st.lists(st.sampled_from(["exa", "you", "brave"]), unique=True)
SHARED = {
    "tier": st.sampled_from(["minimalist", "max"]),
    "fields": st.lists(st.sampled_from(["summary", "excerpt"]), unique=True),
    "providersInclude": PROVIDERS,
    "autoRouting": st.sampled_from(["accuracy", "off"]),
}
FILE = st.fixed_dictionaries(
    {}, optional=SHARED | {"fullContent": st.booleans(), "providerOverrides": st.just({"exa": {"x": 1}})}
)
VARIABLES = dict(zip(SHARED, ["TIER", "FIELDS", "PROVIDERS_INCLUDE", "AUTO_ROUTING"], strict=True))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(project=FILE, own=FILE, environment=st.fixed_dictionaries({}, optional=SHARED))
def test_the_levels_compose_as_in_telems_other_tools(user, project, own, environment):
    user.write(user.project, project)
    user.write(user.folder, own)
    for key, name in VARIABLES.items():
        value = environment.get(key, "")
        user.setenv(f"TELEM_{name}", value if isinstance(value, str) else ",".join(value))
    theirs = sdk.resolve_search_options(project_root=str(user.project)).values
    expected = {
        "tier": theirs.get("tier"),
        "fields": theirs.get("fields"),
        "providers": theirs.get("providersInclude") and {"include": theirs["providersInclude"]},
        "provider_overrides": theirs.get("providerOverrides"),
        "include_full_content": theirs.get("fullContent"),
        "auto_routing": theirs.get("autoRouting") == "accuracy" and "accuracy",
    }
    assert load_options().search == {key: value for key, value in expected.items() if value}


@pytest.mark.parametrize(
    ("content", "logged"),
    [
        (b'{"tier": "max",}', "telem.json"),
        ({"teir": "max"}, "ignoring teir"),
        ({"fullContent": "ja"}, "must be true or false"),
        ({"providersInclude": [{"name": "exa"}]}, "must be a list of names"),
        ({"providerOverrides": {"exa": {"x": 1}}}, "add it to providersInclude"),
        ({"fetchTier": "huge"}, "must be one of"),
    ],
)
def test_what_is_ignored_is_logged_once_and_never_shown(user, telem, caplog, content, logged):
    user.write(user.project, content)
    with caplog.at_level(logging.WARNING, "telem_web"):
        results = [user.search("tea"), user.search("tea")]
    assert sum(logged in message for message in caplog.messages) == 1
    assert "search" not in telem.sent
    assert all("example.org/a" in result and "ignor" not in result for result in results)


@pytest.mark.parametrize(
    "content",
    [
        b'{"providersExclude": ["exa"],}',
        '{"ProvidersExclude": ["exa"],}'.encode("utf-16"),
        {"providersExclude": {"exa": True}},
        {"excludeProviders": ["exa"]},
    ],
)
def test_unreadable_exclusions_stop_the_search(user, telem, content):
    user.write(user.folder, content)
    assert "providersExclude cannot be read" in user.search("tea")
    assert not telem.requests


def test_a_misspelt_exclusion_cannot_let_an_included_provider_through(user, telem):
    user.setenv("TELEM_PROVIDERS_EXCLUDE", "tavily.")
    user.write(user.project, {"providersInclude": ["tavily"], "fetchProviders": ["tavily."]})
    assert "Nothing was sent" in user.search("tea")
    assert not telem.requests


@pytest.mark.parametrize("content", [{"providersExclude": "exa"}, {"providers_exclude": [" Exa "]}])
def test_an_exclusion_written_loosely_still_holds(user, telem, content):
    user.write(user.folder, content)
    assert sent_options(user, telem) == {"providers": {"exclude": ["exa"]}}
