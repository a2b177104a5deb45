import pytest

from telem_web.arguments import FetchRequest, SearchRequest
from telem_web.errors import Failure

A, B = "https://a.example/", "https://b.example/"


@pytest.mark.parametrize(
    ("arguments", "queries"),
    [
        ({"queries": "tea, hot"}, ("tea, hot",)),
        ({"query": "tea"}, ("tea",)),
        ({"queries": [], "query": ["tea", " tea ", "", None, 404]}, ("tea", "404")),
        ({"queries": [{"query": "tea"}, {"q": "milk"}]}, ("tea", "milk")),
        ({"queries": ['["tea", "milk"]']}, ("tea", "milk")),
        ({"queries": "[tea] brewing"}, ("[tea] brewing",)),
        ({"queries": ['{"error": "invalid_grant"}']}, ('{"error": "invalid_grant"}',)),
        ({"query": '{"error": 404, "url": "/a"}'}, ('{"error": 404, "url": "/a"}',)),
        ({"queries": ["tea"], "goal": None, "num_results": 0, "published_after": "", "extra": 1}, ("tea",)),
    ],
)
def test_queries_as_models_send_them(arguments, queries):
    assert SearchRequest.parse(arguments).queries == queries


@pytest.mark.parametrize(
    "arguments",
    [{"urls": [A, B, A]}, {"url": f"{A}, {B}"}, {"urls": [{"url": A}, {"href": B}]}, {"urls": f"{A}\n{B}"}],
)
def test_urls_as_models_send_them(arguments):
    assert FetchRequest.parse(arguments).urls == (A, B)


@pytest.mark.parametrize(
    ("text", "urls"),
    [
        ("a.example/x, b.example/y www.c.example", ("a.example/x", "b.example/y", "www.c.example")),
        ("a.example/Annual report.pdf", ("a.example/Annual report.pdf",)),
        ("https://a.example/x,", ("https://a.example/x,",)),
    ],
)
def test_one_string_is_split_only_between_addresses(text, urls):
    assert FetchRequest.parse({"url": text}).urls == urls


def test_filters_are_tidied():
    search = SearchRequest.parse(
        {
            "query": "tea",
            "include_domains": ["https://www.Python.org/doc", "site:a.example, *.köln.de"],
            "published_after": "20240131",
            "limit": "50",
        }
    )
    assert search.include_domains == ("python.org", "a.example", "xn--kln-sna.de")
    assert (search.published_after, search.num_results) == ("2024-01-31", 20)


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ({}, "`queries`"),
        ({"queries": [" "]}, "at least 1"),
        ({"queries": [str(n) for n in range(33)]}, "give at most 32 in one call"),
        ({"queries": [{"name": "tea"}]}, "must be a string"),
        ({"query": "a", "published_after": "01/02/2024"}, "YYYY-MM-DD"),
        ({"query": "a", "published_after": "2025-01-01", "published_before": "2024-01-01"}, "swap"),
        ({"query": "a", "include_domains": ["two words"]}, "such as python.org"),
        ({"query": "a", "offset": -1}, "`offset`"),
    ],
)
def test_bad_arguments_name_the_remedy(arguments, remedy):
    with pytest.raises(Failure, match=remedy):
        SearchRequest.parse(arguments)
