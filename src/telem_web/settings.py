"""The user's own choices: the plugin's section of Hermes' settings, and the Telem credentials.

Nothing here can be set by a project folder.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from . import files
from .errors import Failure
from .hermes import profile

_ENTRY = ("plugins", "entries", "telem")
SECTION = ".".join([*_ENTRY, "settings"])
HOSTED_URL = "https://router.telem.ai"

# Telem gives its providers up to a minute.
_TELEM_SECONDS = 70
_LOCAL_SECONDS = 25


def names(value: Any) -> list[str]:
    """Parse a list of names, or a string of them such as '["a", "b"]', which Hermes 0.19.0 stores."""
    items = [item for item in value if item is not None] if isinstance(value, list) else [value]
    if not all(isinstance(item, str) for item in items):
        raise ValueError("a list of names")
    return list(dict.fromkeys(re.findall(r"[^\s,;，、\[\]\"'“”‘’]+", " ".join(items).lower())))


def _lower(value: Any) -> str:
    return str(value).strip().lower()


class Settings(BaseModel):
    # A misspelt `mode` must not quietly send queries elsewhere.
    model_config = ConfigDict(extra="forbid", frozen=True)

    mode: Annotated[Literal["auto", "telem", "local"], BeforeValidator(_lower)] = "auto"
    fallback_to_local: bool = False
    share_conversation: bool = False
    local_providers: Annotated[list[str] | None, BeforeValidator(names)] = None
    # As text, or `true` would be one second.
    timeout_seconds: Annotated[float | None, BeforeValidator(str)] = Field(None, gt=0, le=600)

    @property
    def telem_seconds(self) -> float:
        return self.timeout_seconds or _TELEM_SECONDS

    @property
    def local_seconds(self) -> float:
        return self.timeout_seconds or _LOCAL_SECONDS


@dataclass(frozen=True)
class Credentials:
    key: str = field(repr=False)
    base_url: str


def load_settings() -> Settings:
    entry = profile.config(*_ENTRY)
    written = entry.get("settings") or {}
    if not isinstance(written, dict) or any(
        _lower(name) in Settings.model_fields or (name != "settings" == _lower(name)) for name in entry
    ):
        raise Failure(
            f"Each setting must be a line like `mode: local`, indented under {SECTION}. "
            "Fix that with `hermes config edit`."
        )
    try:
        return Settings.model_validate({name: value for name, value in written.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        raise Failure(
            f"The setting {SECTION}.{problem['loc'][0]} is invalid: {problem['msg']}. "
            f"Fix it with `hermes config edit`. The settings are {', '.join(Settings.model_fields)}."
        ) from None


def _stored_credentials() -> dict[str, str]:
    path = files.user_folder() / "credentials.json"
    written = files.read_object(path, ("apiKey", "baseUrl"))
    stored = {name: value.strip() for name, value in written.items() if isinstance(value, str)}
    if not stored.get("apiKey") and "tlm_" in str(written):
        raise Failure(f'{path} holds a key in the wrong place. Write it as {{"apiKey": "tlm_…"}}.')
    return stored


def load_credentials(settings: Settings) -> Credentials | None:
    """Return the key and address of Telem, or None when the work is to be done locally.

    The order is the SDK's. Its client is not asked, since it would take a key from `os.environ`
    and so lend one profile's key to another.
    """
    if settings.mode == "local":
        return None
    key, base_url = profile.variable("TELEM_API_KEY"), profile.variable("TELEM_BASE_URL")
    try:
        stored = _stored_credentials()
    except Failure:
        # The file may hold a key, and someone with a key expects no other service to see a query.
        if not key:
            raise
        stored = {}
    key = key or stored.get("apiKey", "")
    base_url = (base_url or stored.get("baseUrl") or HOSTED_URL).rstrip("/")

    if not key and settings.mode == "auto":
        return None
    if not key and base_url == HOSTED_URL:
        raise Failure(
            f"Telem needs a key. Set TELEM_API_KEY, or run `hermes config set {SECTION}.mode auto`."
        )
    if not re.fullmatch("[!-~]*", key):
        raise Failure("The Telem key holds a character that no key has. Copy it again from the console.")
    if not base_url.lower().startswith(("https://", "http://")):
        raise Failure("Telem's address must start with https:// or http://. Correct TELEM_BASE_URL.")
    return Credentials(key, base_url)
