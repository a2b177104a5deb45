"""The user's own choices: the plugin's section of Hermes' settings, and the Telem credentials.

Nothing here can be set by a project folder.
"""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from .errors import Failure
from .hermes import profile

SECTION = "plugins.entries.telem.settings"
HOSTED_URL = "https://router.telem.ai"

# Telem gives its providers up to a minute.
_TELEM_SECONDS = 70
_LOCAL_SECONDS = 25


def split_names(value: Any) -> Any:
    """Turn "a, b" into a list. Anything but text is passed through."""
    return [name for part in value.split(",") if (name := part.strip())] if isinstance(value, str) else value


class Settings(BaseModel):
    # A misspelt `mode` must not quietly send queries elsewhere.
    model_config = ConfigDict(extra="forbid", frozen=True)

    mode: Literal["auto", "telem", "local"] = "auto"
    fallback_to_local: bool = False
    share_conversation: bool = False
    local_providers: Annotated[list[str] | None, BeforeValidator(split_names)] = None
    timeout_seconds: float | None = Field(None, gt=0, le=600)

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
    written = profile.config(*SECTION.split("."))
    try:
        return Settings.model_validate({name: value for name, value in written.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        raise Failure(
            f"The setting {SECTION}.{problem['loc'][0]} is invalid: {problem['msg']}. "
            f"Fix it with `hermes config edit`. The settings are {', '.join(Settings.model_fields)}."
        ) from None


def read_object(path: Path) -> dict[str, Any]:
    """A JSON object, or an empty one if there is no such file. Raises `Failure` for a broken file."""
    try:
        content = json.loads(path.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, RecursionError) as error:
        raise Failure(f"{path} is not readable as UTF-8 JSON ({error}). Repair or delete it.") from None
    if not isinstance(content, dict):
        raise Failure(f"{path} must hold a JSON object. Repair or delete it.")
    return content


def load_credentials(settings: Settings) -> Credentials | None:
    """What to call Telem with, or None when the work is to be done locally.

    The order is the SDK's. Its client is not asked, since it would take a key from `os.environ`
    and so lend one profile's key to another.
    """
    if settings.mode == "local":
        return None
    key, base_url = profile.variable("TELEM_API_KEY"), profile.variable("TELEM_BASE_URL")
    folder = profile.variable("TELEM_CONFIG_DIR") or Path.home() / ".telem"
    try:
        stored = read_object(Path(folder) / "credentials.json")
    except Failure:
        # The file may hold a key, and someone with a key expects no other service to see a query.
        if not key:
            raise
        stored = {}
    names = {name: value.strip() for name, value in stored.items() if isinstance(value, str)}
    key = key or names.get("apiKey", "")
    base_url = (base_url or names.get("baseUrl") or HOSTED_URL).rstrip("/")

    if not key and settings.mode == "auto":
        return None
    if not key and base_url == HOSTED_URL:
        raise Failure(
            f"Telem needs a key. Set TELEM_API_KEY, or run `hermes config set {SECTION}.mode auto`."
        )
    if not (key.isascii() and key.isprintable()):
        raise Failure("The Telem key holds a character that no key has. Copy it again from the console.")
    if not base_url.lower().startswith(("https://", "http://")):
        raise Failure("Telem's address must start with https:// or http://. Correct TELEM_BASE_URL.")
    return Credentials(key, base_url)
