"""Asks Hermes how much a tool may return, and which conversation a session belongs to."""

from __future__ import annotations

import functools
import logging
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from . import profile

logger = logging.getLogger(__name__)

SUMMARY_MARK = "[CONTEXT COMPACTION"
_SMALLEST_LIMIT = 8_000


@dataclass(frozen=True)
class Model:
    name: str
    provider: str
    base_url: str


def inline_limit(model: Model | None, calls: int) -> int:
    """Return the longest result that Hermes keeps inline when the model has made `calls` calls at once."""
    if model is None:
        return _SMALLEST_LIMIT
    from tools.budget_config import budget_for_context_window

    settings = profile.config("model")
    configured = str(settings.get("context_length"))
    lengths = [int(configured)] if configured.isdecimal() else []
    # For a model other than the default Hermes may go by either figure, so take the smaller.
    if not lengths or settings.get("default") != model.name:
        lengths.append(_context_length(profile.home(), model))
    budget = budget_for_context_window(min(lengths))
    return int(min(budget.default_result_size, budget.turn_budget // max(1, calls)))


@functools.lru_cache(maxsize=64)
def _context_length(home: Path, model: Model) -> int:
    from agent.model_metadata import get_model_context_length
    from hermes_cli.config import get_compatible_custom_providers

    return int(
        get_model_context_length(
            model.name,
            base_url=model.base_url,
            provider=model.provider,
            custom_providers=get_compatible_custom_providers(),
        )
    )


def first_session(session_id: str) -> str:
    """Return the session in which this conversation began, before any compaction gave it a new one."""
    return _first_session(profile.home() / "state.db", session_id)


@functools.lru_cache(maxsize=1024)
def _first_session(database: Path, session_id: str) -> str:
    if not database.exists():
        return session_id
    from hermes_state import SessionDB

    try:
        with closing(SessionDB(database, read_only=True)) as sessions:
            chain = sessions.get_compression_lineage(session_id)
    except sqlite3.Error as error:
        logger.warning("Query lineage starts afresh, since the session store is unreadable: %s", error)
        return session_id
    return str(chain[0]) if chain else session_id
