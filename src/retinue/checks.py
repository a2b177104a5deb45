"""Checks on typed values, whose errors name the remedy in place of a pattern."""

from __future__ import annotations

import re
from typing import Annotated

from pydantic import AfterValidator

from .errors import RetinueError


def matching(pattern: str, remedy: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise RetinueError(remedy)
        return text

    return AfterValidator(check)


ModelUrl = Annotated[
    str, matching(r"(https?://\S+)?", "That is no URL. Give one like http://localhost:11434/v1.")
]
