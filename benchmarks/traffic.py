"""Every kind of work that a team gets, and the model that answers it. `traffic_checks` checks the outcome.

Each message has a *mark*, such as `telegram-message-7`, that names its way in and is repeated in its answer.
"""

import itertools
import json
import random
import re
import time
from functools import partial

import httpx

from benchmarks.messengers import telegram_config
from retinue.hermes.sessions import STEERING
from retinue.scripted.model import Reply, text_of
from tests.support.hermes import wait_for
from tests.support.server import OPEN, bot_of, call, dm
from tests.telegram_stickers.fake_telegram import OWNER, TOKEN

HISTORY = "What do you remember?"


def marks(text):
    """Without those that only say which message a teammate's answer is for."""
    return re.findall(r"(?<![\w-])(?<!your message: )(?:answer to )?[\w-]*message-\d+", text)


class Model:
    """The script. It takes `pause` seconds for a word, so that accidents find turns in progress."""

    def __init__(self, pause):
        self.pause = pause
        self.prompts = []  # (bot, prompt) of each request that does not follow a tool's result.
        self.histories = {}  # By bot, the user messages that it was sent with the question HISTORY.
        self._surveys = itertools.count()

    def _say(self, text):
        def words():
            for word in text.split():
                time.sleep(self.pause)
                yield f"{word} "

        return Reply(words())

    def __call__(self, request):
        bot, prompt, is_first = bot_of(request), request.prompt, request.tool_result is None
        history = [text_of(message) for message in request.messages if message["role"] == "user"]
        if is_first:
            self.prompts.append((bot, prompt))
        if prompt.startswith(HISTORY):
            self.histories[bot] = history
        if "BYSTANDER" in prompt:
            return self._say("word " * 5000)
        if routine := re.search(r"ROUTINE (\w+)", history[0]):
            if routine[1] == "survey" and len(history) == 1 and is_first:
                return dm(re.search(r"survey of (\S+)", prompt)[1], f"survey-message-{next(self._surveys)}")
            return self._say(f"the {routine[1]} routine reports")
        if prompt.startswith("New in the room"):
            posts = re.findall(r"The person:\n> (post-\d+)", prompt)
            return self._say(f"{bot} heard {posts[-1]}") if posts else "[SILENT]"
        if is_first and not prompt.startswith(STEERING):
            if asked := re.match(r"(\S+) ask (\S+)", prompt):
                return dm(asked[2], f"dm-for-{asked[1]}")
            if re.match(r"\S+ work", prompt):
                return call("terminal", command=f"sleep {self.pause * 15}")
        return self._say("answer to " + "".join(marks(prompt)[:1]).removeprefix("answer to "))


