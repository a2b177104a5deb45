"""Shapes each model request of a chat or a routine, and leaves the stored chat as it is.

A change to the start of a request makes the provider charge for all of it again. So what is shortened and
which tools are loaded is decided only when its cache has expired anyway.
"""

from __future__ import annotations

import json
import os
import sqlite3
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from . import deferred_tools, equipment, old_results, patches, system_prompt
from .channel import Params
from .chat_cache import ChatCache, path_for
from .deferred_tools import Deferral, name_of
from .transcript import text_of, tools_called, turn_starts, with_text

_HOUR, _CACHE_SECONDS = 3600, 300
_TURNS_LOADED = 5  # A tool stays loaded for so many turns after its last use.
_IMAGE_CHARACTERS = 6000  # As much text as costs the same as a picture.
_WRITE_SOURCES = ("memory", "skill_manage")
_chats: WeakValueDictionary[str, ChatRequests] = WeakValueDictionary()  # By session, which a review shares.
_deferral = cache(Deferral.of_profile)


def _size(message: Params) -> int:
    content = message.get("content") or ""
    parts = content if isinstance(content, list) else [{"text": str(content)}]
    return sum(len(part["text"]) if "text" in part else _IMAGE_CHARACTERS for part in parts)


def _parts(agent: Any, messages: list[Params], tools: list[Params]) -> dict[str, int]:
    parts = Counter(tools=len(json.dumps(tools, ensure_ascii=False)))
    for message in messages:
        part = {"system": "instructions", "tool": "tool_results"}.get(message["role"], "conversation")
        parts[part] += _size(message)
        parts["tool_results"] += sum(len(str(call["function"])) for call in message.get("tool_calls") or [])
    if store := agent._memory_store:
        parts["memory"] = sum(len(store.format_for_system_prompt(name) or "") for name in ("memory", "user"))
    return dict(parts - Counter(instructions=parts["memory"]))


def _forget_reads() -> None:
    """Hermes answers a second read of an unchanged file by pointing at the first, which is now a stub."""
    from tools import skills_tool

    try:
        from tools.file_tools_read_tracking import reset_file_dedup
    except ImportError:
        from tools.file_tools import reset_file_dedup

    reset_file_dedup()
    if hasattr(skills_tool, "reset_skill_view_dedup"):
        skills_tool.reset_skill_view_dedup()


class ChatRequests:
    """The requests of one agent, and of the reviews that Hermes makes of its chat."""

    def __init__(self) -> None:
        self._cache, self._session = ChatCache(), ""
        self._whole: dict[str, str] = {}
        self._system: list[Params] = []  # What the chat's last request began with,
        self._tools: list[Params] = []  # and for which model.
        self._model = ""
        self.time_note = ""  # Of the running turn's message.

    @property
    def _path(self) -> Path:
        return path_for(Path(os.environ["HERMES_HOME"]), self._session)

    def _follow(self, agent: Any) -> None:
        """A compaction may give the chat a new session."""
        self._session = str(agent.session_id)
        _chats[self._session] = self

    def _is_cold(self, agent: Any) -> bool:
        life = _HOUR if agent._cache_ttl == "1h" else _CACHE_SECONDS
        return time.time() - self._cache.last_call > life

    def begin_turn(self, agent: Any, *, has_history: bool) -> None:
        self._follow(agent)
        self._cache = cache = ChatCache.load(self._path)
        cache.turns += 1
        sources, today = system_prompt.sources(), time.strftime("%F")
        # What the bot wrote itself it knows from the chat, so that can wait for a cold cache.
        is_dated = (cache.prompt_sources, cache.prompt_day) != (sources, today) and self._is_cold(agent)
        if is_dated or sources != cache.known_sources:
            with suppress(sqlite3.Error):  # The next turn tries again.
                if has_history or agent._cached_system_prompt:
                    system_prompt.discard(agent)
                cache.prompt_sources, cache.known_sources, cache.prompt_day = sources, sources, today

    def end_turn(self, agent: Any) -> None:
        self._follow(agent)
        self._cache.window = agent.context_compressor.context_length or 0
        self._cache.tokens = max(0, agent.context_compressor.last_prompt_tokens or 0)
        self._cache.save(self._path)

    def _start_afresh(self, agent: Any, messages: list[Params]) -> None:
        cache = self._cache
        cache.last_used = {
            name: at for name, at in cache.last_used.items() if cache.turns - at <= _TURNS_LOADED
        }
        cache.loaded = sorted(cache.last_used)
        # After a short pause, the work is likely to go on with what the last turn has read.
        kept_turns = 1 if time.time() - cache.last_call > _HOUR else 2
        # A profile that has turned compaction off, or has an engine of its own for it, is left alone.
        is_ours = agent.compression_enabled and agent.context_compressor.name == "compressor"
        cache.shortened = old_results.choose(messages, kept_turns=kept_turns) if is_ours else []
        if cache.shortened:
            _forget_reads()

    def _with_time(self, message: Params) -> Params:
        """Hermes 0.19.0 does not add it to a message with an image."""
        parts = message["content"]
        if isinstance(parts, list) and not any(self.time_note in part.get("text", "") for part in parts):
            return message | {"content": [*parts, {"type": "text", "text": self.time_note}]}
        return message

    def shape(self, agent: Any, messages: list[Params]) -> tuple[list[Params], list[Params]]:
        """The messages and the tools to send."""
        self._follow(agent)
        cache = self._cache
        for message in messages[max(turn_starts(messages), default=0) :]:
            cache.last_used.update((name, cache.turns) for _, name in tools_called(message))
        if self._is_cold(agent):
            self._start_afresh(agent, messages)
        cache.last_call = time.time()
        shaped, self._whole = old_results.shorten(messages, cache.shortened)
        for start in turn_starts(shaped)[-1:]:
            shaped[start] = self._with_time(shaped[start])
        tools = _deferral().shown(agent, cache.loaded)
        # Also before it is needed, so that bots with the same tools find each other's in the cache.
        if self._whole or _deferral().patterns:
            tools.append({"type": "function", "function": old_results.TOOL})
        self._system = [system_prompt.as_sent(one) for one in shaped[:1] if one["role"] == "system"]
        shaped[: len(self._system)] = self._system
        self._tools, self._model = tools, agent.model
        cache.parts = _parts(agent, shaped, tools)
        cache.characters_saved = sum(map(_size, messages[1:])) - sum(map(_size, shaped[1:]))
        return shaped, tools

    def shape_review(self, agent: Any, messages: list[Params]) -> tuple[list[Params], list[Params]]:
        """Begin exactly as the chat's last request did, unless another model makes the review."""
        if agent.model != self._model:
            return messages, agent.tools
        shaped = old_results.shorten(messages, self._cache.shortened)[0]
        shaped = self._system + [message for message in shaped if message["role"] != "system"]
        start = turn_starts(shaped)[-1]
        if "skill_manage" in (text := text_of(request := shaped[start]) or ""):
            shaped[start] = with_text(request, text + deferred_tools.note_for_review(agent, self._tools))
        return shaped, self._tools

    def run_tool(self, name: str, arguments: Params, run: Callable[[Params], Any]) -> Any:
        if name == old_results.TOOL["name"]:
            unknown = json.dumps({"error": "No shortened result has that id. Run the tool again."})
            return self._whole.get(str(arguments.get("id")), unknown)
        if name not in _WRITE_SOURCES or system_prompt.sources() != self._cache.known_sources:
            return run(arguments)
        result = run(arguments)
        self._cache.known_sources = system_prompt.sources()
        self._cache.save(self._path)
        return result


