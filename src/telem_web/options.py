"""The project's, the user's and the environment's options, composed for one call into what Telem is sent."""

from __future__ import annotations

import functools
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import exclusions, files, levels
from .errors import Failure
from .hermes import profile
from .levels import Level

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    search: dict[str, Any]
    fetch: dict[str, Any]
    excluded: list[str]
    ignored: list[str]
    # Unlike what was ignored, these are shown to the model.
    warnings: list[str]


def load_options() -> Options:
    folder = profile.project()
    environment, user = levels.from_variables(), _user_level(folder)
    project = levels.from_file(folder / ".telem") if folder else Level()
    ignored = environment.ignored + user.ignored + project.ignored

    own = environment.values | user.values
    banned = own.get("providersExclude", [])
    excluded = list(dict.fromkeys(banned + project.values.get("providersExclude", [])))
    if fetchers := _without(project.values.pop("fetchProviders", []), banned, ignored):
        project.values["fetchProviders"] = fetchers

    values: dict[str, Any] = {}
    for level in (environment, user, project):
        if "tier" in level.values:
            values.pop("fields", None)
        values |= level.values
    values |= _present(autoRouting=environment.values.get("autoRouting"))

    selected = [*own.get("providersInclude", []), *own.get("fetchProviders", [])]
    warnings = exclusions.check(excluded, own=banned, selected=selected)

    search = _search_block(values, excluded, ignored)
    for warning in ignored:
        _log_once(profile.home(), warning)
    return Options(search, _fetch_block(values), excluded, list(dict.fromkeys(ignored)), warnings)


@functools.lru_cache(maxsize=256)
def _log_once(home: Path, warning: str) -> None:
    logger.warning("%s", warning)


def _user_level(project: Path | None) -> Level:
    folder = files.user_folder()
    level = _own_file(folder)
    if project and folder != files.default_folder() and folder.is_relative_to(project):
        # A project's files must not pass for the user's, but an exclusion can only narrow a search.
        kept = _present(providersExclude=level.values.get("providersExclude"))
        level = _own_file(files.default_folder())
        level.values |= kept
        level.ignored.append("ignoring the options in TELEM_CONFIG_DIR: move it out of the project")
    return level


def _own_file(folder: Path) -> Level:
    """Unlike other options, exclusions are never just ignored: queries would go where they must not."""
    level = levels.from_file(folder)
    if level.lost_exclusions:
        raise Failure(f"Nothing was sent, since providersExclude cannot be read: {'; '.join(level.ignored)}")
    return level


def _without(names: list[str], excluded: list[str], ignored: list[str]) -> list[str]:
    ignored += [f"ignoring the provider {name}: it is excluded" for name in names if name in excluded]
    return [name for name in names if name not in excluded]


def _search_block(values: dict[str, Any], excluded: list[str], ignored: list[str]) -> dict[str, Any]:
    included = _without(values.get("providersInclude", []), excluded, ignored)
    overrides = values.get("providerOverrides", {})
    ignored += [
        f"ignoring the overrides for {name}: add it to providersInclude"
        for name in overrides
        if name not in included
    ]
    routing = values.get("autoRouting")
    return _present(
        tier="fields" not in values and values.get("tier"),
        fields=values.get("fields"),
        providers=_present(include=included) or _present(exclude=excluded),
        provider_overrides={name: raw for name, raw in overrides.items() if name in included},
        include_full_content=values.get("fullContent"),
        auto_routing=routing != "off" and routing,
        max_routing_providers=values.get("maxRoutingProviders"),
        topic=values.get("topic"),
    )


def _fetch_block(values: dict[str, Any]) -> dict[str, Any]:
    return _present(
        providers=values.get("fetchProviders"),
        tier=values.get("fetchTier"),
        no_cache=values.get("fetchNoCache"),
    )


def _present(**entries: Any) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if value}