class Traffic:
    """Sends work, and notes what the server has acknowledged.

    `home_bots` are in the room. The first has the routines, and is in Telegram if that is given.
    """

    def __init__(self, server, home_bots, pause, telegram=None):
        self.server, self.telegram, self.host = server, telegram, home_bots[0]
        server.model.script = self.model = Model(pause)
        self.turns = []  # The ids that the server gave.
        self.runs = []
        self.repeats = []  # (id, function that sends the same thing again and returns its id)
        self.completions = []  # The same, with a function that returns the completion's answer.
        self.from_telegram = {}  # The id of each message there, by its mark.
        self.room = server.post("/rooms", name="Room", members=home_bots)["id"]
        self._report = self._add_routine("report", "every 100 days")["id"]
        self._survey = self._add_routine(f"survey of {home_bots[1]}", "every 100 days")["id"]
        self._hook = self._add_routine("hook", "on webhook")["webhook"]
        self._key = server.request("POST", "/keys", owner=True, name="program")["key"]
        # Each with how often it is sent.
        self.kinds = {self.plain: 6, self.delegation: 7, self.post: 3, self.steering: 3, self.correction: 4}
        self.kinds |= {self.command: 1, self.completion: 2, self.routine: 1, self.survey: 1, self.webhook: 1}
        if telegram:
            self.kinds[self.telegram_message] = 5
            server.add_profile(self.host, telegram_config(telegram))
            server.request("PUT", f"/bots/{self.host}/telegram", owner=True, token=TOKEN, users=[OWNER])
            wait_for(lambda: self.account()["state"] == "connected", 300)

    def _add_routine(self, task, schedule):
        form = {"name": task, "prompt": f"ROUTINE {task}", "schedule": schedule}
        return self.server.request("POST", f"/bots/{self.host}/routines", owner=True, **form)

    def account(self):
        return self.server.get(f"/bots/{self.host}/channels")["telegram"]

    def send(self, number, bots, chance):
        """Send work of a kind that `chance` picks."""
        [kind] = chance.choices(list(self.kinds), list(self.kinds.values()))
        kind(number, *chance.sample(bots, 2), random.Random(chance.random()))

    def _write(self, chat, text, number):
        """The server may refuse a correction, because the bot has done other work since."""

        def send():
            form = {"text": text, "key": f"{number} {text}"}
            answer = self.server.http.post(f"/chats/{chat}/messages", json=form)
            if answer.status_code == 409 and text.startswith(("/edit", "/undo", "/retry")):
                return None
            assert answer.is_success, (text, answer.text)
            return answer.json()["turn"]["id"]

        if id := send():
            self.turns.append(id)
            self.repeats.append((id, send))
        return id

    def _await_start(self, id):
        wait_for(lambda: self.server.get(f"/turns/{id}")["state"] != "queued", 300)

    def plain(self, number, bot, *_):
        return self._write(bot, f"message-{number}", number)

    def delegation(self, number, bot, other, _):
        self._write(bot, f"message-{number} ask {other}", number)

    def post(self, number, *_):
        self._write(self.room, f"post-{number}", number)

    def steering(self, number, bot, *_):
        self._await_start(self._write(bot, f"message-{number} work", number))
        self._write(bot, f"/steer steer-message-{number}", number)

    def correction(self, number, bot, other, chance):
        """It finds its message waiting, running or answered."""
        task = chance.choice(["", "", " work", f" ask {other}"])
        id = self._write(bot, f"message-{number}{task}", number)
        if chance.random() < 0.7:
            self._await_start(id)
            time.sleep(chance.uniform(0, self.model.pause * 15))
        if task == " work":
            self._write(bot, f"/steer steer-message-{number}", number)
        for text in chance.sample(["/undo", "/retry", f"/edit edit-message-{number}"], chance.choice([1, 2])):
            self._write(bot, text, number)

    def command(self, number, bot, _, chance):
        self._write(bot, chance.choice(["/help", "/model", "/stop"]), number)

    def completion(self, number, bot, *_):
        """The program hangs up once its message is accepted, and asks for the answer later."""
        form = {"model": bot, "messages": [{"role": "user", "content": f"v1-message-{number}"}]}
        headers = {"Authorization": f"Bearer {self._key}", "Idempotency-Key": str(number)}
        url = f"{self.server.url}/v1/chat/completions"
        with self.server.http.stream("POST", url, json=form | {"stream": True}, headers=headers) as response:
            first = next(response.raise_for_status().iter_lines())
        self.turns.append(id := json.loads(first.removeprefix("data: "))["id"].removeprefix("chatcmpl-"))
        self.completions.append((id, lambda: self.server.http.post(url, json=form, headers=headers).json()))

    def _run(self, routine):
        self.runs.append(self.server.post(f"/bots/{self.host}/routines/{routine}/run")["run"]["id"])

    def routine(self, *_):
        self._run(self._report)

    def survey(self, *_):
        """A routine that asks a teammate."""
        self._run(self._survey)

    def _deliver(self, number):
        headers = {"Authorization": f"Bearer {self._hook['secret']}", "Idempotency-Key": str(number)}
        url = self.server.url + httpx.URL(self._hook["url"]).path
        answer = self.server.http.post(url, content=f"hook-message-{number}", headers=headers)
        return answer.raise_for_status().json()["run"]

    def webhook(self, number, *_):
        self.runs.append(id := self._deliver(number))
        self.repeats.append((id, partial(self._deliver, number)))

    def telegram_message(self, *_):
        mark = f"telegram-message-{len(self.from_telegram)}"
        self.from_telegram[mark] = self.telegram.receive(OWNER, mark)

    def unfinished(self):
        return [turn for turn in self.server.get("/status")["turns"] if turn["state"] in OPEN]

    def settle(self):
        def pending(run):
            now = self.server.get(f"/routine-runs/{run}")
            return now["state"] in OPEN or now["delivery"] == "pending"

        if self.telegram:  # Once the answer to a last message is back, all before it have been dealt with.
            self.telegram.receive(OWNER, "/help")
            sent = partial(self.telegram.accepted, "sendMessage", len(self.telegram.calls))
            wait_for(lambda: any("Take back" in message["text"] for message in sent()), 600)
        wait_for(lambda: not self.unfinished() and not any(map(pending, set(self.runs))), 600)
        wait_for(lambda: not self.server.query("SELECT 1 FROM messenger_outbox WHERE message IS NULL"), 600)
