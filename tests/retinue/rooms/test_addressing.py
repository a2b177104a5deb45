import pytest
from hypothesis import given
from hypothesis import strategies as st

from retinue.bots.handles import Teammate
from retinue.rooms.addressing import read, room_handles

HANDLES = room_handles([Teammate("impl", "Implementer"), Teammate("review", "Code Review")])


@pytest.mark.parametrize(
    ("text", "stopped", "called"),
    [
        ("stop @impl", ["impl"], []),
        ("STOP @Implementer!", ["impl"], []),
        ("@impl stop", ["impl"], []),
        ("@impl, please stop now.", ["impl"], []),
        ("stop @impl and @Code Review", ["impl", "review"], []),
        ("stop @impl, @review take over", ["impl"], ["review"]),
        ("That is wrong. Stop @impl.\r\n@review go on", ["impl"], ["review"]),
        ("@review go on\r\nstop @impl\r\nthanks", ["impl"], ["review"]),
        ("stop @all", ["all"], []),
        ("```\nstop @impl\n```", [], []),
        ("type `stop @impl` to hold it", [], []),
        ('he said "stop @impl" twice', [], []),
        ("“stop @impl”", [], []),
        ('Is 5" enough, @impl, or 7"?', [], ["impl"]),
        ("stop ＠impl", ["impl"], []),
        ("> stop @impl", [], []),
        ("@impl go, das ist halt ein Test", [], ["impl"]),
        ("@impl stop using tabs", [], ["impl"]),
        ("don't stop @impl, it's fine", [], ["impl"]),
        ("if it fails, stop @impl", [], ["impl"]),
        ("@impl's idea is good, isn't it @review?", [], ["impl", "review"]),
        ("@everyone and @user", [], ["all", "user"]),
    ],
)
def test_only_a_bare_order_holds_a_member(text, stopped, called):
    said = read(text, HANDLES)
    assert (said.stopped, said.called) == (stopped, called)


def test_a_message_that_only_stops_addresses_nobody():
    assert read("stop @impl.", HANDLES).only_stops
    assert not read("stop @impl. The rest of you: why?", HANDLES).only_stops


WORDS = st.lists(st.sampled_from(["stop", "halt", "@impl", "@review", "go", ".", ",", "\n"]), max_size=12)


@given(WORDS, st.sampled_from(["```\n{}\n```", "`{}`", '"{}"', "> {}"]))
def test_nothing_in_code_or_quotes_calls_or_holds(words, frame):
    inside = " ".join(words)
    said = read(frame.format(inside if "```" in frame else inside.replace("\n", "")), HANDLES)
    assert (said.stopped, said.called) == ([], [])
