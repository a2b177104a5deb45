"""The parts of Telem's responses that the plugin reads. A contract test compares them with telem-sdk's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Self

from pydantic import BaseModel, Field, JsonValue, ValidationError, model_validator


class Lenient(BaseModel):
    """A model in which a field that is null, or of the wrong type, takes its default."""

    @model_validator(mode="wrap")
    @classmethod
    def _drop_wrong_fields(cls, data: object, validate: Callable[[object], Self]) -> Self:
        fields = {k: v for k, v in data.items() if v is not None} if isinstance(data, dict) else {}
        try:
            return validate(fields)
        except ValidationError as error:
            wrong = {problem["loc"][0] for problem in error.errors()}
            return validate({name: value for name, value in fields.items() if name not in wrong})


class SearchResult(Lenient):
    url: str = ""
    title: str = ""
    summary: str = ""
    excerpt: tuple[str, ...] = ()
    full_content: dict[str, JsonValue] = Field(default_factory=dict)
    publish_date: str = ""
    source: dict[str, JsonValue] = Field(default_factory=dict)


class ProviderRun(Lenient):
    """What a provider returned beside its results."""

    answer: str = ""
    related: dict[str, JsonValue] = Field(default_factory=dict)
    entities: JsonValue = None
    verticals: JsonValue = None
    warnings: tuple[dict[str, JsonValue], ...] = ()


class FetchResult(Lenient):
    url: str = ""
    canonical_url: str = ""
    title: str = ""
    status: str = ""
    http_status: int = 200
    content: str = ""
    content_truncated: bool = False
    error: JsonValue = None
