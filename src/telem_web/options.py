"""Merges the project's, the user's and the environment's options into what Telem is sent."""

from __future__ import annotations

import functools
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import exclusions, files, option_sources
from .errors import Failure
from .hermes import profile
from .option_sources import OptionSource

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
    environment, user = option_sources.from_variables(), _user_options(folder)
    project = option_sources.from_file(folder / ".telem") if folder else OptionSource()
    ignored = environment.ignored + user.ignored + project.ignored

    own = environment.values | user.values
    own_excluded = own.get("providersExclude", [])
    excluded = list(dict.fromkeys(own_excluded + project.values.get("providersExclude", [])))
    if fetchers := _without(project.values.pop("fetchProviders", []), own_excluded, ignored):
        project.values["fetchProviders"] = fetchers

    values: dict[str, Any] = {}
    for source in (environment, user, project):
        if "tier" in source.values:
            values.pop("fields", None)
        values |= source.values
    values |= _present(autoRouting=environment.values.get("autoRouting"))

    selected = [*own.get("providersInclude", []), *own.get("fetchProviders", [])]
    warnings = exclusions.check(excluded, own=own_excluded, selected=selected)

    search = _search_block(values, excluded, ignored)
    for warning in ignored:
        _log_once(profile.home(), warning)
    return Options(search, _fetch_block(values), excluded, list(dict.fromkeys(ignored)), warnings)


@functools.lru_cache(maxsize=256)
def _log_once(home: Path, warning: str) -> None:
    logger.warning("%s", warning)


def _user_options(project: Path | None) -> OptionSource:
    folder = files.user_folder()
    source = _read_user_file(folder)
    if project and folder != files.default_folder() and folder.is_relative_to(project):
        # A project's files must not pass for the user's, but an exclusion can only narrow a search.
        kept = _present(providersExclude=source.values.get("providersExclude"))
        source = _read_user_file(files.default_folder())
        source.values |= kept
        source.ignored.append("ignoring the options in TELEM_CONFIG_DIR: move it out of the project")
    return source


def _read_user_file(folder: Path) -> OptionSource:
    """Read the user's file, and raise if its exclusions are unreadable, since queries could then leak."""
    source = option_sources.from_file(folder)
    if source.lost_exclusions:
        raise Failure(f"Nothing was sent, since providersExclude cannot be read: {'; '.join(source.ignored)}")
    return source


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