def _run_tool(tool_name: str, args: Params, next_call: Callable[[Params], Any], **call: Any) -> Any:
    chat = _chats.get(call.get("session_id", ""))
    return chat.run_tool(tool_name, args, next_call) if chat else next_call(args)


def _tell_time(session_id: str = "", **_: Any) -> Params | None:
    if not (chat := _chats.get(session_id)):
        return None
    chat.time_note = system_prompt.time_note()
    return {"context": chat.time_note}


def _is_review(agent: Any) -> bool:
    return bool(getattr(agent, "_persist_disabled", False))


def _run_turn(stock: Callable[..., Any], agent: Any, *arguments: Any, **options: Any) -> Any:
    if _is_review(agent) or agent._delegate_depth > 0:
        return stock(agent, *arguments, **options)
    equipment.register_hooks("retinue-requests", _tell_time, _run_tool)
    _deferral.cache_clear()
    chat = vars(agent).setdefault("retinue_chat", ChatRequests())
    chat.begin_turn(agent, has_history=bool(options.get("conversation_history")))
    try:
        return stock(agent, *arguments, **options)
    finally:
        chat.end_turn(agent)


def _build_request(
    stock: Callable[..., Params], agent: Any, messages: list[Params], **options: Any
) -> Params:
    chat = _chats.get(agent.session_id) if _is_review(agent) else vars(agent).get("retinue_chat")
    if not chat or not agent.tools:
        return stock(agent, messages, **options)
    messages, tools = (chat.shape_review if _is_review(agent) else chat.shape)(agent, messages)
    agent.valid_tool_names = set(agent.valid_tool_names) | set(map(name_of, tools))
    if marked := options.get("tools_for_api"):
        mark = {key: value for key, value in marked[-1].items() if key == "cache_control"}
        return stock(agent, messages, **options | {"tools_for_api": [*tools[:-1], tools[-1] | mark]})
    own, agent.tools = agent.tools, tools
    try:
        return stock(agent, messages, **options)
    finally:
        agent.tools = own


def _size_as_sent(stock: Callable[[object], int], message: object) -> int:
    if isinstance(message, dict) and message.get("api_content"):
        message = message | {"content": ""}
    return stock(message)


def install() -> None:
    system_prompt.install()
    deferred_tools.install(_deferral)
    patches.MESSAGE_SIZE.apply(_size_as_sent)
    patches.AGENT_RUN.apply(_run_turn)
    patches.REQUEST.apply(_build_request)
