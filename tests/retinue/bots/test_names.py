import pytest
from hypothesis import given
from hypothesis import strategies as st

from retinue.bots.names import profile_name
from retinue.errors import Conflict
from retinue.hermes.profiles import NAME

RESERVED = ["default", "root", "test"]


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("researcher", "researcher"),
        (" @my_bot ", "my_bot"),
        ("Research Buddy", "research-buddy"),
        ("Исследователь", "issledovatel"),
        ("Writer", "writer-2"),
        ("test", "test-bot"),
        ("../../etc", "etc"),
        ("???", "bot"),
    ],
)
def test_a_profile_name_is_derived_from_what_people_type(typed, name):
    assert profile_name(typed, {"writer"}, RESERVED) == name


def test_an_exact_name_that_is_taken_is_refused():
    with pytest.raises(Conflict, match="already a bot named writer"):
        profile_name("writer", {"writer"}, RESERVED)


@given(st.text(max_size=100).filter(lambda text: text.strip().removeprefix("@")))
def test_any_name_gives_one_that_hermes_accepts(typed):
    name = profile_name(typed, set(), RESERVED)
    assert NAME.fullmatch(name)
    assert name not in RESERVED
