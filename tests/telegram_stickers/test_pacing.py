"""Pacing over any run of events, checked against a plain reading of its rules."""

from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from .bot import Bot
from .fake_telegram import GROUP, GUEST, OWNER, Refusal

shared_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)

CHATS = st.sampled_from([OWNER, GUEST, GROUP])
EVENTS = st.sampled_from(
    [*["try"] * 4, "refused", "message", "message", "wait", "wait", "restart", "off", "on"]
)
WORDS = ["rarely", "sometimes", "often", "less", "more", "same", "on", "on_request", "1", "7", "100"]


@pytest.fixture
def clock(monkeypatch):
    now = SimpleNamespace(seconds=1_000)
    for module in ("sending", "conversation"):
        monkeypatch.setattr(f"telegram_stickers.{module}.time", SimpleNamespace(time=lambda: now.seconds))
    return now


@shared_fixtures
@given(st.integers(0, 6), st.sampled_from([0, 10, 20]), st.lists(st.tuples(EVENTS, CHATS), min_size=30))
def test_a_sticker_is_hinted_and_sent_exactly_when_its_own_chat_allows_one(
    tmp_path_factory, telegram, clock, gap, cooldown, events
):
    bot = Bot(tmp_path_factory.mktemp("home"), telegram)
    bot.given |= {"min_messages_between": gap, "cooldown_seconds": cooldown}
    last, since, muted = {}, {OWNER: 0, GUEST: 0, GROUP: 0}, {}
    for event, chat in events:
        if event == "wait":
            clock.seconds += 10
        elif event == "restart":
            bot.restart()
        elif event in ("off", "on"):
            bot.command(event, chat)
            muted[chat] = event == "off"
        elif event == "message":
            bot.hear(chat)
            since[chat] += 1
        else:
            telegram.mishaps["sendSticker"] = [Refusal(403, "Forbidden")] if event == "refused" else []
            hinted = "A sticker may go" in bot.begin(chat=chat)
            since[chat] += 1
            due = chat not in last or (since[chat] >= gap and clock.seconds - last[chat] >= cooldown)
            assert hinted == (due and not muted.get(chat))

            mark = len(telegram.calls)
            bot.finish("Ha. [[sticker: 😂]]")
            sent = [call["chat_id"] for call in telegram.accepted("sendSticker", mark)]
            assert sent == ([str(chat)] if hinted and event == "try" else [])
            if sent:
                last[chat], since[chat] = clock.seconds, 0
            since[chat] += 1


@shared_fixtures
@given(
    st.sampled_from(WORDS), st.lists(st.tuples(st.sampled_from(["here", "groups"]), st.sampled_from(WORDS)))
)
def test_nothing_said_in_a_group_makes_stickers_more_frequent(
    tmp_path_factory, telegram, owners_pace, wishes
):
    bot = Bot(tmp_path_factory.mktemp("home"), telegram)
    bot.change("pace", where="groups", every=owners_pace)

    def rules():
        return bot.profile.chats.rules(bot.profile.chats.get(str(GROUP)), bot.settings())

    for where, every in wishes:
        before = rules()
        bot.change("pace", GROUP, where=where, every=every)
        assert rules().gap >= before.gap
        assert rules().on_request >= before.on_request
