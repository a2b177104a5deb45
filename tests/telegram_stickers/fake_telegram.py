"""A Bot API server on loopback that refuses what Telegram refuses."""

import email
import io
import itertools
import json
import re
import threading
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote

from PIL import Image
from telegram.constants import ReactionEmoji

TOKEN = "1001:first-secret-abcdefghijklmnopqrstuvwxyz"
OTHER_TOKEN = "2002:other-secret-abcdefghijklmnopqrstuvwxyz"
USERNAME = "test_bot"
OWNER, GUEST, GROUP, FORUM = 11, 22, -1000000000033, -1000000000044
STRANGER = 99
TOPICS = {7}

DROP = "accept the request, then hang up"

PACKS = {
    "TheFoods": ("The Foods", "🍕😋👍"),
    "MelieTheCavy": ("Melie the Cavy", "😂😘👍😱👋"),
    "OfficeTurkey": ("Office Turkey", "🙄😴😡😂"),
    "Animals": ("Animals", "😭🥳🤔"),
    "HotCherry": ("Hot Cherry", "😂😍😭"),
    "SecretCats": ("Whiskers Club", "😼😂😴"),
    "MovingDucks": ("Moving Ducks", "🤗🎉"),
    "FilmFrogs": ("Film Frogs", "😎🤯"),
}
KINDS = {"MovingDucks": "tgs", "FilmFrogs": "webm"}
REACTIONS = {emoji.replace("\ufe0f", "") for emoji in ReactionEmoji}
_HARMLESS = "setMyCommands deleteMyCommands setMyShortDescription sendChatAction deleteMessage"


class Refusal(Exception):
    def __init__(self, code, description, **parameters):
        self.body = {"ok": False, "error_code": code, "description": description, "parameters": parameters}


@dataclass
class Call:
    bot: int
    method: str
    parameters: dict
    accepted: bool = False
    result: object = None
    at: float = field(default_factory=time.time)


@dataclass
class Pack:
    title: str
    # Each sticker as (uid, emoji).
    stickers: list
    kind: str = "webp"
    type: str = "regular"


@dataclass
class Bot:
    id: int
    updates: list = field(default_factory=list)
    # Private chats share one sequence of message ids, and each supergroup has its own.
    sequences: dict = field(default_factory=lambda: defaultdict(lambda: itertools.count(1)))
    messages: set = field(default_factory=set)

    def next_id(self, chat_id):
        message_id = next(self.sequences[min(chat_id, 0)])
        self.messages.add((chat_id, message_id))
        return message_id


def _picture():
    webp = io.BytesIO()
    Image.new("RGBA", (16, 16), (255, 0, 0, 128)).save(webp, "WEBP")
    return webp.getvalue()


def _chat(chat_id):
    if chat_id > 0:
        return {"id": chat_id, "type": "private", "first_name": "Tester"}
    return {"id": chat_id, "type": "supergroup", "title": "Group", "is_forum": chat_id == FORUM}


def _parameters(content_type, body):
    """An uploaded file is given as its name and its content."""
    if "json" in (content_type or ""):
        return json.loads(body)
    if "multipart" not in (content_type or ""):
        return dict(parse_qsl(body.decode()))
    parameters = {}
    for part in email.message_from_bytes(
        f"Content-Type: {content_type}\r\n\r\n".encode() + body
    ).get_payload():
        content, name = part.get_payload(decode=True), part.get_param("name", header="Content-Disposition")
        parameters[name] = (part.get_filename(), content) if part.get_filename() else content.decode()
    return parameters


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        found = re.fullmatch(r"/file/bot([^/]+)/(.+)", unquote(self.path))
        known = found and found[1] in self.server.bots
        content = _picture() if self.path.endswith((".webp", ".jpg")) else b"not a picture"
        self._answer(200 if known else 404, content)

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        token, _, method = unquote(self.path).removeprefix("/bot").partition("/")
        try:
            result = self.server.handle_call(token, method, _parameters(self.headers["Content-Type"], body))
        except Refusal as refusal:
            self._answer(refusal.body["error_code"], json.dumps(refusal.body).encode())
        else:
            if result is not DROP:
                self._answer(200, json.dumps({"ok": True, "result": result}).encode())

    def _answer(self, status, data):
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


