import pytest
from hypothesis import given
from hypothesis import strategies as st

from retinue.bots.handles import Handles, Teammate
from retinue.errors import Conflict

HANDLES = Handles(
    Teammate(*names)
    for names in [
        ("default", "Hermes"),
        ("research", "research"),
        ("buddy", "Research Buddy"),
        ("ru", "Исследователь"),
        ("zh", "研究员"),
        ("ed1", "Editor"),
        ("ed2", "editor"),
    ]
)


def named(text):
    return [mention.name for mention in HANDLES.mentions(text)]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("@research have a look", ["research"]),
        ("ask @Research Buddy, then @hermes.", ["buddy", "default"]),
        ("@research-buddy @ResearchBuddy @research_buddy", ["buddy"] * 3),
        ("(@исследователь)", ["ru"]),
        ("请@研究员看看", ["zh"]),
        ("**@ed1**: go", ["ed1"]),
        ("＠research go", ["research"]),
        ("这个API@研究员看看", ["zh"]),
        ("_@research_ and __@ed1__", ["research", "ed1"]),
        ("@research/@ed1/@ed2: go", ["research", "ed1", "ed2"]),
        ("node_modules/@research, a_@research and li@研究员.cn", []),
        ("mail me@research.org or иван@research.ru", []),
        ("`@research` and ```\n@research\n```", []),
        ("https://example.org/@research and @research/package", []),
        ("@researcher @nobody @ research", []),
    ],
)
def test_mentions(text, names):
    assert named(text) == names


def test_an_ambiguous_title_is_refused_with_the_choices():
    with pytest.raises(Conflict, match="@ed1, @ed2"):
        named("@editor please")


@given(st.text(st.sampled_from(list("@ `~.\n研究员") + list("research"))))
def test_a_mention_always_spans_its_handle(text):
    for mention in HANDLES.mentions(text):
        assert HANDLES.lookup(text[mention.start : mention.end]) == mention.name
