import pytest
from hypothesis import given
from hypothesis import strategies as st

from telem_web.fetch import passages

FILLER = "".join(f"Paragraph {n} goes on about the weather, as the others do.\n\n" for n in range(400))


def shown(text, goal, limit=2_000):
    return passages.quote(text, passages.matching(text, goal, limit))


@pytest.mark.parametrize(
    ("fact", "goal"),
    [
        ("Configuration lives in the attic.", "how to configure it"),
        ("Set max_retries to 3.", "max retries"),
        ("退款需要十四天。", "多久能退款"),
        ("使用Redis作为缓存。", "redis"),
        ("Возврат занимает две недели.", "срок возврата"),
        ("किताब अलमारी में है।", "किताब कहाँ"),
        ("การคืนเงินใช้เวลาสองสัปดาห์", "คืนเงิน"),
    ],
)
def test_a_deep_answer_comes_with_the_lead(fact, goal):
    text = shown(f"The lead.\n\n{FILLER}{fact}\n\n{FILLER}", goal)
    assert text.startswith("The lead.")
    assert fact in text
    assert text.count("characters skipped") == 2


def test_a_row_comes_with_its_heading_and_table_header():
    rows = "".join(f"| item{n} | {n} |\n" for n in range(900))
    text = shown(f"{FILLER}## Prices\n\n| Name | Euros |\n| --- | --- |\n{rows}", "item700")
    assert text.index("## Prices") < text.index("| Name | Euros |") < text.index("| item700 | 700 |")


def test_words_in_link_targets_do_not_match():
    assert passages.matching(f"{FILLER}[see](https://example.org/kettle)", "kettle", 2_000) == []


@given(
    st.lists(
        st.sampled_from(["tea ", "pot", "\n", "\n\n", "# ", "| a |\n| - |\n", "茶", "x" * 300]), min_size=1
    ),
    st.integers(0, 3_000),
)
def test_passages_are_in_page_order_and_within_the_limit(pieces, limit):
    text = "".join(pieces) * 20
    if spans := passages.matching(text, "tea 茶", limit):
        edges = [edge for span in spans for edge in span]
        assert edges == sorted(edges)
        assert len(passages.quote(text, spans)) <= limit
