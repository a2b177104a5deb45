import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from telem_web.arguments import FetchRequest
from telem_web.fetch.page import Page
from telem_web.fetch.report import UrlOutcome, write

LONG = "".join(f"Line {n} of the log.\n" for n in range(2_000))


@settings(max_examples=40)
@given(
    st.lists(st.integers(1, len(LONG)), min_size=1, max_size=10),
    st.integers(7_400, 90_000),
    st.sampled_from(["", "line 1500", "absent"]),
)
def test_every_page_gets_its_share_and_every_cut_is_declared(sizes, budget, goal):
    items = [
        UrlOutcome("https://a.example/", Page("https://a.example/", "Log", LONG[:size])) for size in sizes
    ]
    text = write(items, FetchRequest.parse({"url": "x", "goal": goal}), budget).text
    assert len(text) <= budget
    for shown, size in zip(text.split("=== Page ")[1:], sizes, strict=True):
        assert LONG[:size] in shown or re.search(r"\[Partial.*offset=\d+", shown, re.S)
        assert goal or len(shown) >= 0.7 * min(size, 20_000, budget // len(sizes) - 160)


@pytest.mark.hermes
class TestContinuing:
    @pytest.fixture
    def url(self, site):
        return site.add("/log", LONG, type="text/plain")

    def test_following_the_offsets_gives_the_whole_page_for_one_request(self, user, site, url):
        read, offset = "", 0
        while offset is not None:
            result = user.fetch(url, offset=offset)
            read += result.split("]\n\n", 1)[1].removesuffix("\n</untrusted_tool_result>")
            offset = int(more[1]) if (more := re.search(r"offset=(\d+)", result)) else None
        assert read == LONG
        assert len(site.requests) == 1

    def test_a_gaps_offset_leads_to_what_was_skipped(self, user, url):
        result = user.fetch(url, goal="1500", max_chars=2_000)
        last, offset = re.search(r"Line (\d+) of the log.\n\n\[….*?offset=(\d+)", result).groups()
        assert f"]\n\nLine {int(last) + 1} of" in user.fetch(url, goal="1500", offset=offset)

    def test_another_goal_uses_the_copy_and_a_plain_fetch_does_not(self, user, site, url):
        user.fetch(url)
        result = user.fetch(url, goal="1999")
        assert "Line 1999" in result
        assert "From the copy" in result
        site.add("/log", "Rotated.")
        assert "Rotated." in user.fetch(url)

    def test_an_offset_without_a_copy_says_that_the_page_was_read_again(self, user, url):
        assert "read again" in user.fetch(url, offset=100)

    def test_an_offset_past_the_end_gives_the_length(self, user, url):
        assert f"has {len(LONG):,} characters" in user.fetch(url, offset=10**6)

    def test_a_goal_that_matches_nothing_gives_the_head(self, user, url):
        assert "matches the goal's words.]\n\nLine 0 of" in user.fetch(url, goal="kettle")
