"""Reading tool arguments as models really send them."""

from __future__ import annotations

import json
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from .errors import Failure
from .schemas import MOST_DOMAINS, MOST_QUERIES, MOST_RESULTS, MOST_URLS, PAGE_CHARS
from .settings import split_names
from .text import clip, printable

_MOST_GOAL_CHARS = 2_000
_ITEM_KEYS = ("query", "q", "url", "href", "link", "text")


def _strings(value: Any) -> list[str]:
    """The distinct strings in one string, a list, a list written as JSON, or objects like {"url": …}."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")) and '"' in value:
        # A query may itself be JSON, such as an error message.
        with suppress(ValueError, RecursionError):
            return _strings(json.loads(value))
    if isinstance(value, list):
        return list(dict.fromkeys(text for item in value for text in _strings(item)))
    if isinstance(value, dict):
        if not (key := next((key for key in _ITEM_KEYS if key in value), None)):
            raise ValueError("each item must be a string")
        return _strings(value[key])
    return [text] if value is not None and (text := printable(str(value)).strip()) else []


def _urls(value: Any) -> list[str]:
    """Several addresses in one string are split; a space inside one address stays."""
    urls: list[str] = []
    for text in _strings(value):
        words = text.split()
        urls += [word.rstrip(",") for word in words] if all("://" in w for w in words) else [text]
    return list(dict.fromkeys(urls))


def _domains(value: Any) -> list[str]:
    domains = []
    for name in (name for text in _strings(value) for name in split_names(text)):
        host = urlsplit("//" + name.removeprefix("site:").rpartition("://")[2]).hostname or ""
        domain = host.lstrip("*.").rstrip(".").removeprefix("www.").encode("idna").decode()
        if not domain.replace("-", "").replace(".", "").isalnum():
            raise ValueError("each must be a site's name, such as python.org")
        domains.append(domain)
    return domains


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("write the date as YYYY-MM-DD") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _date(text: str) -> str:
    return _moment(text).isoformat().removesuffix("T00:00:00+00:00")


Date = Annotated[str, AfterValidator(_date)]
Domains = Annotated[tuple[str, ...], BeforeValidator(_domains), Field(max_length=MOST_DOMAINS)]


class _Arguments(BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True)

    goal: str = Field("", max_length=_MOST_GOAL_CHARS)
    offset: int = Field(0, ge=0)

    @classmethod
    def parse(cls, arguments: dict[str, Any]) -> Self:
        try:
            # Models fill in the parameters that they have no use for.
            return cls.model_validate({k: v for k, v in arguments.items() if v not in (None, "", [], 0)})
        except ValidationError as error:
            problem = error.errors()[0]
            reason = problem["msg"].removeprefix("Value error, ").replace("Value should", "It should")
            name = f" `{problem['loc'][0]}`" if problem["loc"] else ""
            raise Failure(clip(f"Correct the argument{name}: {reason}.", 300)) from None


class Search(_Arguments):
    queries: Annotated[tuple[str, ...], BeforeValidator(_strings)] = Field(
        validation_alias=AliasChoices("queries", "query", "q"), min_length=1, max_length=MOST_QUERIES
    )
    published_after: Date = ""
    published_before: Date = ""
    include_domains: Domains = ()
    exclude_domains: Domains = ()
    num_results: Annotated[int, AfterValidator(lambda count: min(count, MOST_RESULTS))] | None = Field(
        None, ge=1, validation_alias=AliasChoices("num_results", "limit", "max_results")
    )

    @model_validator(mode="after")
    def _check_dates(self) -> Self:
        after, before = self.published_after, self.published_before
        if after and before and _moment(after) > _moment(before):
            raise ValueError("published_after is later than published_before; swap them")
        return self


class Fetch(_Arguments):
    urls: Annotated[tuple[str, ...], BeforeValidator(_urls)] = Field(
        validation_alias=AliasChoices("urls", "url"), min_length=1, max_length=MOST_URLS
    )
    max_chars: int = Field(PAGE_CHARS, ge=200)
    whole_page: bool = False
