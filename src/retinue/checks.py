"""Values as people type them. Errors name the remedy in place of a pattern."""

from __future__ import annotations

import re
import unicodedata
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from .errors import RetinueError
from .text import one_line


def comparable(name: str) -> str:
    """The same however a name's letters, case and spaces were typed."""
    return one_line(unicodedata.normalize("NFKC", name).casefold())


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


_PROBLEMS = {
    "extra_forbidden": "there is no such field",
    "missing": "it is missing",
    "string_too_short": "it is empty",
    "float_parsing": "it must be a number, such as 2.50",
    "int_parsing": "it must be a whole number",
    "bool_parsing": "it must be true or false",
    "string_type": "it must be text",
    "list_type": "it must be a list",
    "dict_type": "it must have names with values",
    "model_type": "it must have names with values",
}


def in_our_words(kind: str, message: str) -> str:
    """What is wrong with a field. Pydantic says "Input should be greater than or equal to 1"."""
    message = re.sub(r"^(Input|String|List|Dictionary) should", "it must", message)
    message = message.replace("greater than or equal to", "at least").replace(" after validation", "")
    return _PROBLEMS.get(kind) or message.replace("less than or equal to", "at most")


def without_empty(fields: object) -> object:
    """In a file that is written by hand, a field with nothing after its name is one that was left out."""
    if not isinstance(fields, dict):
        return fields
    return {name: value for name, value in fields.items() if value not in ("", None)}


def unfenced(text: str) -> str:
    """Text from a chat or a README, without Markdown's fence. Its lines keep their numbers."""
    found = re.fullmatch(r"(\s*)```\w*(\r?\n.*)```\s*", text, re.DOTALL)
    return found[1] + found[2] if found else text