class FakeTelegram(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.bots = {token: Bot(int(token.partition(":")[0])) for token in (TOKEN, OTHER_TOKEN)}
        self.packs = {
            name: Pack(title, [(f"{name}-{n}", e) for n, e in enumerate(emojis, 1)], KINDS.get(name, "webp"))
            for name, (title, emojis) in PACKS.items()
        }
        self.calls = []
        self.is_down = False
        # For each method, what its next calls meet: a Refusal, DROP, or an Event to wait for.
        self.mishaps = defaultdict(list)
        self._arrived = threading.Condition()
        self._update_ids = itertools.count(1)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def accepted(self, method, since=0):
        return [call.parameters for call in self.calls[since:] if call.method == method and call.accepted]

    def sent_uids(self):
        return [call["sticker"].partition("/")[2] for call in self.accepted("sendSticker")]

    def sticker(self, name, number, token=TOKEN):
        pack, bot = self.packs[name], self.bots[token]
        uid, emoji = pack.stickers[number - 1]
        size = {"width": 512, "height": 512}
        return size | {
            "file_id": f"{bot.id}.{pack.kind}/{uid}",
            "file_unique_id": uid,
            "type": pack.type,
            "is_animated": pack.kind == "tgs",
            "is_video": pack.kind == "webm",
            "emoji": emoji,
            "set_name": name,
            "thumbnail": size | {"file_id": f"{bot.id}.webp/thumb-{uid}", "file_unique_id": f"thumb-{uid}"},
        }

    def receive(self, chat_id, *contents, user=OWNER, topic=None, token=TOKEN):
        """Messages that arrive together, each a text or a dict of fields. Returns the last id."""
        bot = self.bots[token]
        with self._arrived:
            for content in contents:
                message = {
                    "message_id": bot.next_id(chat_id),
                    "date": int(time.time()),
                    "chat": _chat(chat_id),
                }
                message["from"] = {
                    "id": chat_id if chat_id > 0 else user,
                    "is_bot": False,
                    "first_name": "Tester",
                }
                message |= {"text": content} if isinstance(content, str) else content
                if command := re.match(r"/\S+", message.get("text", "")):
                    message["entities"] = [{"type": "bot_command", "offset": 0, "length": command.end()}]
                if topic:
                    message |= {"message_thread_id": topic, "is_topic_message": True}
                bot.updates.append({"update_id": next(self._update_ids), "message": message})
            self._arrived.notify_all()
        return message["message_id"]

    def react(self, chat_id, message_id, *emojis, user=OWNER, token=TOKEN):
        """Set a reaction, or with no emoji take it back. The update names no author or topic."""
        change = {
            "chat": _chat(chat_id),
            "message_id": message_id,
            "user": {"id": chat_id if chat_id > 0 else user, "is_bot": False, "first_name": "Tester"},
            "date": int(time.time()),
            "old_reaction": [],
            "new_reaction": [{"type": "emoji", "emoji": emoji} for emoji in emojis],
        }
        with self._arrived:
            self.bots[token].updates.append({"update_id": next(self._update_ids), "message_reaction": change})
            self._arrived.notify_all()

    def press(self, message, label, user=OWNER, token=TOKEN):
        """Press a button of a message, as that is now. Returns the id of the query."""
        buttons = [button for row in message["reply_markup"]["inline_keyboard"] for button in row]
        query = {
            "id": str(id := next(self._update_ids)),
            "from": {"id": user, "is_bot": False, "first_name": "Tester"},
            "chat_instance": "1",
            "message": message,
            "data": next(button["callback_data"] for button in buttons if button["text"] == label),
        }
        with self._arrived:
            self.bots[token].updates.append({"update_id": id, "callback_query": query})
            self._arrived.notify_all()
        return query["id"]

    def last_id(self, method, containing=""):
        """The id of the last message that `method` posted, among those with this text."""
        posted = (call for call in reversed(self.calls) if call.method == method and call.accepted)
        return next(c.result["message_id"] for c in posted if containing in c.parameters.get("text", ""))

    def handle_call(self, token, method, parameters):
        if self.is_down:
            raise Refusal(502, "Bad Gateway")
        if token not in self.bots:
            raise Refusal(401, "Unauthorized")
        call = Call(self.bots[token].id, method, parameters)
        self.calls.append(call)
        mishap = self.mishaps[method].pop(0) if self.mishaps[method] else None
        if isinstance(mishap, Refusal):
            raise mishap
        if isinstance(mishap, threading.Event):
            mishap.wait(60)
        if method not in _HARMLESS.split() and not hasattr(self, f"api_{method}"):
            raise Refusal(404, "Not Found")
        result = getattr(self, f"api_{method}", lambda token, **_: True)(token, **parameters)
        call.result, call.accepted = result, True
        return DROP if mishap is DROP else result

    def api_getMe(self, token):
        return {"id": self.bots[token].id, "is_bot": True, "first_name": "Bot", "username": USERNAME}

    def api_deleteWebhook(self, token, drop_pending_updates=False):
        if drop_pending_updates in (True, "true", "True"):
            with self._arrived:
                self.bots[token].updates.clear()
        return True

    def api_getUpdates(self, token, offset=0, timeout=0, allowed_updates="", **_):
        """An offset confirms the updates before it, which are then gone for good."""
        updates = self.bots[token].updates

        def waiting():
            return [
                u for u in updates if "message_reaction" not in u or "message_reaction" in allowed_updates
            ]

        with self._arrived:
            updates[:] = [update for update in updates if update["update_id"] >= int(offset)]
            return self._arrived.wait_for(waiting, min(float(timeout), 0.5))

    def api_getStickerSet(self, token, name):
        name = next((known for known in self.packs if known.lower() == name.lower()), None)
        if not name:
            raise Refusal(400, "Bad Request: STICKERSET_INVALID")
        pack = self.packs[name]
        stickers = [self.sticker(name, number + 1, token) for number in range(len(pack.stickers))]
        return {"name": name, "title": pack.title, "sticker_type": pack.type, "stickers": stickers}

    def _file(self, token, file_id):
        found = re.fullmatch(rf"{self.bots[token].id}\.(\w+)/(.+)", file_id)
        if not found:
            raise Refusal(400, "Bad Request: wrong file identifier/HTTP URL specified")
        return found[2], found[1]

    def api_getFile(self, token, file_id):
        uid, kind = self._file(token, file_id)
        return {"file_id": file_id, "file_unique_id": uid, "file_path": f"stickers/{uid}.{kind}"}

    def _post(self, token, chat_id, message_thread_id=None, reply_parameters=None, **_):
        bot, chat_id = self.bots[token], int(chat_id)
        if message_thread_id is not None and (int(message_thread_id) not in TOPICS or chat_id == GROUP):
            raise Refusal(400, "Bad Request: message thread not found")
        reply = json.loads(reply_parameters) if isinstance(reply_parameters, str) else reply_parameters
        if (
            reply
            and (chat_id, reply["message_id"]) not in bot.messages
            and not reply.get("allow_sending_without_reply")
        ):
            raise Refusal(400, "Bad Request: message to be replied not found")
        message = {"message_id": bot.next_id(chat_id), "date": int(time.time()), "chat": _chat(chat_id)}
        if message_thread_id is not None:
            message |= {"message_thread_id": int(message_thread_id), "is_topic_message": True}
        return message

    def api_setMessageReaction(self, token, chat_id, message_id, reaction=(), **_):
        reactions = json.loads(reaction) if isinstance(reaction, str) else reaction
        if (int(chat_id), int(message_id)) not in self.bots[token].messages:
            raise Refusal(400, "Bad Request: message to react not found")
        if len(reactions) > 1:
            raise Refusal(400, "Bad Request: REACTIONS_TOO_MANY")
        if any(each["emoji"] not in REACTIONS for each in reactions):
            raise Refusal(400, "Bad Request: REACTION_INVALID")
        return True

    def api_sendSticker(self, token, sticker, **parameters):
        if self._file(token, sticker)[0].startswith("thumb-"):
            raise Refusal(400, "Bad Request: can't use file of type Thumbnail as Sticker")
        return self._post(token, **parameters)

    def api_sendMessage(self, token, text, **parameters):
        if not text.strip() or len(text) > 4096:
            raise Refusal(400, "Bad Request: message text is empty or too long")
        markup = json.loads(parameters["reply_markup"]) if "reply_markup" in parameters else {}
        buttons = [button for row in markup.get("inline_keyboard", []) for button in row]
        if any(len(button["callback_data"].encode()) > 64 for button in buttons):
            raise Refusal(400, "Bad Request: BUTTON_DATA_INVALID")
        return (
            self._post(token, **parameters)
            | {"text": text.strip()}
            | ({"reply_markup": markup} if markup else {})
        )

    def api_sendDocument(self, token, document, **parameters):
        if not document[1]:
            raise Refusal(400, "Bad Request: file must be non-empty")
        return self._post(token, **parameters)

    def api_sendPhoto(self, token, photo, **parameters):
        return self.api_sendDocument(token, photo, **parameters)

    def api_answerCallbackQuery(self, token, callback_query_id, text="", **_):
        if len(text) > 200:
            raise Refusal(400, "Bad Request: MESSAGE_TOO_LONG")
        return True

    def api_editMessageReplyMarkup(self, token, chat_id, message_id, **_):
        return self.api_editMessageText(token, chat_id, message_id, "")

    def api_editMessageText(self, token, chat_id, message_id, text, **_):
        if (int(chat_id), int(message_id)) not in self.bots[token].messages:
            raise Refusal(400, "Bad Request: message to edit not found")
        return {"message_id": int(message_id), "date": 1, "chat": _chat(int(chat_id)), "text": text}
