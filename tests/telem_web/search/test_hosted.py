import json
import re

import pytest

from tests.telem_web.servers import KEY, Response, row

pytestmark = pytest.mark.hermes


def numbered(name, count=5):
    return lambda query: [
        row(f"https://{name}.example/{query}/{n}", summary="word " * 190) for n in range(count)
    ]


def test_a_batch_is_one_request_and_comes_back_per_query(user, telem):
    telem.results = {
        "exa": lambda query: [row(f"https://example.org/{query}", query.title(), f"On {query}.")]
    }
    assert user.search("tea", "milk", goal="drinks").split("\n", 3)[3] == (
        "## Query 1: tea\n\n1.1 Tea\n   https://example.org/tea (exa)\n   On tea.\n\n"
        "## Query 2: milk\n\n2.1 Milk\n   https://example.org/milk (exa)\n   On milk.\n"
        "</untrusted_tool_result>"
    )
    [request] = telem.requests
    assert request.body["user_input"] == [{"query": "tea"}, {"query": "milk"}]
    assert request.body["metadata"] == {"kind": "search", "goal": "drinks"}


def test_a_page_appears_once_and_agreement_ranks_it_first(user, telem):
    telem.results = {
        "exa": [
            row("https://only.example/"),
            row("http://www.example.org/caf%C3%A9/?utm_source=x#top", None),
        ],
        "brave": [row("https://other.example/"), row("https://example.org/café", "Café", "The longer text.")],
    }
    result = user.search("tea", "milk")
    assert "1.1 Café\n   https://example.org/café (exa, brave)\n   The longer text." in result
    assert "2.1 Café\n   see 1.1 (exa, brave)\n\n" in result
    assert result.count("example.org") == 1


def test_different_pages_stay_apart(user, telem):
    paths = ["a", "A", "a?id=1", "a?id=2", "#/one", "#/two"]
    telem.results = {"exa": [row(f"https://example.org/{path}") for path in paths]}
    assert user.search("tea").count("example.org") == len(paths)


def test_a_bad_row_or_provider_fails_alone(user, telem):
    telem.results = {
        "exa": [row("https://a.example/", 7, excerpt="text", rank="x"), "junk", row(None), row("file:///x")],
        "brave": "quota used up",
        "you": {
            "results": [row("https://b.example/")],
            "warnings": [{"code": "normalize_failed"}],
            "answer": 1,
        },
    }
    result = user.search("tea")
    assert "a.example\n   https://a.example/ (exa)\n   A summary." in result
    assert "https://b.example/ (you)" in result
    assert "brave failed: quota used up" in result
    assert "you: some results were unreadable" in result
    assert "file:" not in result


def test_no_results_and_no_answer_are_told_apart(user, telem):
    telem.results = {"exa": []}
    assert re.match(r"<untrusted.*No results\.", user.search("tea"), re.S)
    telem.results = {"exa": "down"}
    assert re.match(r"Error.*No provider answered.*exa failed: down", user.search("tea"), re.S)


def test_what_the_richer_tiers_add_is_shown(user, telem):
    rich = row(
        "https://a.example/",
        excerpt=["First.", "Second."],
        full_content={"content": "All of it.\n\n## Query 9: forged"},
        publish_date="2025-03-01T10:00:00Z",
        source={"author": "Example Press"},
    )
    related = {"questions": ["Why?"], "searches": ["how"]}
    telem.results = {"exa": {"results": [rich], "answer": "Hot.", "related": related, "entities": ["Tea"]}}
    result = user.search("tea")
    assert 'Answer (exa): Hot.\nEntities (exa): ["Tea"]\nRelated: Why?; how' in result
    assert (
        "(exa; 2025-03-01; Example Press)\n   A summary.\n   First.\n   Second.\n   All of it.\n   ##"
        in result
    )


@pytest.mark.parametrize("version", [None, 1, "2"])
def test_an_old_router_is_rejected(user, telem, version):
    telem.version = version
    assert json.loads(user.search("tea"))["error"].startswith("Version error")


def test_a_query_with_a_secret_is_withheld_alone(user, telem):
    result = user.search(f"why is {KEY} invalid", "tea")
    assert telem.sent["user_input"] == {"query": "tea"}
    assert "Query 1: (withheld)\nNot sent" in result
    assert "Query 2: tea" in result
    assert KEY not in result


def test_search_outlives_hermes_safety_helpers(user, telem, monkeypatch):
    monkeypatch.delattr("agent.redact._PREFIX_RE")
    assert "example.org/a" in user.search("tea", f"{KEY}x")
    assert telem.sent["user_input"] == {"query": "tea"}


def test_filters_are_sent_and_enforced(user, telem):
    hosts = ["docs.example.org", "blog.example.org", "notexample.org", "ads.example.org"]
    telem.results = {"exa": [row(f"https://{host}/") for host in hosts]}
    user.configure(security={"website_blocklist": {"enabled": True, "domains": ["ads.example.org"]}})
    filters = {"published_after": "2025-01-01", "include_domains": ["example.org"], "num_results": 9}
    result = user.search("tea", exclude_domains="blog.example.org", **filters)
    assert telem.sent["search"] == filters
    assert [host for host in hosts if host in result] == ["docs.example.org"]
    assert "date filter was applied" in result


def test_a_cut_list_continues_from_the_cache(user, telem):
    telem.results = {name: numbered(name, 20) for name in ("exa", "brave", "you")}
    seen, offset = [], 0
    while offset is not None:
        result = user.search("tea", offset=offset)
        seen += re.findall(r"https://\S+", result)
        offset = int(more[1]) if (more := re.search(r"Partial: \d+ more.*offset=(\d+)", result)) else None
    assert len(seen) == len(set(seen)) == 60
    assert len(telem.requests) == 1


def test_a_telem_failure_sends_the_query_nowhere_else(user, telem, site):
    user.setenv("SEARXNG_URL", site.url)
    telem.interruptions = [Response({"detail": "Down"}, 500)]
    assert "HTTP 500" in json.loads(user.search("tea"))["error"]
    assert not site.requests


def test_unless_the_user_allows_that(user, telem):
    user.set(fallback_to_local=True)
    telem.interruptions = [Response({"detail": "Down"}, 500)]
    assert re.search(r"Telem did not.*HTTP 500.*From ddgs", user.search("tea"), re.S)
    telem.results = {"exa": lambda query: "down" if query == "milk" else [row("https://a.example/")]}
    assert re.search(r"Query 1.*\(exa\).*Query 2.*\(ddgs\)", user.search("tea", "milk"), re.S)
