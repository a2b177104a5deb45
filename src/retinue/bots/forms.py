"""What a person can say about a bot."""

from __future__ import annotations

from pydantic import BaseModel, ConfigDict, Field, field_validator

from ..checks import Lines, ModelUrl, Word
from .switches import KINDS, Switches


class Edit(BaseModel):
    """What is left out stays as it is. An empty `model` goes back to the main profile's."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    title: str | None = Field(None, max_length=100)
    description: Lines | None = Field(None, max_length=2000)
    soul: Lines | None = Field(None, max_length=200_000)
    model: str | None = Field(None, max_length=200)
    provider: Word = ""
    base_url: ModelUrl = ""
    skills: dict[str, bool] = {}
    toolsets: dict[str, bool] = {}
    mcp_servers: dict[str, bool] = {}

    @field_validator("title")
    @classmethod
    def _one_line(cls, title: str | None) -> str | None:
        return title and " ".join(title.split())

    @property
    def switches(self) -> Switches:
        return {kind: getattr(self, kind) for kind in KINDS if getattr(self, kind)}


class NewBot(Edit):
    name: str = Field(max_length=100)
    clone_from: str | None = None
    empty: bool = False  # Without Hermes' bundled skills.
    copy_keys: bool = True
