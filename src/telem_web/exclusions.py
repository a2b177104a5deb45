"""Finds the names in `providersExclude` that exclude nothing."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection

from .errors import Failure
from .hermes import web
from .text import one_line

_TELEM_PROVIDERS = frozenset(
    [
        "exa",
        "tavily",
        "brave",
        "parallel",
        "ceramic",
        "seltz",
        "you",
        "serpapi",
        "linkup",
        "perplexity",
        "tinyfish",
    ]
)
_OPTION = "providersExclude (in telem.json, or TELEM_PROVIDERS_EXCLUDE)"
_ALIASES = {"duckduckgo": "ddgs", "ddg": "ddgs"}


def check(excluded: list[str], *, own: Collection[str], selected: Collection[str]) -> list[str]:
    """Return a warning for each excluded name that no known provider has.

    Telem may have gained such a provider. But if one of the user's `own` exclusions looks like a slip for a
    provider that would then be asked, this raises. `selected` are the providers that the user chose.
    """
    unmatched = [name for name in excluded if name not in _TELEM_PROVIDERS and name not in selected]
    if not unmatched:
        return []
    known = _TELEM_PROVIDERS.union(selected, web.provider_names())
    warnings = []
    for name in (name for name in unmatched if name not in known):
        problem = f'{_OPTION} has "{one_line(name, 40)}", which names no known provider'
        meant = _closest(name, known)
        if meant and meant not in excluded and name in own:
            raise Failure(f'Nothing was sent, since {problem}. Write "{meant}" there.')
        warnings.append(f"{problem}. Check its spelling.")
    return warnings


def _closest(name: str, known: Collection[str]) -> str | None:
    words = [_ALIASES.get(word, word) for word in re.findall("[a-z]+", name)]
    close = difflib.get_close_matches("".join(words), known, n=1, cutoff=0.65)
    return next((word for word in [*words, *close] if word in known), None)
