"""Drives the plugin as its Hermes hooks do, against the fake Bot API, without starting a gateway."""

from telegram_stickers import commands, conversation, tools
from telegram_stickers.botapi import BotApi
from telegram_stickers.inbox import Message, ReceivedSticker
from telegram_stickers.profiles import Caller, Profile
from telegram_stickers.reactions import MessageKey
from telegram_stickers.settings import read_settings
from telegram_stickers.turn import Turn

from .fake_telegram import OWNER, TOKEN
from .gateway import DESCRIPTION, UNPACED


class Bot:
    """It is also the plugin's Host."""

    def __init__(self, home, telegram):
        self.home, self.telegram = home, telegram
        self.given = dict(UNPACED)
        self.token, self.server = TOKEN, telegram.url
        self.hermes_owners = [str(OWNER)]
        self.describe_image = lambda png, question: DESCRIPTION
        self.status_reactions = False
        self.restart()

    def settings(self):
        return read_settings(self.given)

    def api(self):
        return BotApi(self.token, self.server)

    def uses_status_reactions(self):
        return self.status_reactions

    def likely_owners(self):
        return self.hermes_owners

    def restart(self):
        self.profile = Profile(self.home, self)
        self.turn = Turn(Caller(str(OWNER)))

    def hear(self, chat=OWNER, pack=None, **fields):
        """A message arrives; with `pack`, a sticker."""
        sticker = pack and ReceivedSticker(f"{pack}-1", pack)
        message_id = self.telegram.bots[TOKEN].next_id(chat)
        message = Message(str(chat), message_id, sticker=sticker, adds_pack=bool(pack), **fields)
        self.profile.inbox.add(message)
        return message

    def begin(self, text="hello", chat=OWNER, topic=None, **fields):
        """A turn begins. Returns the notes for the agent."""
        message = self.hear(chat, **fields)
        self.turn = Turn(Caller(str(chat), topic, message.id), message, True, True, previous_id=self.turn.id)
        return conversation.begin(self.profile, self.turn, text)

    def finish(self, reply="Fine."):
        return conversation.finish(self.profile, self.turn, reply)

    def call(self, name, **arguments):
        return tools.call(name, self.profile, self.turn, arguments)

    def exchange(self, name, chat=OWNER, **arguments):
        """A whole turn with one tool call."""
        self.begin(chat=chat)
        result = self.call(name, **arguments)
        self.finish()
        return result

    def send(self, sticker="😂", chat=OWNER, **arguments):
        return self.exchange("send", chat, sticker=sticker, **arguments)

    def change(self, action, chat=OWNER, **arguments):
        return self.exchange("settings", chat, action=action, **arguments)

    def react(self, *emojis, chat=OWNER, user=OWNER, to=None):
        """A person reacts to a message: by default, to the last sticker."""
        key = MessageKey(self.api().bot_id, str(chat), to or self.telegram.last_id("sendSticker"))
        self.profile.reactions.record(key, str(user), emojis)

    def teach(self, *packs, chat=OWNER):
        for pack in packs:
            self.begin(chat=chat, pack=pack)

    def command(self, text="", chat=OWNER):
        """With no chat, it is typed in a terminal."""
        return commands.run(self.profile, Caller(str(chat)) if chat else Caller(at_terminal=True), text)

    def packs(self):
        return [pack.name for pack in self.profile.catalog(complete=True).packs]
