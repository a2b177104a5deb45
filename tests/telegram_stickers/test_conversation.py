import pytest
from hypothesis import given
from hypothesis import strategies as st

from telegram_stickers import markers, prompts

from .fake_telegram import GROUP, GUEST, OWNER

HINT = "A sticker may go"


def test_the_hint_comes_only_where_a_sticker_is_allowed(bot):
    bot.given["min_messages_between"] = 6
    assert HINT in bot.begin(chat=GROUP)
    assert bot.finish("Ha! [[sticker: lol 😂]]") == "Ha!"
    assert bot.begin(chat=GROUP) == ""
    bot.exchange("mute", GUEST)
    assert bot.begin(chat=GUEST) == ""
    bot.given["turn_hint"] = False
    assert bot.begin("which packs do you have?") == prompts.SETTINGS


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Fewer STICKERS", True),
        ("убери стикеры", True),
        ("remove that pack", True),
        ("my package came", False),
        ('[The user sent a sticker from "X"]', False),
    ],
)
def test_the_settings_note_needs_the_users_own_words(text, expected):
    assert prompts.mentions_stickers(text) is expected


@pytest.mark.parametrize(
    "reply",
    [
        "Hi [[sticker: wave]]",
        "[[Sticker:wave]] Hi",
        "Hi\n\n[sticker: wave]",
        "[sticker: wave] Hi",
        "Hi *[sticker: wave]*\n",
        "Hi **[[sticker: wave]]**",
        "Hi `[[sticker: wave]]`",
        "Hi [[sticker: wave",
        "Hi [[sticker wave]]",
        "Hi [[ stickers = wave ]]",
        "Hi [[sticker - wave]]",
        "Hi [[sticker|wave]]",
        "Hi [[send_sticker: wave]]",
        "Hi [[telegram_sticker_send: wave]]",
        "Hi [[sticker:\nwave\n]]",
        "Hi [[[sticker: wave]]]",
        "Hi \\[\\[sticker: wave\\]\\]",
        "Hi [[стикер: wave]]",
        "Hi 【贴纸：wave】",
    ],
)
def test_markers_are_read_as_models_write_them(reply):
    assert markers.extract(reply) == ("Hi", [("sticker", "wave")])


@pytest.mark.parametrize(
    ("keyword", "kind"), [("sticker", "sticker"), ("react", "reaction"), ("reaction", "reaction")]
)
@pytest.mark.parametrize(
    "form",
    [
        "[[X 😂]]",
        "[[X😂]]",
        "[X 😂]",
        "[X: 😂]",
        "{{X: 😂}}",
        "(X: 😂)",
        "<X: 😂>",
        "<X>😂</X>",
        "<X 😂/>",
        "[[X 😂",
    ],
)
def test_a_near_miss_with_an_emoji_is_a_marker(form, keyword, kind):
    assert markers.extract(f"Hi {form.replace('X', keyword)}") == ("Hi", [(kind, "😂")])


def test_a_near_miss_with_double_brackets_counts_anywhere():
    assert markers.extract("Ha [[Sticker 😂]] ha") == ("Ha ha", [("sticker", "😂")])


@pytest.mark.parametrize(
    "reply",
    [
        "Type `[[sticker: x]]` there.",
        "```\n[[sticker: x]]\n```",
        "[sticker: shop](https://example.com)",
        " a sticker ",
        "The box has [Sticker: FRAGILE] on it.",
        "Ann: [sticker: 😂]\nBob: thanks",
        "See [[Sticker ideas]]",
        "See [[sticker shock]] in your notes.",
        "See [[React hooks]]",
        "See [[React: hooks]]",
        "See [[reactor 🔥]]",
        "It costs more (sticker: $20)",
        "Pick one (React 🎉)",
        "Render it with <Sticker />",
        "const { sticker } = message",
    ],
)
def test_code_and_links_stay_text(reply):
    assert markers.extract(reply) == (reply, [])


@given(
    st.text(st.characters(exclude_characters="`[]")),
    st.text(st.characters(exclude_characters="[]【】\n\\"), max_size=80),
)
def test_a_marker_at_the_end_never_shows(text, wish):
    assert markers.extract(f"{text} [[sticker: {wish}]]") == (text.strip(), [("sticker", wish.strip())])


def test_a_turn_sends_one_sticker_however_many_it_asks_for(bot, telegram):
    bot.begin()
    bot.call("send", sticker="👋")
    assert bot.finish("[[sticker: 😂]] [[sticker: 😭]]") == "NO_REPLY"
    assert telegram.sent_uids() == ["MelieTheCavy-5"]


