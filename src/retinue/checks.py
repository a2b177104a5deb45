"""Values as people type them. Errors name the remedy in place of a pattern."""

from __future__ import annotations

import re
import unicodedata
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from .errors import RetinueError


def comparable(name: str) -> str:
    """The same however a name's letters, case and spaces were typed."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def matching(pattern: str, remedy: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise RetinueError(remedy)
        return text

    return AfterValidator(check)


def _whole_number(typed: object) -> object:
    """Left to pydantic, 1.000 would be one."""
    if not isinstance(typed, str):
        return typed
    text = comparable(typed)
    if re.fullmatch(r"[0-9]{1,18}|[0-9]{1,3}([ ,._'’][0-9]{3}){1,5}", text):
        return int(re.sub(r"\D", "", text))
    if short := re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]{1,2})?) ?([km])", text):
        return round(float(short[1]) * {"k": 1000, "m": 1_000_000}[short[2]])
    raise RetinueError(f"{typed[:40]!r} is not a whole number. Give one like 250000, 250,000 or 250k.")


def _amount(typed: object) -> object:
    if not isinstance(typed, str):
        return typed
    text = comparable(typed).strip("$ ")
    if re.fullmatch(r"[1-9][0-9]{0,2}[.,][0-9]{3}", text):
        raise RetinueError(f"{typed!r} could mean two amounts. Write it like 1500 or 1.5.")
    return text.replace(",", ".")


Count = Annotated[int, BeforeValidator(_whole_number), Field(ge=1, le=10**15)]
Amount = Annotated[float, BeforeValidator(_amount), Field(allow_inf_nan=False)]
Word = Annotated[str, AfterValidator(comparable)]
Lines = Annotated[str, AfterValidator(lambda text: re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")))]
ModelUrl = Annotated[
    str, matching(r"((?i:https?)://\S+)?", "That is not a URL. Give one like http://localhost:11434/v1.")
]
