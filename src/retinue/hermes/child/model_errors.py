"""Why the model gave an agent no answer, from the provider's own error and never from the bot's words.

While a turn has had no answer, nothing is lost by ending it, and the server can wait better than Hermes does:
across restarts, and saying why. So Hermes' own waits are cut short then. Later in a turn they are left alone.
"""

from __future__ import annotations

import importlib.util
import re
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any
from urllib.parse import urlsplit

import httpx

from . import patches, probes
from .channel import Params
from .provider_errors import described
from .usage import broke_off

# Given the agent, the failure and the result of its run.
Report = Callable[[Any, Params, Params], object]
# Given the agent, and the failure after which Hermes tries again or None once the model has answered.
NoteRetry = Callable[[Any, Params | None], object]
# After an HTTP error, and with no connection.
_SECONDS_OF_RETRIES, _SECONDS_OF_REDIALS = 9, 4
_SECONDS_TO_CONNECT = 6
_LONGEST_BACKOFF = 1
# Hermes' names for the errors after which it does nothing but wait and try again.
_WAITED_OUT = {"rate_limit", "upstream_rate_limit", "overloaded", "server_error", "timeout", "unknown"}
_SAYS_EMPTY = re.compile(
    r"Invalid API response|remained incomplete|all output tokens on reasoning", re.IGNORECASE
)
_EMPTY = {"cause": "empty", "message": ""}
_DROPPED = {"cause": "dropped", "message": ""}


def _passes_reasoning_off(result: Params) -> bool:
    """0.21 gives any model's reasoning as its answer if there is no other. Later that takes an opt-in."""
    last = (result.get("messages") or [{}])[-1]
    is_promoted = last.get("role") == "assistant" and last.get("api_content") and not last.get("content")
    return bool(is_promoted) and not importlib.util.find_spec("agent.reasoning_promotion")


class _Watch:
    """The model calls of one `run_conversation`."""

    def __init__(self, agent: Any, note_retry: NoteRetry) -> None:
        self.agent, self._note_retry = agent, note_retry
        self.is_answered = self.has_given_up = False
        self.failure: Params | None = None  # Of the last call.
        self.unreachable: httpx.ConnectTimeout | None = None
        self._route: tuple[str, str] | None = None
        self._first_call = 0.0
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()

    def begin_call(self) -> None:
        self.disarm()
        if self._route != (route := (self.agent.base_url, self.agent.model)):  # A fallback has its own time.
            self._route, self._first_call, self.unreachable = route, time.monotonic(), None

    def _has_other_way(self) -> bool:
        keys = getattr(self.agent, "_credential_pool", None)
        return bool(self.agent._has_pending_fallback() or (keys and len(keys.entries()) > 1))

    def with_route(self, failure: Params) -> Params:
        host = urlsplit(str(self.agent.base_url or "")).netloc.rpartition("@")[2]
        is_untouched = not self.is_answered and failure is not _DROPPED
        return failure | {"model": self.agent.model, "host": host, "is_untouched": is_untouched}

    def note_error(self, error: Exception) -> None:
        failure = described(error, self.agent)
        self.failure = _DROPPED if broke_off(error) else failure
        if failure["cause"] not in _WAITED_OUT:
            return
        if self.is_answered or self._has_other_way():
            self._note_retry(self.agent, self.with_route(self.failure))
            return
        allowed = _SECONDS_OF_RETRIES if failure["status"] else _SECONDS_OF_REDIALS
        left = self._first_call + allowed - time.monotonic()
        # It has a second in any case, in which Hermes may end the turn by itself.
        seconds = max(1, 0 if (failure["retry_after"] or 0) > left else left)
        self._timer = threading.Timer(seconds, self._give_up)
        self._timer.start()

    def note_answer(self, *, is_whole: bool) -> None:
        if self.failure:
            self._note_retry(self.agent, None)
        self.is_answered, self.failure = True, None if is_whole else _DROPPED

    def _give_up(self) -> None:
        with self._lock:
            if self._timer is threading.current_thread():
                self.has_given_up = True
                self.agent.interrupt()

    def disarm(self) -> None:
        with self._lock:
            if timer := self._timer:
                self._timer = None
                timer.cancel()

    def failure_of(self, result: Params) -> Params | None:
        ended = str(result.get("turn_exit_reason") or "")
        if result.get("interrupted") and not self.has_given_up:
            return None
        if ended == "empty_response_exhausted" or _passes_reasoning_off(result):
            return _EMPTY
        if ended == "ollama_runtime_context_too_small":
            return {"cause": ended, "message": ""}
        if result.get("interrupted") or result.get("error") or ended == "all_retries_exhausted_no_response":
            said = str(result.get("error") or "")
            return self.failure or (_EMPTY if _SAYS_EMPTY.search(said) else {"cause": "", "message": said})
        return None


