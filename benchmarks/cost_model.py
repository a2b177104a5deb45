"""The model of `cost.py`. It knows only what its request shows it, and bills as Anthropic does."""

import hashlib
import json
import re
import threading
import time
from dataclasses import dataclass

from benchmarks.cost_workloads import prose
from retinue.scripted.model import Reply, text_of

CACHE_WRITE, CACHE_READ, OUTPUT = 1.25, 0.1, 5  # Times the price of an input token.
CACHE_SECONDS, SECONDS_PER_CALL, CHARACTERS_PER_TOKEN = 300, 10, 4
_OTHER_NAMES = {"cronjob": "cronjob_manage"}
_SUMMARY = 6_000
_BOT_MODE_ADVICE = "reply concisely via message_agent"


@dataclass
class Bill:
    calls: int = 0
    characters: int = 0
    cost: float = 0  # In input tokens at the full price.
    reports: int = 0  # What the person was told of the teammates' answers.
    false_answers: int = 0  # A bot was given something else than the answer, as the answer.
    tool_loads: int = 0
    rereads: int = 0
    summaries: int = 0


class Cache:
    """Every prefix that ends with the tools or with a message is kept for five minutes from its last use."""

    def __init__(self):
        self._used = {}

    def take(self, request, now):
        """The request's characters in all, and those that were cached."""
        prefix, total, cached = hashlib.sha256(), 0, 0
        for block in (request.body.get("tools") or [], *request.messages):
            text = json.dumps(block, ensure_ascii=False, sort_keys=True)
            prefix.update(text.encode())
            total += len(text)
            if now - self._used.get(prefix.digest(), -CACHE_SECONDS) < CACHE_SECONDS:
                cached = total
            self._used[prefix.digest()] = now
        return total, cached


def _calls(messages):
    """Each tool call as (name, arguments, result), with the bridge to deferred tools taken off."""
    results = {m["tool_call_id"]: text_of(m) for m in messages if m["role"] == "tool"}
    for call in (call for message in messages for call in message.get("tool_calls") or []):
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        if name == "tool_call":
            inner = arguments.get("calls", [arguments])[0]
            name, arguments = inner["name"], inner["arguments"]
        yield name, arguments, results.get(call["id"], "")


def _use(request, name, arguments):
    """Call a tool. One that is deferred must be named in the request, and its schema be read first."""
    names = [name, _OTHER_NAMES.get(name, name)]
    if shown := next((one for one in names if one in request.tools), None):
        return Reply(calls=[(shown, arguments)])
    listing = json.dumps(request.body["tools"])
    name = next(one for one in reversed(names) if re.search(rf"\b{one}\b", listing))
    if not any(
        called == "tool_describe" and name in str(asked) and '"parameters"' in result and not _stub(result)
        for called, asked, result in _calls(request.messages)
    ):
        several = "names" in request.tools["tool_describe"]["parameters"]["properties"]
        return Reply(calls=[("tool_describe", {"names": [name]} if several else {"name": name})])
    call = {"name": name, "arguments": arguments}
    several = "calls" in request.tools["tool_call"]["parameters"]["properties"]
    return Reply(calls=[("tool_call", {"calls": [call]} if several else call)])


def _stub(result):
    """The call that a shortened result names for reading it again."""
    found = re.search(r'(\w+)\(id="(\w+)"\)', result)
    return found and (found[1], {"id": found[2]})


def _message(target, text):
    return "message_agent", {"target": target, "message": text}


