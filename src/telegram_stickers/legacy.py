"""Importing the JSON files of churnast's hermes-telegram-stickers, once each. They are only ever read."""

from __future__ import annotations

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from .chats import RECENT, Chats
from .descriptions import Descriptions
from .pack_cache import PackCache, PackItem
from .packs import Packs
from .settings import DEFAULT_PACKS, pack_name
from .store import Store

Json = dict[str, Any]

_FRESH_SECONDS = 600


def _mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _number(value: Any) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        if abs(number := float(value)) < 1e12:
            return number
    return 0


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _catalog(store: Store, catalog: Json) -> None:
    for name, pack in _mapping(catalog.get("packs")).items():
        stickers = []
        for sticker in map(_mapping, _sequence(_mapping(pack).get("stickers"))):
            uid, emoji, file_id, thumb = (
                _text(sticker.get(key)) for key in ("uid", "emoji", "file_id", "thumb")
            )
            preview = file_id if sticker.get("kind") == "static" else thumb
            if uid and file_id:
                stickers.append(PackItem(uid, emoji, file_id, preview, int(_number(sticker.get("i")))))
        if stickers and not store.run("SELECT 1 FROM stickers WHERE pack = ?", name):
            synced_at = _number(pack.get("synced_at") or catalog.get("synced_at"))
            PackCache(store).save(
                name, _text(pack.get("title")), str(catalog.get("bot_id", "")), stickers, synced_at
            )


def _descriptions(store: Store, entries: Json) -> None:
    descriptions = Descriptions(store)
    for uid, entry in entries.items():
        text, source = _text(_mapping(entry).get("text")), _mapping(entry).get("source")
        if text:
            descriptions.save(uid, text, source if source in ("owner", "hermes") else "vision")
        elif source == "failed":
            descriptions.record_attempt(uid, int(_number(entry.get("tries", 1))))


def _uids(store: Store, ids: Any) -> list[str]:
    """Ids as the imported catalog numbered them."""
    parts = (_text(sticker_id).partition(":") for sticker_id in _sequence(ids))
    sql = "SELECT uid FROM stickers WHERE pack = ? AND number = ?"
    return [row["uid"] for pack, _, number in parts for row in store.run(sql, pack, number)]


def _chats(store: Store, state: Json) -> None:
    chats = Chats(store)
    for chat_id, chat in _mapping(state.get("chats")).items():
        chat = _mapping(chat)
        sent_at = _number(chat.get("last_ts"))
        chats.update(
            chat_id,
            # Its message numbers say nothing of one chat, so only a fresh sticker holds the next one back.
            sent_at=sent_at if time.time() - sent_at < _FRESH_SECONDS else 0,
            recent=tuple(_uids(store, chat.get("recent"))[-RECENT:]),
            gap=max(0, int(_number(chat.get("gap")))) or None,
            on_request=bool(chat.get("on_request")),
        )
    for chat_id in _sequence(state.get("muted")):
        chats.update(str(chat_id), muted=True)
    for where in ("direct", "groups"):
        if gap := int(_number(_mapping(state.get("pace")).get(where))):
            chats.set_shared_pace(where == "direct", gap if gap > 0 else "off")


def _state(store: Store, state: Json) -> None:
    _chats(store, state)
    for uid in _sequence(state.get("banned")):
        store.run("INSERT OR IGNORE INTO bans VALUES (?)", str(uid))
    store.set("last_banned", _uids(store, state.get("last_banned")))
    for entry in map(_mapping, reversed(_sequence(state.get("learned")))):
        if name := pack_name(_text(entry.get("pack"))):
            store.run("INSERT OR IGNORE INTO learned VALUES (?, ?)", name, _number(entry.get("at")))
    dropped = {_text(name).lower() for name in _sequence(state.get("dropped_defaults"))}
    Packs(store).drop_defaults(
        name for name in DEFAULT_PACKS if state.get("defaults_off") or name.lower() in dropped
    )
    setup = _mapping(state.get("setup"))
    if setup.get("status") in ("new", "active", "paused"):
        answers = {key: bool(setup.get(key)) for key in ("direct", "groups")}
        store.set("setup", {"status": setup["status"], "by": str(setup.get("by") or ""), **answers})


def import_legacy(folder: Path, store: Store) -> list[str]:
    """Import the files, and return the problems. A file with a problem is tried again at the next start."""
    problems = []
    for name, load in {
        "catalog.json": _catalog,
        "descriptions.json": _descriptions,
        "state.json": _state,
    }.items():
        if not (folder / name).exists():
            continue
        with store.transaction():
            if store.get(f"imported.{name}"):
                continue
            # A plugin that was already in use needs no setup.
            if store.get("setup") is None:
                store.set("setup", {"status": "done"})
            try:
                content = json.loads((folder / name).read_bytes())
            except (OSError, ValueError) as error:
                problems.append(
                    f"{name} was not imported ({error}). Repair or remove it, and restart the gateway."
                )
                continue
            with store.changing_catalog():
                load(store, _mapping(content))
                store.set(f"imported.{name}", True)
    return problems
