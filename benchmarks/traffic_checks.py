"""Checks that no acknowledged work was lost, nothing ran twice, order held and each status is true."""

import json
import re
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing

from benchmarks.traffic import HISTORY, marks

ACCIDENTS = ("interrupted", "offline", "deleted", "disk")
MESSAGES = ("message", "dm", "guest")


class Record:
    """What the database and the model have seen. Each check yields the faults that it finds."""

    def __init__(self, traffic):
        self.traffic, self.server = traffic, traffic.server
        with closing(sqlite3.connect(self.server.home / "retinue/retinue.db")) as db:
            db.row_factory = sqlite3.Row
            self.turns = {row["id"]: dict(row) for row in db.execute("SELECT * FROM turns ORDER BY seq")}
            self.entries = db.execute("SELECT * FROM entries ORDER BY id").fetchall()
            self.stopped = {id for (id,) in db.execute("SELECT id FROM requests WHERE stopped")}
        self.requests = defaultdict(list)
        for turn in self.turns.values():
            turn["payload"], turn["progress"] = json.loads(turn["payload"]), json.loads(turn["progress"])
            turn["marks"] = marks(turn["payload"].get("event") or turn["text"])
            self.requests[turn["request"]].append(turn)
        self.read = [
            (bot, mark)
            for bot, prompt in traffic.model.prompts
            if not prompt.startswith("New in the room")
            for mark in marks(prompt)
        ]
        self.corrections = [turn for turn in self.turns.values() if turn["payload"].get("replaces")]
        self.taken_back = self._taken_back([turn for turn in self.corrections if turn["state"] == "done"])
        # A correction that did not finish may have come as far as taking its message back.
        self.maybe_taken_back = self._taken_back(self.corrections)

    def _taken_back(self, corrections):
        """The turns that these corrections take out of their chats."""
        ids = {turn["payload"]["replaces"] for turn in corrections}
        return {
            turn["id"]
            for turn in self.turns.values()
            if (turn["request"] in ids or turn["payload"].get("joined") in ids)
            and turn["chat"] == self.turns[turn["request"]]["chat"]
        }

    def nothing_is_lost(self):
        for id in {*self.traffic.turns, *self.traffic.runs} - self.turns.keys():
            yield f"The acknowledged turn {id} is lost."

    def nothing_ran_twice(self):
        """Only /retry gives a message a second turn.

        Steering goes back in line, without its flag, if its turn broke off before Hermes had stored it.
        """
        turns = [turn for turn in self.turns.values() if turn["started"]]
        allowed = Counter((turn["bot"], mark) for turn in turns for mark in turn["marks"])
        for turn in self.turns.values():
            if turn["text"].startswith("steer-") and not turn["payload"].get("steer"):
                allowed[turn["bot"], turn["text"]] += 1
        for read, times in Counter(self.read).items():
            if times > max(allowed[read], 1):
                yield f"The model read {read} {times} times."
        asked_for = set(self.traffic.turns)
        for turn in self.turns.values():
            is_sent_otherwise = turn["text"].startswith("telegram-") or turn["bot"].startswith("extra")
            if turn["kind"] == "message" and turn["id"] not in asked_for and not is_sent_otherwise:
                yield f"Nobody sent {turn}."

    def order_holds(self):
        """For each bot and each way in. Steering and corrections are meant to jump the queue."""
        repeated = {mark for turn in self.turns.values() for mark in self._again(turn)}
        numbers = defaultdict(list)
        for bot, mark in self.read:
            if (found := re.fullmatch(r"(|v1-|hook-|telegram-)message-(\d+)", mark)) and mark not in repeated:
                numbers[bot, found[1]].append(int(found[2]))
        yield from (f"{way} ran out of order: {one}" for way, one in numbers.items() if one != sorted(one))
        posts = [turn["text"] for turn in self.turns.values() if turn["kind"] == "post"]
        if [
            e["text"] for e in self.entries if (e["chat"], e["role"]) == (self.traffic.room, "user")
        ] != posts:
            yield "The room does not show each post once and in order."

    def _again(self, turn):
        is_again = turn["payload"].get("replaces") or turn["progress"].get("retry_of")
        return turn["marks"] if is_again else []

    def each_ending_has_a_cause(self):
        stops = [turn["created"] for turn in self.turns.values() if turn["text"] == "/stop"]
        corrected = self.maybe_taken_back | {turn["id"] for turn in self.corrections}
        for turn in self.turns.values():
            if turn["state"] == "stopped":  # A /stop is on record once all that it stops has ended.
                is_asked_for = any(turn["created"] <= at <= turn["finished"] + 30 for at in stops)
                if not is_asked_for and turn["request"] not in corrected:
                    yield f"Nobody stopped {turn}."
            elif turn["state"] != "done" and turn["reason"] not in ACCIDENTS:
                if turn["id"] in corrected and "has done other work" in turn["detail"]:
                    continue  # Such as a routine's result, which came as the correction was accepted.
                yield f"No accident explains {turn}."

    def chats_are_true(self):
        shown = Counter((entry["turn"], entry["chat"], entry["role"]) for entry in self.entries)
        for id, turn in self.turns.items():
            chat = self.traffic.room if turn["kind"] == "room" else turn["chat"]
            prompts, replies = shown[id, chat, "user"], shown[id, chat, "assistant"]
            if id in self.taken_back and (prompts or replies):
                yield f"The chat still shows {turn}, which was taken back."
            if id in self.maybe_taken_back or turn["bot"].startswith("extra"):
                continue
            if turn["kind"] in MESSAGES and prompts != 1 and (prompts or turn["state"] != "stopped"):
                yield f"The chat shows the message of {turn} {prompts} times."
            is_answered = turn["state"] == "done" and turn["reply"]
            if is_answered and turn["kind"] in (*MESSAGES, "reply", "failure", "room") and replies != 1:
                yield f"The chat shows the reply of {turn} {replies} times."

    def answers_are_true(self):
        caused = Counter(
            (turn["parent"], turn["kind"].removeprefix("routine_")) for turn in self.turns.values()
        )
        read, joined = set(self.read), defaultdict(list)
        for turn in self.turns.values():
            joined[turn["payload"].get("joined")] += turn["marks"]
        for id, turn in self.turns.items():
            if turn["kind"] not in MESSAGES or not turn["marks"]:
                continue
            done, host = turn["state"] == "done", self.turns.get(turn["payload"].get("joined"))
            answers = [f"answer to {mark}" for mark in joined.get(id) or turn["marks"]]
            if done and turn["reply"].strip() not in ([""] if host or caused[id, "dm"] else answers):
                yield f"The reply of {turn} is not its own."
            if done and (host or turn)["state"] == "done" and (turn["bot"], turn["marks"][0]) not in read:
                yield f"The model never read {turn}."
            if caused[id, "dm"] > 1:
                yield f"{turn} asked its teammate twice."
            outcomes = caused[id, "reply"] + caused[id, "failure"]
            was_stopped = turn["request"] in self.stopped
            if turn["kind"] == "dm" and outcomes != 1 and (outcomes or not was_stopped):
                yield f"{turn} gave its asker {outcomes} outcomes."

    def runs_are_true(self):
        runs = [self.server.get(f"/routine-runs/{id}") for id in set(self.traffic.runs)]
        for run in runs:
            work = [one for one in self.requests[run["id"]] if one["kind"].startswith("routine")]
            if run["state"] != work[-1]["state"] and run["state"] != "stopped":
                yield f"The run {run} disagrees with its turn {work[-1]}."
            if run["state"] == "done" and "routine reports" not in run["result"]:
                yield f"The run {run} has the wrong result."
        done = sum(run["state"] == "done" for run in runs)
        if (
            not done
            <= (began := sum("ROUTINE" in text for _, text in self.traffic.model.prompts))
            <= len(runs)
        ):
            yield f"{began} of {len(runs)} runs reached the model, and {done} are done."
        if (results := sum("routine reports" in entry["text"] for entry in self.entries)) != done:
            yield f"The chats show {results} results of {done} runs."

    def telegram_is_answered(self):
        """A message has one turn, or its sender is told that the disk is full. An answer may come twice."""
        if not self.traffic.telegram:
            return
        sent = [
            message["text"].replace("\\", "") for message in self.traffic.telegram.accepted("sendMessage")
        ]
        answered = {mark for text in sent for mark in marks(text)}
        turns = [
            turn
            for turn in self.turns.values()
            if turn["text"].startswith("telegram-") and not self._again(turn)
        ]
        taken = [mark for turn in turns for mark in turn["marks"]]
        refused = {
            json.loads(message.get("reply_parameters", "{}")).get("message_id")
            for message in self.traffic.telegram.accepted("sendMessage")
            if "disk" in message["text"]
        }
        owed, is_refused = [], False
        for mark, id in self.traffic.from_telegram.items():  # Hermes joins messages that come together.
            if not (is_refused := mark not in taken and (is_refused or id in refused)):
                owed.append(mark)
        if taken != owed:
            expected, found = Counter(owed), Counter(taken)
            yield f"Of Telegram's messages, {[*expected - found]} are lost and {[*found - expected]} doubled."
        for turn in turns:
            if turn["state"] == "done" and f"answer to {turn['marks'][0]}" not in answered:
                yield f"The reply of {turn} did not reach Telegram."

    def repeating_changes_nothing(self):
        """As a client does that has not heard the server's answer."""
        for id, send in self.traffic.repeats:
            if (again := send()) != id:
                yield f"Sending {self.turns[id]} again gave {again}."
        for id, ask in self.traffic.completions:
            turn, answer = self.turns[id], ask()
            said = answer["choices"][0]["message"]["content"] if "choices" in answer else None
            if said != (turn["reply"] if turn["state"] == "done" else None):
                yield f"/v1 answers {answer} for {turn}."

    def histories_are_true(self):
        """A bot is not sent what was taken back, and is sent no message twice."""
        steered = [turn for turn in self.turns.values() if turn["text"].startswith("steer-")]
        for bot in {turn["bot"] for turn in (*self.corrections, *steered)}:
            self.server.ask(bot, HISTORY)
            known = Counter(mark for text in self.traffic.model.histories[bot] for mark in marks(text))
            own = [turn for turn in self.turns.values() if turn["bot"] == bot and turn["kind"] == "message"]
            kept = Counter(
                mark for turn in own if turn["id"] not in self.taken_back for mark in turn["marks"]
            )
            for mark in {mark for turn in own for mark in turn["marks"]}:
                if known[mark] > kept[mark]:
                    yield f"{bot} is sent {mark} {known[mark]} times, and should be {kept[mark]} times."


CHECKS = (
    Record.nothing_is_lost,
    Record.nothing_ran_twice,
    Record.order_holds,
    Record.each_ending_has_a_cause,
    Record.chats_are_true,
    Record.answers_are_true,
    Record.runs_are_true,
    Record.telegram_is_answered,
    Record.repeating_changes_nothing,
    Record.histories_are_true,
)


def check(traffic):
    """Returns how many turns ended in each state."""
    record = Record(traffic)
    faults = [fault for one in CHECKS for fault in one(record)]
    assert not faults, "\n".join(faults)
    return Counter(turn["state"] for turn in record.turns.values())
