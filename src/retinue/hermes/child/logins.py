"""A ChatGPT login that a profile borrows from the main one stays in the main one's store.

Its refresh token works once. Hermes 0.19.0 saves the next one in the profile that refreshed it, which
logs out all the others, and in every release a bot that is awake would use the one that it has in memory.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from . import patches
from .channel import Params

_PROVIDER = "openai-codex"
_LOGIN, _POOL = _SECTIONS = "providers", "credential_pool"
_BORROWED = "retinue_borrowed"  # Marks a store in memory, and is never saved.


def _part(store: Params, section: str) -> Any:
    return (store.get(section) or {}).get(_PROVIDER)


def _newer(row: Params, stored: list[Params]) -> Params:
    """A pool writes back all its rows, though another process may have refreshed one meanwhile."""
    same = [other for other in stored if other.get("id") == row.get("id")]
    return max([row, *same], key=lambda one: one.get("last_refresh") or "")


def _take_up_refreshed(stock: Callable[[Any, Any], Any], pool: Any, entry: Any) -> Any:
    from hermes_cli.auth import read_credential_pool

    for row in read_credential_pool(_PROVIDER) if pool.provider == _PROVIDER else ():
        if row.get("id") == entry.id and row.get("refresh_token") not in (None, entry.refresh_token):
            pool._replace_entry(entry, entry := entry.from_dict(_PROVIDER, row))
            # Later releases save a refreshed pair only over the one that they know to be stored.
            getattr(pool, "_persisted_token_pairs", {})[entry.id] = entry.access_token, entry.refresh_token
    return stock(pool, entry)


def install() -> None:
    from hermes_cli import auth

    patches.LOGIN_SYNC.apply(_take_up_refreshed)
    if not (main := auth._global_auth_file_path()):
        return

    @patches.LOGIN_LOAD.apply
    def load(stock: Callable[[Path | None], Params], auth_file: Path | None = None) -> Params:
        store = stock(auth_file)
        if auth_file or any(_part(store, section) for section in _SECTIONS):
            return store
        lent = stock(main)
        for section in _SECTIONS:
            if part := _part(lent, section):
                store |= {section: (store.get(section) or {}) | {_PROVIDER: part}, _BORROWED: True}
        return store

    @patches.LOGIN_SAVE.apply
    def save(stock: Callable[..., Path], store: Params, target_path: Path | None = None) -> Path:
        if not store.get(_BORROWED):
            return stock(store, target_path)
        lent = auth._load_auth_store(main)
        parts = {section: _part(store, section) for section in _SECTIONS}
        parts[_POOL] = [_newer(row, _part(lent, _POOL) or []) for row in parts[_POOL] or []]
        if changed := {
            section: part for section, part in parts.items() if part and part != _part(lent, section)
        }:
            stock(
                lent | {name: lent.get(name, {}) | {_PROVIDER: part} for name, part in changed.items()}, main
            )
        own = {
            section: {name: part for name, part in store.get(section, {}).items() if name != _PROVIDER}
            for section in _SECTIONS
        }
        return stock({name: part for name, part in (store | own).items() if name != _BORROWED}, target_path)

    @patches.LOGIN_LOCK.apply
    @contextmanager
    def lock(
        stock: Callable[..., AbstractContextManager[None]], *arguments: Any, **options: Any
    ) -> Iterator[None]:
        with stock(*arguments, **options | {"target_path": main}), stock(*arguments, **options):
            yield
