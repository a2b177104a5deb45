"""Connecting the main profile to a model. Nothing is saved until the model has answered."""

from __future__ import annotations

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import httpx
from pydantic import BaseModel, ConfigDict, Field

from .. import scratch
from ..checks import ModelUrl, Word, matching
from ..errors import HermesError, RetinueError
from ..hermes import admin
from ..hermes.documents import edit_yaml, write_env
from ..hermes.home import Home
from ..hermes.profiles import CONFIG, ENV, MAIN, Profile
from ..hermes.secrets import Secrets
from ..turns.failures import explain
from .copying import copy_catalogues
from .models import inherit, is_pinned
from .roster import Roster


class ModelForm(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    provider: Word = "custom"
    model: str = Field("", max_length=200)
    key: Annotated[
        str, matching(r"[!-~]{0,4000}", "That key has spaces or odd characters. Paste it again.")
    ] = ""
    base_url: ModelUrl = ""


@dataclass(frozen=True)
class ProviderChoice:
    id: str
    name: str
    model: str
    login: str | None  # The command that signs in, for a provider that takes no API key.


@dataclass(frozen=True)
class ModelState:
    connected: bool
    provider: str
    model: str
    providers: list[ProviderChoice]


@dataclass(frozen=True)
class ConnectedModel(ModelState):
    reply: str


def model_state(home: Home) -> ModelState:
    providers = [
        ProviderChoice(
            known.id, known.name, known.model, None if known.keys else f"hermes auth add {known.id}"
        )
        for known in home.hermes.providers
    ]
    return ModelState(bool(home.main.model), home.main.provider, home.main.model, providers)


async def try_model(profile: Profile) -> str:
    """Ask the profile's model for one word, and return its answer or raise an error that says why not."""
    try:
        result = await admin.call(profile.home, "management.try_model", timeout=120)
    except HermesError as error:
        result = {"error": str(error)}
    if result["error"]:
        raise RetinueError(explain(MAIN, "", profile.secrets.hide(result["error"])).detail)
    return profile.secrets.hide(result["reply"])


async def _first_model(form: ModelForm) -> str:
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


async def _settings(home: Home, form: ModelForm) -> tuple[dict[str, str], dict[str, str]]:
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
    known = next((entry for entry in home.hermes.providers if entry.id == form.provider), None)
    if not known:
        raise RetinueError(f"Hermes has no provider {form.provider!r}. `retinue model --list` shows them.")
    if not (form.model or known.model):
        raise RetinueError(f"Name the model to use with {known.name}.")
    model = {"provider": form.provider, "default": form.model or known.model}
    keys = dict(zip(known.keys, [form.key], strict=False)) if form.key else {}
    if form.base_url:
        model["base_url"] = form.base_url
        keys |= {known.url: form.base_url} if known.url else {}
    return model, keys


def _write(home: Path, model: dict[str, str], keys: dict[str, str]) -> None:
    with edit_yaml(home / CONFIG) as config:
        config["model"] = model
    write_env(home / ENV, keys)


async def connect(home: Home, roster: Roster, form: ModelForm) -> ConnectedModel:
    model, keys = await _settings(home, form)
    main = home.main
    replaced = [main.env[name] for name in keys if name in main.env]
    # A profile folder that Hermes does not list, and that still finds the main profile's logins.
    (profiles := home.root / "profiles").mkdir(exist_ok=True)
    with scratch.folder(profiles) as folder:
        trial = Path(folder)
        for name in (CONFIG, ENV):
            if (main.home / name).exists():
                shutil.copy(main.home / name, trial)
        copy_catalogues(main.home, trial)
        _write(trial, model, keys)
        reply = await try_model(Profile(home.root, trial.name))
    _write(main.home, model, keys)
    for name in roster.bots.keys() - {MAIN}:
        with suppress(RetinueError):  # The roster shows a profile that cannot be read.
            if not is_pinned(profile := home.profile(name)):
                inherit(profile, home.main, home.hermes, renew=replaced)
    roster.scan()
    return ConnectedModel(**vars(model_state(home)), reply=reply)
