from hypothesis import given
from hypothesis import strategies as st

from retinue.rooms.floor import Floor


def play(addressed, speaks, rounds=3, messages=10):
    """`speaks(name)` is None to pass, else the names it calls. Returns who was asked, and the floor."""
    floor, unread, asked = Floor(), set("abcdef"), ""
    floor.call(addressed)
    while speaker := floor.next(unread.__contains__, rounds, messages):
        asked += speaker
        if (called := speaks(speaker)) is not None:
            unread.update("abcdef")
            floor.messages += 1
            floor.call(name for name in called if name != speaker)
        unread.discard(speaker)
    return asked, floor


def test_a_silent_round_settles_the_room():
    asked, floor = play("abc", lambda _: None)
    assert (asked, floor.capped) == ("abc", [])


def test_only_those_who_have_not_read_the_last_word_are_asked_again():
    assert play("abc", lambda name: "" if name == "b" else None)[0] == "abca"


def test_a_lone_member_answers_once():
    assert play("a", lambda _: "")[0] == "a"


def test_a_call_in_the_last_allowed_message_is_still_owed():
    asked, floor = play("a", {"a": "b"}.get, messages=1)
    assert (asked, floor.capped, floor.owed) == ("a", ["b"], ["b"])


def test_a_chain_of_fourteen_fits_six_rounds():
    chain = iter("bcabcabcabcab")
    asked, _ = play("a", lambda _: next(chain, None), rounds=6, messages=30)
    assert asked.startswith("abcabcabcabcab")


@given(st.lists(st.none() | st.text("abcdef", max_size=3)), st.integers(1, 6), st.integers(1, 12))
def test_the_caps_always_hold(moves, rounds, messages):
    remaining = iter(moves)
    asked, floor = play("abc", lambda _: next(remaining, ""), rounds, messages)
    assert floor.messages <= messages
    assert max(map(asked.count, asked)) <= rounds
