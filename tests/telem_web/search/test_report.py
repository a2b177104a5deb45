import re

from hypothesis import given, settings
from hypothesis import strategies as st

from telem_web.search.report import Section, write
from telem_web.search.results import ProviderResults, Result, fuse


def section(number, sizes):
    rows = [
        Result(f"https://example.org/{number}/{n}", "Title", ["x" * size]) for n, size in enumerate(sizes)
    ]
    listings = [ProviderResults("exa", rows, extras=[("Answer", "y" * sum(sizes))])]
    return Section(f"query {number}", listings, fuse(listings, lambda host: True))


@settings(max_examples=60)
@given(
    st.lists(st.lists(st.integers(0, 20_000), max_size=12), min_size=1, max_size=32),
    st.integers(7_400, 90_000),
)
def test_every_query_is_shown_within_the_budget_and_every_cut_is_declared(batch, budget):
    text = write([section(number, sizes) for number, sizes in enumerate(batch)], [], 0, budget).text
    assert len(text) <= budget
    for shown, sizes in zip(text.split("## Query ")[1:], batch, strict=True):
        more = re.search(r"Partial: (\d+) more", shown)
        assert shown.count("https://") + int(more[1] if more else 0) == len(sizes)
        assert "Partial" in shown or shown.count("x") >= sum(sizes)


def test_a_wordy_query_does_not_crowd_out_the_others():
    sections = [section(0, [50_000] * 9), section(1, [300] * 3), section(2, [50_000] * 9)]
    first, small, last = write(sections, [], 0, 20_000).text.split("## Query ")[1:]
    assert "Partial" not in small
    assert abs(len(first) - len(last)) < 10
    assert first.count("https://") == 9
