import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from telegram_stickers.picking import table
from telegram_stickers.picking.index import Document, Index, members
from telegram_stickers.picking.terms import query_terms

DOCUMENTS = {
    "laugh": Document("😂", "", "Bears"),
    "fox laugh": Document("😂", "A fox rolls about.", "Woodland"),
    "cry": Document("😭", "", "Bears"),
    "eye roll": Document("🙄", "", "Bears"),
    "shrug": Document("🤷\u200d♀️", "", "Bears"),
    "thumb": Document("👍", "", "Bears"),
    "heart": Document("❤️", "", "Bears"),
    "sweat": Document("😅", "", "Bears"),
    "angry": Document("😡", "", "Bears"),
    "guitar": Document("🐻", "A bear plays the guitar. Reactions: not impressed.", "Bears"),
    "cherry": Document("🛸", "", "Hot Cherry"),
    "umbrella": Document("🐻", "A bear shelters from the rain under an umbrella.", "Bears"),
    "sofa": Document("🐻", "A bear lies on a sofa.", "Bears"),
    "pancakes": Document("🐻", "медведь печёт блины", "Bears"),
}
INDEX, EVERY = Index(list(DOCUMENTS.values())), (1 << len(DOCUMENTS)) - 1


def pick(query, recent=()):
    place = INDEX.pick(query, EVERY, recent)
    return None if place is None else list(DOCUMENTS)[place]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("LAUGHING!!!", "laugh"),
        ("jajajajaja", "laugh"),
        ("laughing fox", "fox laugh"),
        ("лиса смеётся", "fox laugh"),
        ("facepalm", "eye roll"),
        ("🤦🏽\u200d♂️", "eye roll"),
        ("🙃", "sweat"),
        ("🤷🏿\u200d♂️", "shrug"),
        ("yesssss", "thumb"),
        ("❤", "heart"),
        ("a sticker of someone very furious", "angry"),
        ("gibberishword 😭", "cry"),
        ("zebra wearing a helmet at its desk 😭", "cry"),
        ("furious 🌋", "angry"),
        ("laughing 😭", "cry"),
        ("ридаю", "cry"),
        ("wütend", "angry"),
        ("我好生气啊", "angry"),
        ("Gitarre", "guitar"),
        ("блины", "pancakes"),
        ("cherries", "cherry"),
        ("bear on a couch", "sofa"),
        ("rainfall", "umbrella"),
        ("practising guitar", "guitar"),
        ("openly weeping", "cry"),
        ("hopping mad", "angry"),
        ("🍒", "cherry"),
    ],
)
def test_picks(query, expected):
    assert pick(query) == expected


@pytest.mark.parametrize(
    "query",
    [
        "",
        "the of",
        "bulldozer",
        "🚜",
        "heart surgeon",
        "bear in a tractor",
        "thumb tack",
        "fire truck 🚒",
        "not angry",
        "don't cry",
        "не злюсь",
        "12345",
        "?!",
    ],
)
def test_declines(query):
    assert pick(query) is None


def test_a_worse_match_does_not_replace_a_recent_one():
    assert pick("😂", recent=[0]) == "fox laugh"
    assert pick("😂", recent=[1, 0]) == "fox laugh"


def test_only_the_start_of_a_query_is_read():
    assert query_terms("angry " * 40 + "crying " * 3000) == query_terms("angry")


@given(
    st.text()
    | st.lists(st.sampled_from(["fox", "not", "cry", "bear", "😂", "hot", ",", "guitar"])).map(" ".join),
    st.integers(0, EVERY),
)
def test_tiers_are_best_first_and_split_the_allowed_stickers(query, among):
    tiers = list(INDEX.tiers(query, among, -math.inf))
    scores = [round(score, 6) for score, _ in tiers]
    assert scores == sorted(scores, reverse=True)
    if tiers:
        assert sorted(place for _, bits in tiers for place in members(bits)) == list(members(among))


@pytest.mark.parametrize("path", sorted(table.DATA.glob("*.tsv")), ids=lambda path: path.name)
def test_every_part_of_the_word_table_can_be_searched(path):
    lines = path.read_bytes().splitlines()
    assert lines == sorted(lines)
    for line in [*lines[::500], lines[-1]]:
        key, _, rest = line.decode().partition("\t")
        assert table.lookup(key).dump() == rest


def test_an_index_built_on_an_earlier_one_forgets_what_has_gone():
    fox, bear = (
        Document("🙂", "A fox with a guitar", "Woodland"),
        Document("🙂", "A bear on skis", "Woodland"),
    )
    index = Index([bear, fox._replace(description="A fox with an umbrella")], Index([fox, bear]))
    assert [index.pick(word, 0b11) for word in ("skis", "umbrella", "guitar")] == [0, 1, None]
