"""A profile's skills. Whatever its source, a new one goes through Hermes' quarantine and scan."""

from __future__ import annotations

import base64
import importlib
import importlib.util
import json
import os
import shutil
from pathlib import Path
from typing import Any

from .channel import Params
from .management import load_profile

_OWN = Path(os.environ["HERMES_HOME"], "skills")
_LOCAL = "local"
_MOST_FOUND = 30


def _hub(name: str, part: str) -> Any:
    """Later releases have split `tools.skills_hub` into parts."""
    module = f"tools.skills_hub_{part}"
    return getattr(
        importlib.import_module(module if importlib.util.find_spec(module) else "tools.skills_hub"), name
    )


def _sources(*ids: str) -> list[Any]:
    return [one for one in _hub("create_source_router", "search")() if not ids or one.source_id() in ids]


def _header(text: str) -> Params:
    from agent.skill_utils import parse_frontmatter

    return dict(parse_frontmatter(text)[0])


def _folder(name: str) -> Path | None:
    from agent.skill_utils import get_all_skills_dirs, iter_skill_index_files

    for top in filter(Path.exists, get_all_skills_dirs()):
        for path in iter_skill_index_files(top, "SKILL.md"):
            if (
                _header(path.read_text(encoding="utf-8", errors="replace")).get("name", path.parent.name)
                == name
            ):
                return Path(path.parent)
    return None


def _installed_as(folder: Path) -> tuple[str, Params]:
    """The name and the record under which the hub knows the folder, if it does."""
    from tools.skills_hub import HubLockFile

    records = HubLockFile().list_installed()
    return next(((one["name"], one) for one in records if _OWN / one["install_path"] == folder), ("", {}))


def _findings(result: Any) -> list[Params]:
    return [
        {"severity": one.severity, "file": one.file, "line": one.line, "description": one.description}
        for one in result.findings
    ]


def search(query: str) -> list[Params] | None:
    """Hermes' index covers all its registries, none of which sees the query. None if it cannot be had."""
    load_profile()
    [index] = _sources("hermes-index")
    if not index.is_available:
        return None
    return [
        {"name": one.name, "description": one.description, "source": one.identifier, "trust": one.trust_level}
        for one in index.search(query, limit=_MOST_FOUND)
    ]


def show(name: str) -> Params | None:
    load_profile()
    if not (folder := _folder(name)):
        return None
    source = _installed_as(folder)[1].get("identifier", _LOCAL)
    return {"folder": str(folder), "source": "" if source == _LOCAL else source}


def check(name: str) -> Params | None:
    """Scan the skill as it is now, and load it as the bot would, without running anything in it."""
    load_profile()
    from tools.skills_guard import scan_skill
    from tools.skills_tool import skill_view

    if not (folder := _folder(name)):
        return None
    result, loaded = scan_skill(folder), json.loads(skill_view(name, preprocess=False))
    needs = [
        *loaded.get("missing_required_environment_variables", ()),
        *loaded.get("missing_credential_files", ()),
    ]
    return {
        "verdict": result.verdict,
        "findings": _findings(result),
        "needs": needs,
        "error": loaded.get("error", ""),
    }


def _delete(folder: Path) -> None:
    if folder.is_symlink():
        folder.unlink()
    elif name := _installed_as(folder)[0]:
        done, message = _hub("uninstall_skill", "install")(name)
        if not done:
            raise ValueError(message)
    else:
        shutil.rmtree(folder)


def _is_own(folder: Path) -> bool:
    """One that is reached through a linked folder may be in use elsewhere."""
    return _OWN in folder.parents and folder.parent.resolve() == _OWN.resolve() / folder.parent.relative_to(
        _OWN
    )


def remove(name: str) -> str:
    """Returns "removed", "missing", or "shared" for one that lies outside the profile."""
    load_profile()
    if not (folder := _folder(name)):
        return "missing"
    if not _is_own(folder):
        return "shared"
    _delete(folder)
    return "removed"


def _fetch(source: str) -> Any:
    """Hermes would try an address on each of its registries first, and so tell them of it."""
    from hermes_cli.skills_hub import _resolve_source_meta_and_bundle

    is_address = source.startswith(("http://", "https://", "well-known:"))
    return _resolve_source_meta_and_bundle(
        source, _sources("url", "well-known") if is_address else _sources()
    )[1]


def _install(bundle: Any, replaced: Path | None, accept: bool) -> Params:
    from tools.skills_guard import scan_skill, should_allow_install

    held = _hub("quarantine_bundle", "install")(bundle)
    try:
        result = scan_skill(held, source="official" if bundle.source == "official" else bundle.identifier)
        scanned = {"name": bundle.name, "findings": _findings(result)}
        if not should_allow_install(result, force=accept)[0]:
            return scanned | {
                "outcome": "doubtful" if should_allow_install(result, force=True)[0] else "blocked"
            }
        for path in held.rglob("*"):
            if path.is_file() and path.read_bytes().startswith(b"#!"):
                path.chmod(0o755)
        if replaced:
            _delete(replaced)
        _hub("install_from_quarantine", "install")(held, bundle.name, "", bundle, result)
        return scanned | {"outcome": "added"}
    finally:
        shutil.rmtree(held, ignore_errors=True)


def add(source: str, files: dict[str, str], replace: bool, accept: bool) -> Params:
    """Add the skill that is in `files`, in Base64, or else the one at `source`."""
    load_profile()
    if files:
        content = {name: base64.b64decode(data) for name, data in files.items()}
        bundle = _hub("SkillBundle", "models")("", content, _LOCAL, _LOCAL, "community")
    elif not (bundle := _fetch(source)):
        return {"outcome": "unreachable"}
    text = bundle.files.get("SKILL.md", "")
    text = (text if isinstance(text, str) else text.decode(errors="replace")).removeprefix("\ufeff")
    bundle.files["SKILL.md"] = text = text.replace("\r\n", "\n")
    if not isinstance(name := _header(text).get("name"), str) or not 0 < len(name) <= 64 or name[0] == ".":
        return {"outcome": "nameless"}
    bundle.name, known = name, _folder(name)
    if known and not (replace and _is_own(known)):
        return {"outcome": "taken" if _is_own(known) else "shared", "name": name}
    # Hermes 0.19.0 would delete whatever has that name, even a category with all its skills.
    if os.path.lexists(_OWN / name) and _OWN / name != known:
        return {"outcome": "in_the_way", "name": name}
    return _install(bundle, known, accept)
