"""Connecting the main profile to a model. Nothing is saved until the model has answered."""

from __future__ import annotations

import shutil
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import httpx
from pydantic import BaseModel, ConfigDict, Field

from .. import scratch
from ..checks import ModelUrl, Word, matching
from ..errors import RetinueError
from ..hermes.documents import edit_yaml, write_env
from ..hermes.profiles import CONFIG, ENV, MAIN, Profile
from ..hermes.secrets import Secrets
from ..turns.core import Core
from .copying import copy_catalogues
from .models import inherit, is_pinned
from .roster import Roster
from .trial import try_model


class Connection(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    provider: Word = "custom"
    model: str = Field("", max_length=200)
    key: Annotated[
        str, matching(r"[!-~]{0,4000}", "That key has spaces or odd characters. Paste it again.")
    ] = ""
    base_url: ModelUrl = ""


def model_state(core: Core) -> dict[str, Any]:
    main = core.profile(MAIN)
    providers = [
        {"id": known["id"], "name": known["name"], "model": known["model"]}
        | {"login": None if known["keys"] else f"hermes auth add {known['id']}"}
        for known in core.hermes["providers"]
    ]
    return {
        "connected": bool(main.model),
        "provider": main.provider,
        "model": main.model,
        "providers": providers,
    }


async def _first_model(form: Connection) -> str:
    headers = {"Authorization": f"Bearer {form.key}"} if form.key else {}
    try:
        async with httpx.AsyncClient(headers=headers, timeout=10) as client:
            response = (await client.get(f"{form.base_url}/models")).raise_for_status()
        return str(response.json()["data"][0]["id"])
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError) as error:
        cause = Secrets([form.key]).hide(str(error).partition("\n")[0] or type(error).__name__)
        raise RetinueError(
            f"{form.base_url} listed no model ({cause}). Check the URL, which often ends in /v1, or name one."
        ) from None


async def _settings(core: Core, form: Connection) -> tuple[dict[str, str], dict[str, str]]:
    """The `model` section and the keys that make this connection."""
    form.base_url = form.base_url.rstrip("/").removesuffix("/chat/completions")
    if form.provider == "custom":
        if not form.base_url:
            raise RetinueError("Give the server's URL, such as http://localhost:11434/v1.")
        model = {
            "provider": "custom",
            "base_url": form.base_url,
            "default": form.model or await _first_model(form),
        }
        return model | ({"api_key": form.key} if form.key else {}), {}
    known = next((entry for entry in core.hermes["providers"] if entry["id"] == form.provider), None)
    if not known:
        raise RetinueError(f"Hermes has no provider {form.provider!r}. `retinue model --list` shows them.")
    if not (form.model or known["model"]):
        raise RetinueError(f"Name the model to use with {known['name']}.")
    model = {"provider": form.provider, "default": form.model or known["model"]}
    keys = dict(zip(known["keys"], [form.key], strict=False)) if form.key else {}
    if form.base_url:
        model["base_url"] = form.base_url
        keys |= {known["url"]: form.base_url} if known["url"] else {}
    return model, keys


def _write(home: Path, model: dict[str, str], keys: dict[str, str]) -> None:
    with edit_yaml(home / CONFIG) as config:
        config["model"] = model
    write_env(home / ENV, keys)


async def connect(core: Core, roster: Roster, form: Connection) -> dict[str, Any]:
    model, keys = await _settings(core, form)
    main = core.profile(MAIN)
    replaced = [main.env[name] for name in keys if name in main.env]
    # A profile folder that Hermes does not list, and that still finds the main profile's logins.
    (profiles := core.root / "profiles").mkdir(exist_ok=True)
    with scratch.folder(profiles) as folder:
        trial = Path(folder)
        for name in (CONFIG, ENV):
            if (main.home / name).exists():
                shutil.copy(main.home / name, trial)
        copy_catalogues(main.home, trial)
        _write(trial, model, keys)
        reply = await try_model(Profile(core.root, trial.name))
    _write(main.home, model, keys)
    for name in roster.rows.keys() - {MAIN}:
        with suppress(RetinueError):  # The roster shows a profile that cannot be read.
            if not is_pinned(profile := core.profile(name)):
                inherit(profile, core.profile(MAIN), core.hermes, renew=replaced)
    roster.scan()
    return model_state(core) | {"reply": reply}
