"""The parts of Telem's responses that the plugin reads. A contract test compares them with telem-sdk's."""

from __future__ import annotations

from pydantic import (
    BaseModel,
    JsonValue,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
)


class Lenient(BaseModel):
    """A model in which a field that is null, or of the wrong type, takes its default."""

    @field_validator("*", mode="wrap")
    @classmethod
    def _or_default(
        cls, value: object, validate: ValidatorFunctionWrapHandler, info: ValidationInfo
    ) -> object:
        try:
            return validate(value)
        except ValidationError:
            return cls.model_fields[info.field_name or ""].default


class SearchResult(Lenient):
    url: str = ""
    title: str = ""
    summary: str = ""
    excerpt: tuple[str, ...] = ()
    full_content: dict[str, JsonValue] = {}
    publish_date: str = ""
    source: dict[str, JsonValue] = {}


class ProviderRun(Lenient):
    """What a provider returned beside its results."""

    answer: str = ""
    related: dict[str, JsonValue] = {}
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