class Model:
    """A job's text holds `[job N]`, and its answer `[result N]`.

    Bot Mode's prompt says to answer a teammate with `message_agent`, though a plain answer reaches it too.
    A `frugal` model does so only where it must.
    """

    def __init__(self, workload, *, frugal=False):
        self._frugal = frugal
        self.jobs, self.bill, self.now, self.finished = workload.jobs, Bill(), 0, set()
        self.last_call = time.monotonic()
        self._cache, self._lock = Cache(), threading.Lock()

    def __call__(self, request):
        with self._lock:
            reply = self._reply(request)
            self._charge(request, reply := Reply(reply) if isinstance(reply, str) else reply)
            return reply

    def _charge(self, request, reply):
        self.now, self.last_call = self.now + SECONDS_PER_CALL, time.monotonic()
        total, cached = self._cache.take(request, self.now)
        output = len(reply.text) + len(json.dumps(reply.calls))
        # Hermes marks a prefix for the cache in an agent's requests only.
        fresh = CACHE_WRITE if request.tools else 1
        bill = self.bill
        bill.calls += 1
        bill.characters += total
        bill.cost += ((total - cached) * fresh + cached * CACHE_READ + output * OUTPUT) / CHARACTERS_PER_TOKEN
        bill.tool_loads += any(name == "tool_describe" for name, _ in reply.calls)
        read, written = total // CHARACTERS_PER_TOKEN, output // CHARACTERS_PER_TOKEN
        reply.usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}

    def _reply(self, request):
        if not request.tools:
            self.bill.summaries += 1
            return prose(_SUMMARY)
        if request.prompt.startswith("Review the conversation"):
            return "Nothing to save."
        messages = request.messages
        start = max(number for number, message in enumerate(messages) if message["role"] == "user")
        made = list(_calls(messages[start:]))
        if answered := re.findall(r"\[result (\d+)\]", request.prompt):
            return self._take_answers(request, self.jobs[int(answered[-1])].asker, made)
        if request.prompt.startswith("Reply from your teammate"):
            self.bill.false_answers += 1
            self.bill.reports += 1
            return "My teammate says that it is waiting."
        if asked := re.findall(r"\[job (\d+)\]", request.prompt):
            return self._work(request, self.jobs[int(asked[-1])], made)
        return "Hello." if re.search("^Hello|Introduce yourself", request.prompt) else "[SILENT]"

    def _answer(self, job):
        self.finished.add(job.id)
        return f"[result {job.id}] {prose(job.answer, job.id)}"

    def _work(self, request, job, made):
        done = [arguments for _, arguments, _ in made]
        for name, arguments in job.steps:
            if arguments not in done:
                return _use(request, name, arguments)
        if job.rereads and (again := self._reread(request, *job.rereads)):
            assert len(made) < 3, f"Job {job.id} cannot get its page back: {made[-1][2][:300]}"
            self.bill.rereads += 1
            return _use(request, *again)
        if any(name == "message_agent" for name, _, _ in made):
            return "Asked; waiting for the answer." if job.asks else "I have passed it on."
        if job.asks:
            return Reply(calls=[_message(asked.bot, asked.text) for asked in job.asks])
        if job.asker and _BOT_MODE_ADVICE in request.system and not self._frugal:
            return Reply(calls=[_message(job.asker.bot, self._answer(job))])
        return self._answer(job)

    def _reread(self, request, name, arguments):
        """The call that brings an earlier page back, or None if the request holds it."""
        calls, page = list(_calls(request.messages)), arguments["command"].rpartition("/")[2]
        if any(f"Middle of {page}" in result for _, _, result in calls):
            return None
        stubs = (_stub(result) for _, asked, result in calls if asked == arguments)
        return next(filter(None, stubs), (name, arguments))

    def _take_answers(self, request, job, made):
        if job is None or job.id in self.finished or f"You are {job.bot}," not in request.system:
            return "I have passed it on." if made else "[SILENT]"
        heard = " ".join(text_of(message) for message in request.messages if message["role"] == "user")
        self.bill.reports += not job.asker
        if not all(f"[result {asked.id}]" in heard for asked in job.asks):
            return f"One answer is in, and I wait for the rest. {prose(job.answer // 2)}"
        told_to_send = "send it the result with message_agent" in request.prompt
        if job.asker and (told_to_send or _BOT_MODE_ADVICE in request.system):
            return Reply(calls=[_message(job.asker.bot, self._answer(job))])
        return self._answer(job)