_watch = ContextVar[_Watch | None]("watch", default=None)
_unanswered: set[_Watch] = set()  # For the threads in which Hermes makes its calls.


def _watched_run(watch: _Watch, report: Report, run: Callable[[], Params]) -> Params:
    _unanswered.add(watch)
    try:
        result = run()
    finally:
        _unanswered.discard(watch)
        watch.disarm()
        if watch.has_given_up:
            watch.agent.clear_interrupt()
    if not (failure := watch.failure_of(result)):
        return result
    report(watch.agent, watch.with_route(failure), result)
    error = failure["message"] or "The model gave no complete answer."
    return result | {
        "error": error,
        "final_response": "",
        "failed": True,
        "completed": False,
        "interrupted": False,
    }


def _watched_call(stock: Callable[..., Any], *arguments: Any, **call: Any) -> Any:
    from hermes_constants import PARTIAL_STREAM_STUB_ID

    if not (watch := _watch.get()):
        return stock(*arguments, **call)
    watch.begin_call()
    try:
        response = stock(*arguments, **call)
    except InterruptedError:
        raise
    except Exception as error:
        watch.note_error(error)
        raise
    watch.note_answer(is_whole=getattr(response, "id", "") != PARTIAL_STREAM_STUB_ID)
    _unanswered.discard(watch)
    return response


def _send(stock: Callable[..., httpx.Response], transport: object, request: httpx.Request) -> httpx.Response:
    """Hermes gives a host 30 s to accept a connection, nine times over."""
    watches = (
        one for one in _unanswered.copy() if httpx.URL(str(one.agent.base_url)).netloc == request.url.netloc
    )
    if not (watch := next(watches, None)):
        return stock(transport, request)
    if watch.unreachable:
        raise watch.unreachable
    request.extensions["timeout"] = request.extensions.get("timeout", {}) | {"connect": _SECONDS_TO_CONNECT}
    try:
        return stock(transport, request)
    except httpx.ConnectTimeout as error:
        watch.unreachable = error
        raise


def _backoff(stock: Callable[..., float], *arguments: Any, **options: Any) -> float:
    seconds, watch = stock(*arguments, **options), _watch.get()
    was_incomplete = watch and watch.failure in (None, _DROPPED)
    return min(seconds, _LONGEST_BACKOFF) if was_incomplete else seconds


def install(
    is_watched: Callable[[Any], bool], report: Report, note_retry: NoteRetry = lambda *_: None
) -> None:
    """`is_watched` tells a turn's own agent from its subagents and its reviews."""

    @patches.AGENT_RUN.apply
    def run(stock: Callable[..., Params], agent: Any, *arguments: Any, **options: Any) -> Params:
        token = _watch.set(watch := _Watch(agent, note_retry) if is_watched(agent) else None)
        try:
            if not watch:
                return stock(agent, *arguments, **options)
            return _watched_run(watch, report, lambda: stock(agent, *arguments, **options))
        finally:
            _watch.reset(token)

    patches.GATE.apply(_watched_call)
    patches.HTTP_REQUEST.apply(_send)
    patches.BACKOFF.apply(_backoff)
    probes.install()
