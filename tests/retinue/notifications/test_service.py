import time
from datetime import UTC, datetime
from unittest import mock

import pytest

from retinue.errors import RetinueError
from retinue.hermes.accounts import check_platform
from retinue.notifications.notice import Notice
from retinue.notifications.push import Subscription
from retinue.notifications.service import SECONDS_BETWEEN_NOTICES, Mute
from retinue.turns.states import Reason
from retinue.turns.turn import Ending
from tests.support.push import PushService

FAILED = Ending.failed(Reason.AUTH, "BOT-WROTE-THIS")


class Messenger:
    """Stands in for `hermes send`."""

    def __init__(self, local):
        self.local, self.sent, self.is_down, self._now = local, [], False, time.time()

    async def call(self, home, function, target, text, timeout):
        if self.is_down:
            raise RetinueError("No network.")
        self.sent.append(text.removeprefix("Retinue: "))
        self.account = home.name

    def after(self, seconds=SECONDS_BETWEEN_NOTICES + 30):
        """What is sent once so many more seconds have passed."""
        self._now, self.sent = self._now + seconds, []
        with mock.patch("time.time", return_value=self._now):
            self.local.run(self.local.team.notifications.check)
        return self.sent


@pytest.fixture
def messenger(local):
    local.core.settings.change(
        {"notices": "telegram", "public_url": "https://bots.example.org", "timezone": "UTC"}
    )
    with mock.patch("retinue.notifications.channel.admin", Messenger(local)) as messenger:
        yield messenger


def test_the_end_of_a_request_is_told_once_unless_it_has_been_read(local, messenger):
    asked = local.message_agent(root := local.send("alice", "go"), "bob", "?")
    local.reply(root, "I am asking Bob.")
    local.reply(asked, "42")
    assert messenger.after() == []
    local.reply(local.running("alice")[0], "It is 42.")
    local.reply(local.send("carol", "hi"), "Hello.")
    local.core.chats.mark_read("carol")
    assert messenger.after() == ["alice has answered. https://bots.example.org/#/chat/alice"]
    assert messenger.after() == []


def test_a_burst_is_one_notice_in_our_own_words_that_leads_to_what_needs_the_person(local, messenger):
    local.reply(local.send("alice", "hi"), "Hello.")
    with local.core.events.follow():
        for _ in range(3):
            local.finish(local.send("bob", "hi"), FAILED)
    local.team.notifications.note_seen([local.team.inbox.items()[0].id])
    assert messenger.after() == [
        "A turn of bob did not finish, and 2 more. https://bots.example.org/#/chat/bob"
    ]


def test_a_notice_that_fails_is_tried_again_after_a_restart_and_a_rename(local, messenger):
    local.finish(local.send("bob", "hi"), FAILED)
    messenger.is_down = True
    assert messenger.after() == []
    local.rename_profile("bob", "ben")
    local.restart()
    messenger.is_down = False
    assert messenger.after()[0].endswith("/#/chat/ben")


def test_what_was_dealt_with_muted_or_deleted_is_not_told(local, messenger):
    local.team.notifications.set_muted(Mute("carol"), muted=True)
    for bot in ("alice", "bob", "carol"):
        local.finish(local.send(bot, "hi"), FAILED)
    local.run(local.team.inbox.act, local.team.inbox.items()[0].id, "dismiss")
    local.delete_profile("bob")
    local.settle()
    assert messenger.after() == []


def test_notices_wait_for_the_end_of_the_quiet_hours(local, messenger):
    hour = datetime.now(UTC).hour
    local.core.settings.change({"quiet_hours": f"{hour}:00 to {(hour + 3) % 24:02}"})
    local.finish(local.send("bob", "hi"), FAILED)
    assert (messenger.after(), len(messenger.after(3 * 3600))) == ([], 1)
    with pytest.raises(RetinueError, match="24-hour clock"):
        local.core.settings.change({"quiet_hours": "10-7"})


def test_a_notice_goes_through_the_bots_own_account_or_any_other(local, messenger):
    for bot in ("bob", "carol"):
        (local.root / "profiles" / bot / ".env").write_text("TELEGRAM_BOT_TOKEN=1:abc\n")
    for bot, account in {"alice": "bob", "carol": "carol"}.items():
        local.finish(local.send(bot, "hi"), FAILED)
        assert (len(messenger.after()), messenger.account) == (1, account)
    check_platform(local.team.home, "telegram:42")
    with pytest.raises(RetinueError, match="platform named 'telegarm'"):
        check_platform(local.team.home, "telegarm")


def test_a_push_is_tried_again_while_the_service_is_busy_and_ends_when_the_subscription_has(local):
    push, notice = local.team.push, Notice("Hello", "#/inbox", "😀" * 200)
    local.core.db.insert("devices", {"id": "phone", "cookie_hash": "", "name": "", "created": 0, "seen": 0})
    with PushService() as service:
        made = service.subscribe(push.public_key())
        with pytest.raises(RetinueError, match="cannot be read"):
            push.subscribe(Subscription("phone", made["endpoint"], "no key", ""))
        push.subscribe(Subscription("phone", made["endpoint"], **made["keys"]))
        local.run(push.send, "phone", notice)
        assert service.messages == [{"title": "Hello", "body": notice.body, "place": "#/inbox"}]
        service.refusal = 429
        with pytest.raises(RetinueError, match="status 429"):
            local.run(push.send, "phone", notice)
        service.refusal = 410
        local.run(push.send, "phone", notice)
    assert push.targets() == []
