"""Connecting the main profile to a model. Nothing is saved until the model has answered."""

from __future__ import annotations

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from .. import scratch
from ..checks import Count, ModelUrl, Word
from ..errors import HermesError, RetinueError
from ..hermes import admin
from ..hermes.documents import Document, edit_yaml, mapping, write_env
from ..hermes.home import Home
from ..hermes.model_calls import ModelFailure
from ..hermes.profiles import CONFIG, ENV, MAIN, Profile
from ..turns.failures import SMALL_WINDOW, SMALLEST_CONTEXT, describe
from .copying import copy_catalogues
from .endpoints import find_models, loaded_window
from .keys import ApiKey, provider_keys
from .models import choice, inherit, is_pinned, renew_keys
from .roster import Roster

# How to sign in to the providers that take neither a key nor a login of Hermes' own.
_OTHER_LOGINS = {
    "bedrock": "aws configure",
    "vertex": "gcloud auth application-default login",
    "copilot-acp": "copilot login",
}


class ModelForm(BaseModel):
    """What is left out stays as it is, unless the provider or the URL changes."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    provider: Word = ""
    model: str = Field("", max_length=200)
    key: ApiKey = ""
    base_url: ModelUrl = ""
    context_length: Count | None = Field(None, description="In tokens, where Hermes detects it wrongly")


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
    base_url: str
    providers: list[ProviderChoice]


@dataclass(frozen=True)
class ConnectedModel(ModelState):
    reply: str


def model_state(home: Home) -> ModelState:
    providers = [
        ProviderChoice(
            known.id,
            known.name,
            known.model,
            None if known.keys else _OTHER_LOGINS.get(known.id, f"hermes auth add {known.id}"),
        )
        for known in home.hermes.providers
    ]
    provider, model, url = choice(home.main)
    return ModelState(bool(model), provider, model, home.main.secrets.hide(url), providers)


async def try_model(profile: Profile, next_step: str | None = None) -> str:
    """Ask the profile's model as a turn would, and return its answer or raise an error that says why not."""
    try:
        result = await admin.call(profile.home, "management.try_model", timeout=120)
    except HermesError as error:
        result = {"failure": {"message": str(error)}}
    if result["failure"]:
        raise RetinueError(describe(ModelFailure(**result["failure"]).without(profile.secrets), next_step))
    provider, model, url = choice(profile)
    key = str(mapping(profile.config, "model").get("api_key") or "")
    if (
        provider == "custom"
        and (window := await loaded_window(url, key, model))
        and window < SMALLEST_CONTEXT
    ):
        raise RetinueError(f"{SMALL_WINDOW.problem} (The server has loaded it with {window:,}.)")
    return profile.secrets.hide(result["reply"])


async def _custom(main: Profile, form: ModelForm) -> Document:
    was_provider, was_model, was_url = choice(main)
    url = form.base_url or (was_url if was_provider == "custom" else "")
    if not url:
        raise RetinueError("Give the server's URL, such as http://localhost:11434/v1.")
    # A key goes only to the address that it was given for.
    is_same = was_provider == "custom" and was_url in (url, f"{url}/v1")
    kept = mapping(main.config, "model") if is_same else {}
    key, model = (
        form.key or kept.get("api_key"),
        form.model or (was_model if is_same and not form.base_url else ""),
    )
    listing = await find_models(url, str(key or ""), must_list=not model)
    model = model or (was_model if is_same and was_model in listing.models else listing.models[0])
    return (
        kept
        | {"provider": "custom", "base_url": listing.url, "default": model}
        | ({"api_key": key} if key else {})
    )


def _hosted(home: Home, provider: str, form: ModelForm) -> tuple[Document, dict[str, str | None]]:
    was_provider, was_model, was_url = choice(main := home.main)
    is_same = provider == was_provider and form.base_url in ("", was_url)
    known = next((entry for entry in home.hermes.providers if entry.id == provider), None)
    if not known and not (is_same and not form.key):
        raise RetinueError(f"Hermes has no provider {provider!r}. `retinue model --list` shows them.")
    if not (name := form.model or (was_model if is_same else "") or (known and known.model)):
        raise RetinueError(f"Name the model to use with {known.name if known else provider}.")
    model = (mapping(main.config, "model") if is_same else {}) | {"provider": provider, "default": name}
    keys = provider_keys(known, form.key, form.base_url) if known else {}
    return model | ({"base_url": form.base_url} if form.base_url else {}), keys


async def _settings(home: Home, form: ModelForm) -> tuple[Document, dict[str, str | None]]:
    """The `model` section and the keys that make this connection."""
    form.base_url, main = form.base_url.rstrip("/").removesuffix("/chat/completions"), home.main
    provider = form.provider or ("" if form.base_url else main.provider) or "custom"
    model, keys = (await _custom(main, form), {}) if provider == "custom" else _hosted(home, provider, form)
    if main.model and main.model != model["default"]:
        model.pop("context_length", None)  # It was the last model's.
    elif not main.model and (preset := mapping(main.config, "model").get("context_length")):
        model["context_length"] = preset
    return model | ({"context_length": form.context_length} if form.context_length else {}), keys


def _write(home: Path, model: Document, keys: dict[str, str | None]) -> None:
    with edit_yaml(home / CONFIG) as config:
        config["model"] = model
    write_env(home / ENV, keys)


async def connect(home: Home, roster: Roster, form: ModelForm) -> ConnectedModel:
    model, keys = await _settings(home, form)
    (before := home.main).read_all()
    replaced = [before.env[name] for name in keys if name in before.env]
    # A profile folder that Hermes does not list, and that still finds the main profile's logins.
    (profiles := home.root / "profiles").mkdir(exist_ok=True)
    with scratch.folder(profiles) as folder:
        trial = Path(folder)
        for name in (CONFIG, ENV):
            if (before.home / name).exists():
                shutil.copy(before.home / name, trial)
        copy_catalogues(before.home, trial)
        _write(trial, model, keys)
        reply = await try_model(Profile(home.root, trial.name), next_step="")
    _write(before.home, model, keys)
    for name in roster.bots.keys() - {MAIN}:
        with suppress(RetinueError):  # The roster shows a profile that cannot be read.
            if is_pinned(profile := home.profile(name)):
                renew_keys(profile, before, home.main, home.hermes)
            else:
                inherit(profile, home.main, home.hermes, renew=replaced)
    roster.scan()
    return ConnectedModel(**vars(model_state(home)), reply=reply)
