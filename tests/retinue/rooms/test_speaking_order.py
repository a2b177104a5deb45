from hypothesis import given
from hypothesis import strategies as st

from retinue.rooms.speaking_order import SpeakingOrder


def play(addressed, speaks, rounds=3, messages=10):
    """`speaks(name)` is None to pass, else the names it calls. Returns who was asked, and the order."""
    order, unread, asked = SpeakingOrder(), set("abcdef"), ""
    order.call(addressed)
    while speaker := order.next(unread.__contains__, rounds, messages):
        asked += speaker
        if (called := speaks(speaker)) is not None:
            unread.update("abcdef")
            order.messages += 1
            order.call(name for name in called if name != speaker)
        unread.discard(speaker)
    return asked, order


def test_a_silent_round_settles_the_room():
    asked, order = play("abc", lambda _: None)
    assert (asked, order.capped) == ("abc", [])


def test_only_those_who_have_not_read_the_last_word_are_asked_again():
    assert play("abc", lambda name: "" if name == "b" else None)[0] == "abca"


def test_a_lone_member_answers_once():
    assert play("a", lambda _: "")[0] == "a"


def test_a_call_in_the_last_allowed_message_is_still_owed():
    asked, order = play("a", {"a": "b"}.get, messages=1)
    assert (asked, order.capped, order.owed) == ("a", ["b"], ["b"])


def test_a_chain_of_fourteen_fits_six_rounds():
    chain = iter("bcabcabcabcab")
    asked, _ = play("a", lambda _: next(chain, None), rounds=6, messages=30)
    assert asked.startswith("abcabcabcabcab")


@given(st.lists(st.none() | st.text("abcdef", max_size=3)), st.integers(1, 6), st.integers(1, 12))
def test_the_caps_always_hold(moves, rounds, messages):
    remaining = iter(moves)
    asked, order = play("abc", lambda _: next(remaining, ""), rounds, messages)
    assert order.messages <= messages
    assert max(map(asked.count, asked)) <= rounds
