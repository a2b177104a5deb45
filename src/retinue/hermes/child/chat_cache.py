"""What a chat's requests have in common while the provider's cache is warm.

It is kept in a file, so that a bot that sleeps and wakes meanwhile sends the same bytes again.
"""

from __future__ import annotations

import json
import os
import re
import threading
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from urllib.parse import quote

_RUN_OF_ROUTINE = re.compile(r"(cron_.+)_\d{8}_\d{6}")


def path_for(home: Path, session: str) -> Path:
    """All runs of a routine share one file."""
    name = routine[1] if (routine := _RUN_OF_ROUTINE.fullmatch(session)) else session
    return home / "cache/retinue" / f"{quote(name, safe='')}.json"


@dataclass
class ChatCache:
    last_call: float = 0
    turns: int = 0
    last_used: dict[str, int] = field(default_factory=dict)  # The turn in which each tool was last called.
    loaded: list[str] = field(default_factory=list)  # The tools in use when the cache was last cold.
    shortened: list[str] = field(default_factory=list)  # The ids of the results that were old then.
    prompt_day: str = ""  # When the system prompt was built,
    prompt_sources: str = ""  # from which files,
    known_sources: str = ""  # and what the bot itself has made of those since.
    # The last request: the model's window, the provider's count if it gave one, and characters by part.
    window: int = 0
    tokens: int = 0
    parts: dict[str, int] = field(default_factory=dict)
    characters_saved: int = 0

    @classmethod
    def load(cls, path: Path) -> ChatCache:
        """Without the file, the cache counts as cold."""
        with suppress(OSError, ValueError, TypeError):
            return cls(**json.loads(path.read_text(encoding="utf-8")))
        return cls()

    def save(self, path: Path) -> None:
        draft = path.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
        with suppress(OSError):  # A full disk costs one miss of the cache, and no turn.
            # Not with `parents`, which would bring back the home of a bot that has just been deleted.
            path.parent.parent.mkdir(exist_ok=True)
            path.parent.mkdir(exist_ok=True)
            draft.write_text(json.dumps(asdict(self)), encoding="utf-8")
            draft.replace(path)
