import os
import re
import sys
import threading

import pytest

pytestmark = pytest.mark.hermes

ROWS = [
    {"url": "https://first.example/", "title": "First", "content": "Only here."},
    {"url": "https://example.org/shared", "title": "<b>Tea</b> &amp; milk", "content": "Both."},
]


@pytest.fixture
def searxng(user, site):
    user.setenv("SEARXNG_URL", site.url)
    site.searxng(lambda query: ROWS)
    return site


def test_hermes_providers_and_ddgs_are_fused(user, searxng):
    result = user.search("tea")
    assert "1.1 From ddgs\n   https://example.org/shared (ddgs, searxng)" in result
    assert "1.2 First\n   https://first.example/ (searxng)" in result


def test_highlighting_is_taken_out(user, searxng):
    user.set(local_providers="searxng")
    assert "1.2 Tea & milk" in user.search("tea")


def test_all_queries_run_at_once(user, searxng):
    together = threading.Barrier(5, timeout=20)
    searxng.searxng(lambda query: ROWS if together.wait() >= 0 else [])
    user.set(local_providers=["searxng"])
    assert user.search(*"abcde").count("First") == 5


def test_ddgs_runs_in_a_child_that_has_no_keys(user):
    user.setenv("EXA_API_KEY", "private")
    user.set(local_providers=["ddgs"])
    result = user.search("--tea; 'hot' $HOME")
    assert "asked \"--tea; 'hot' $HOME\" in process" in result
    assert f"process {os.getpid()} " not in result
    assert "with key None" in result


def test_a_project_cannot_supply_the_childs_code(user, monkeypatch):
    (user.project / "ddgs.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(user.project)
    monkeypatch.setattr(sys, "path", ["", ".", *sys.path])
    assert "From ddgs" in user.search("tea")


def test_a_provider_that_hangs_or_crashes_fails_alone(user, searxng):
    user.search("warm up")
    user.set(timeout_seconds=3)
    result = user.search("hang", "crash")
    assert "hang\nddgs failed: No complete answer within 3 s" in result
    assert "crash\nddgs failed: " in result
    assert result.count("(searxng)") == 4


def test_a_providers_error_is_shown(user, searxng):
    searxng.add("/search", "Busy", status=500)
    result = user.search("tea")
    assert "searxng failed: SearXNG returned HTTP 500" in result
    assert "From ddgs" in result


def test_finding_nothing_is_no_failure(user):
    assert "nothing\nNo results.\nddgs: it also finds nothing when" in user.search("nothing")


def test_an_outage_behind_searxng_is_reported(user, searxng):
    user.set(local_providers="searxng")
    down = [["google", "Suspended: CAPTCHA"], ["brave", "timeout"]]
    searxng.searxng(lambda query: [], down)
    result = user.search("tea")
    assert result.startswith("Error:")
    assert "searxng failed: google (Suspended: CAPTCHA), brave (timeout) did not answer" in result
    searxng.searxng(lambda query: ROWS, down)
    result = user.search("tea")
    assert "1.1 First" in result
    assert "did not answer, so results may be missing" in result


def test_an_outage_behind_ddgs_is_reported(user):
    refused, partly, empty = user.search("refused", "refused encyclopedia", "nothing encyclopedia").split(
        "## "
    )[1:]
    assert re.search("No provider answered.\nddgs failed: .*duckduckgo.* refused or did not answer", refused)
    assert re.search("ddgs: .*duckduckgo.* refused or did not answer, so results may be missing", partly)
    assert "wikipedia.org/wiki/Tea" in partly
    assert "ddgs: only an encyclopedia answered" in empty
    assert "did not answer" not in user.search("tea")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("tavily.", "tavily"),
        ("tavilly", "tavily"),
        ("exa.ai", "exa"),
        ("searx", "searxng"),
        ("DuckDuckGo", "ddgs"),
    ],
)
def test_a_misspelt_exclusion_stops_the_search(user, searxng, written, meant):
    user.setenv("TELEM_PROVIDERS_EXCLUDE", written)
    assert f'names no known provider. Write \\"{meant}\\"' in user.search("tea")
    assert not searxng.requests


def test_any_other_exclusion_that_matches_nothing_is_noted(user, searxng):
    user.setenv("TELEM_PROVIDERS_EXCLUDE", "altavista, firecrawl, seltz")
    user.write(user.project, {"providersExclude": ["searx"]})
    result = user.search("tea")
    assert re.findall('Note: .* has "(.*)", which names no known provider', result) == ["altavista", "searx"]
    assert "searxng)" in result


def test_domains_are_applied_and_dates_reported_as_not(user, searxng):
    result = user.search("tea", include_domains=["example.org"], published_after="2025-01-01")
    assert searxng.requests[0].query["q"] == ["tea site:example.org"]
    assert "example.org/shared" in result
    assert "first.example" not in result
    assert "date filter was not applied" in result


def test_excluded_providers_are_not_asked(user, searxng):
    user.write(user.folder, {"providersExclude": ["searxng"]})
    assert "(ddgs)" in user.search("tea")
    assert not searxng.requests


def test_only_what_the_user_set_up_is_asked(user):
    from telem_web.hermes import web

    user.setenv("XAI_API_KEY", "for the model")
    assert [provider.name for provider in web.search_providers()] == ["ddgs"]
    user.configure(web={"search_backend": "xai"})
    assert [provider.name for provider in web.search_providers()] == ["ddgs", "xai"]


def test_having_no_provider_names_the_remedies(user):
    user.write(user.folder, {"providersExclude": ["ddgs"]})
    assert "hermes tools" in user.search("tea")


def test_a_misspelt_provider_is_named(user, searxng):
    user.set(local_providers="searx, ddgs")
    assert "names searx, but Hermes has only ddgs, searxng set up" in user.search("tea")
