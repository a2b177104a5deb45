"""Changing what a profile remembers, under Hermes' own lock, limits and screening."""

from __future__ import annotations

from tools.memory_tool import load_on_disk_store


def change(target: str, old: str, new: str) -> None:
    """With no `old` it adds an entry, and with no `new` it removes one."""
    store = load_on_disk_store()
    if old and new:
        result = store.replace(target, old, new)
    else:
        result = store.remove(target, old) if old else store.add(target, new)
    if not result["success"]:
        # The rest tells a model how to call the tool again.
        raise ValueError(result["error"].partition(". ")[0].rstrip(".") + ".")
