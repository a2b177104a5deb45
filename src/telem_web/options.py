"""`telem.json` and the TELEM_* variables, resolved for one call into what Telem is sent."""

from __future__ import annotations

import functools
import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from telem import resolve_search_options

from .errors import Failure
from .hermes import profile
from .settings import read_object, split_names

logger = logging.getLogger(__name__)

# Each key's JSON type and variable.
_KEYS: dict[str, tuple[type, str]] = {
    "tier": (str, "TELEM_TIER"),
    "fields": (list, "TELEM_FIELDS"),
    "providersInclude": (list, "TELEM_PROVIDERS_INCLUDE"),
    "providersExclude": (list, "TELEM_PROVIDERS_EXCLUDE"),
    "fullContent": (bool, "TELEM_FULL_CONTENT"),
    "providerOverrides": (dict, ""),
    "autoRouting": (str, "TELEM_AUTO_ROUTING"),
    "fetchProviders": (list, "TELEM_FETCH_PROVIDERS"),
    "fetchTier": (str, "TELEM_FETCH_TIER"),
    "fetchNoCache": (bool, "TELEM_FETCH_NO_CACHE"),
}
_VARIABLES = [variable for _, variable in _KEYS.values() if variable] + [
    "TELEM_PROVIDERS",
    "TELEM_CONFIG_DIR",
    "TELEM_TOPIC",
    "TELEM_MAX_ROUTING_PROVIDERS",
]
_TIERS = ("minimalist", "default", "extended", "max")
_TYPE_NAMES = {str: "a string", list: "a list of names", bool: "true or false", dict: "an object"}


@dataclass(frozen=True)
class Options:
    search: dict[str, Any]
    fetch: dict[str, Any]
    excluded: list[str]
    ignored: list[str]


def load_options() -> Options:
    """The SDK resolves the search keys. It drops the fetch keys and lets a project cancel the user's
    exclusions, so those are taken from the three levels here."""
    project = profile.project()
    variables = {name: value for name in _VARIABLES if (value := profile.variable(name))}
    resolved = resolve_search_options(project_root=str(project) if project else None, env=variables)
    ignored = [warning.removeprefix("[telem] ") for warning in resolved.warnings]

    own = _from_variables(variables, ignored) | _from_file(_user_folder(variables, project), ignored)
    projects = _from_file(project / ".telem", ignored) if project else {}
    banned = _own_exclusions(variables)
    excluded = list(dict.fromkeys(name.lower() for name in banned + projects.get("providersExclude", [])))
    if fetchers := _without(projects.pop("fetchProviders", []), banned, ignored):
        projects["fetchProviders"] = fetchers

    search = _search_block(dict(resolved.values), excluded, variables, ignored)
    for warning in ignored:
        _log_once(profile.home(), warning)
    return Options(search, _fetch_block(own | projects), excluded, list(dict.fromkeys(ignored)))


@functools.lru_cache(maxsize=256)
def _log_once(home: Path, warning: str) -> None:
    logger.warning("%s", warning)


def _user_folder(variables: dict[str, str], project: Path | None) -> Path:
    if named := variables.get("TELEM_CONFIG_DIR"):
        folder = Path(named).absolute()
        if not (project and folder.is_relative_to(project)):
            return folder
    return Path.home() / ".telem"


def _own_exclusions(variables: dict[str, str]) -> list[str]:
    """Unlike other options these are never just ignored, which would send queries where they must not go."""
    path = _user_folder(variables, None) / "telem.json"
    try:
        written = read_object(path).get("providersExclude")
    except Failure as failure:
        # Dropping NULs finds the word in a file saved as UTF-16.
        if path.is_file() and b"providersExclude" in path.read_bytes().replace(b"\0", b""):
            raise Failure(f"Nothing was sent, since providersExclude cannot be read. {failure}") from None
        written = None
    names: list[str] = _usable({"providersExclude": written}, "", []).get("providersExclude", [])
    return names or split_names(variables.get("TELEM_PROVIDERS_EXCLUDE", ""))


def _from_file(folder: Path, ignored: list[str]) -> dict[str, Any]:
    path = folder / "telem.json"
    with suppress(Failure):  # The SDK has already warned of a broken file.
        return _usable(read_object(path), str(path), ignored)
    return {}


def _from_variables(variables: dict[str, str], ignored: list[str]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, (kind, variable) in _KEYS.items():
        value = variables.get(variable, "")
        if kind is bool and value not in ("", "0", "1"):
            ignored.append(f"ignoring {variable}: only 1 turns it on")
        entries[key] = split_names(value) if kind is list else value == "1" if kind is bool else value
    return _usable(entries, "the environment", ignored)


def _usable(entries: dict[str, Any], source: str, ignored: list[str]) -> dict[str, Any]:
    usable = {}
    for key, value in entries.items():
        value = split_names(value) if key == "providersExclude" else value
        if isinstance(value, list):
            value = [name.strip() for name in value if isinstance(name, str) and name.strip()]
        elif isinstance(value, str):
            value = value.strip().lower()
        if value in (None, "", [], {}) or key == "$schema":
            continue
        if key not in _KEYS:
            ignored.append(f"ignoring {key} in {source}: the keys are {', '.join(_KEYS)}")
        elif not isinstance(value, kind := _KEYS[key][0]):
            ignored.append(f"ignoring {key} in {source}: it must be {_TYPE_NAMES[kind]}")
        elif key == "fetchTier" and value not in _TIERS:
            ignored.append(f"ignoring {key} in {source}: it must be one of {', '.join(_TIERS)}")
        else:
            usable[key] = value
    return usable


def _without(names: list[str], excluded: list[str], ignored: list[str]) -> list[str]:
    unwanted = {name.lower() for name in excluded}
    ignored += [f"ignoring the provider {name}: it is excluded" for name in names if name.lower() in unwanted]
    return [name for name in names if name.lower() not in unwanted]


def _search_block(
    values: dict[str, Any], excluded: list[str], variables: dict[str, str], ignored: list[str]
) -> dict[str, Any]:
    included = _without(values.get("providersInclude", []), excluded, ignored)
    overrides = {name: raw for name, raw in values.get("providerOverrides", {}).items() if name in included}
    routing = values.get("autoRouting", "off").lower()
    most = variables.get("TELEM_MAX_ROUTING_PROVIDERS", "")
    return _present(
        tier=values.get("tier", "").lower(),
        fields=values.get("fields"),
        providers=_present(include=included) or _present(exclude=excluded),
        provider_overrides=overrides,
        include_full_content=values.get("fullContent"),
        auto_routing=routing != "off" and routing,
        max_routing_providers=most.isdecimal() and int(most),
        topic=variables.get("TELEM_TOPIC"),
    )


def _fetch_block(values: dict[str, Any]) -> dict[str, Any]:
    return _present(
        providers=values.get("fetchProviders"),
        tier=values.get("fetchTier"),
        no_cache=values.get("fetchNoCache"),
    )


def _present(**entries: Any) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if value}
