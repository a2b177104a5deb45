"""Parses tool arguments in the forms that models really send."""

from __future__ import annotations

import json
import re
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
from .text import SURROGATE, clip, printable

_MOST_GOAL_CHARS = 2_000
_ADDRESS = re.compile(r"\w+://|www\.|[\w-]+(?:\.[\w-]+)+/")
_REASONS = {
    "missing": "give at least 1",
    "too_short": "give at least 1",
    "too_long": "give at most {max_length} in one call",
}
_ITEM_KEYS = ("query", "q", "url", "href", "link", "text")


def _strings(value: Any) -> list[str]:
    """Return the distinct strings in a string, a list, a list written as JSON, or objects like {"url": …}."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")) and '"' in value:
        # A query may itself be JSON, such as an error message that has a "url" among its keys.
        with suppress(ValueError, RecursionError):
            if isinstance(parsed := json.loads(value), list) or len(parsed) == 1:
                return _strings(parsed)
    if isinstance(value, list):
        return list(dict.fromkeys(text for item in value for text in _strings(item)))
    if isinstance(value, dict):
        if not (key := next((key for key in _ITEM_KEYS if key in value), None)):
            raise ValueError("each item must be a string")
        return _strings(value[key])
    return [text] if value is not None and (text := _clean(str(value))) else []


def _clean(text: str) -> str:
    # Dropping half of a character would turn an address into another one. Its mark gets the address refused.
    return printable(SURROGATE.sub("\ufffd", text)).strip()


def _urls(value: Any) -> list[str]:
    """Return the addresses. Several in one string are split, and a space inside one address stays."""
    urls: list[str] = []
    for text in _strings(value):
        words = [word.rstrip(",") for word in text.split()]
        urls += words if words[1:] and all(map(_ADDRESS.match, words[1:])) else [text]
    return list(dict.fromkeys(urls))


def _domains(value: Any) -> list[str]:
    domains = []
    for name in filter(None, (part.strip() for text in _strings(value) for part in text.split(","))):
        host = urlsplit("//" + name.removeprefix("site:").rpartition("://")[2]).hostname or ""
        domain = host.lstrip("*.").rstrip(".").removeprefix("www.").encode("idna").decode()
        if not domain.replace("-", "").replace(".", "").isalnum():
            raise ValueError("each must be a site's name, such as python.org")
        domains.append(domain)
    return domains


def _parse_time(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("write the date as YYYY-MM-DD") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _date(text: str) -> str:
    return _parse_time(text).isoformat().removesuffix("T00:00:00+00:00")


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
            reason = _REASONS.get(problem["type"], "").format(**problem.get("ctx", {})) or problem["msg"]
            reason = reason.removeprefix("Value error, ")
            name = f" `{problem['loc'][0]}`" if problem["loc"] else ""
            raise Failure(clip(f"Correct the argument{name}: {reason}.", 300)) from None


class SearchRequest(_Arguments):
    """The arguments of `telem_search`."""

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
        if after and before and _parse_time(after) > _parse_time(before):
            raise ValueError("published_after is later than published_before; swap them")
        return self


class FetchRequest(_Arguments):
    """The arguments of `telem_fetch`."""

    urls: Annotated[tuple[str, ...], BeforeValidator(_urls)] = Field(
        validation_alias=AliasChoices("urls", "url"), min_length=1, max_length=MOST_URLS
    )
    max_chars: int = Field(PAGE_CHARS, ge=200)
    whole_page: bool = False