def test_a_marker_that_the_model_only_thinks_about_sends_nothing(bot, telegram):
    bot.begin()
    assert bot.finish("<think>[[sticker: 😭]]? No.</think>I am sorry.").endswith("</think>I am sorry.")
    assert telegram.sent_uids() == []


def test_silence_without_a_sticker_is_left_to_hermes(bot):
    bot.begin()
    assert bot.finish("NO_REPLY") == "NO_REPLY"


def test_only_on_request_stops_hints_and_markers_but_not_the_tool(bot, telegram):
    bot.given["min_messages_between"] = 6
    bot.change("pace", every="on_request")
    assert bot.begin() == ""
    assert bot.finish("[[sticker: laughing]]") == "😂"
    assert bot.send()["success"] and bot.send()["success"]
    assert "once in 3 of your" in bot.change("pace", every="on")["saved"]


@pytest.mark.parametrize(
    ("every", "count"), [("rarely", 6), ("Often", 2), (10, 10), ("less", 6), ("more", 2)]
)
def test_a_pace_in_words_counts_the_users_messages(bot, every, count):
    bot.given["min_messages_between"] = 6
    bot.change("pace", every=every)
    assert [bot.send()["success"] for _ in range(count + 1)] == [True, *[False] * (count - 1), True]


@pytest.mark.parametrize("every", ["", "0", "101", "²", "daily"])
def test_a_bad_pace_lists_the_good_ones(bot, every):
    assert "rarely, sometimes, often" in bot.change("pace", every=every)["error"]


def test_a_guests_pace_stays_in_their_chat(bot):
    bot.change("pace", GUEST, where="direct", every="rarely")
    assert "once in 6" in bot.command(chat=GUEST)
    assert f"Here ({OWNER}): on, with any message" in bot.command()


def test_a_group_can_only_make_stickers_rarer(bot):
    bot.change("pace", where="groups", every="sometimes")
    for every in ("often", "more", "on"):
        assert "only be made rarer" in bot.change("pace", GROUP, every=every)["error"]
    assert "once in 12" in bot.change("pace", GROUP, every="less")["saved"]
    assert "once in 6" in bot.command("on", GROUP)
    bot.change("pace", where="groups", every="off")
    assert "stay off" in bot.command("on", GROUP)
    assert not bot.send(chat=GROUP)["success"]


def test_no_tool_undoes_the_off_switch_even_for_the_owner(bot):
    bot.exchange("mute")
    for every in ("on", "often", "on_request"):
        for where in ("here", "direct"):
            assert "/stickers on" in bot.change("pace", where=where, every=every)["error"]
    bot.given["setup"] = True
    assert "/stickers on" in bot.change("setup_start")["error"]
    bot.restart()
    assert not bot.send()["success"]
    bot.command("on")
    assert bot.send()["success"]


@pytest.fixture
def fresh(bot):
    bot.given["setup"] = True
    return bot


def test_the_setup_from_start_to_finish(fresh):
    assert "Sticker setup" not in fresh.begin(chat=GUEST) + fresh.begin(chat=GROUP)
    assert "in this chat: rarely" in fresh.begin()
    assert "in groups" in fresh.change("pace", where="direct", every="often")["next"]
    fresh.restart()
    assert "a pack they like" in fresh.change("pace", where="groups", every="same")["next"]
    assert 'Saved the pack "Hot Cherry", 3 stickers' in fresh.begin(pack="HotCherry")
    summary = fresh.change("setup_finish")["saved"]
    assert all(fact in summary for fact in ("HotCherry", "once in 2 of your", "once in 4 messages"))
    assert HINT in fresh.begin()


def test_the_setup_pauses_after_three_unanswered_messages_and_can_be_restarted(fresh):
    assert ["Sticker setup" in fresh.begin() for _ in range(6)] == [True] * 4 + [False] * 2
    fresh.command("setup", chat=None)
    assert "Sticker setup" in fresh.begin()


@pytest.mark.parametrize(
    "answer", [{"action": "setup_skip"}, {"action": "pace", "where": "direct", "every": "never"}]
)
def test_skip_and_never_end_the_setup(fresh, answer):
    assert "next" not in fresh.change(**answer)
    fresh.command("on")
    assert HINT in fresh.begin()


def test_a_second_owner_neither_joins_the_setup_nor_teaches_during_it(fresh):
    fresh.given["owners"] = [OWNER, GUEST]
    fresh.begin()
    assert "Sticker setup" not in fresh.begin(chat=GUEST, pack="HotCherry")
    assert "HotCherry" not in fresh.packs()


def test_words_after_the_off_command_get_its_right_form(bot):
    assert "Nothing changed. Send just /stickers off" in bot.command("off please", chat=GROUP)
