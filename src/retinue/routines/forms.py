"""What a person can say about a routine."""

from __future__ import annotations

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from ..checks import Lines

Name = Annotated[
    str, Field(min_length=1, max_length=100), AfterValidator(lambda name: " ".join(name.split()))
]
Task = Annotated[Lines, Field(min_length=1, max_length=100_000)]
Phrase = Annotated[str, Field(min_length=1, max_length=200)]


class Edit(BaseModel):
    """What is left out stays as it is. `timezone` is the person's, such as Europe/Berlin."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    name: Name | None = None
    prompt: Task | None = None
    schedule: Phrase | None = None
    timezone: Phrase | None = None
    paused: bool | None = None
    remember: bool | None = None  # Each run is shown the previous result.


class NewRoutine(Edit):
    name: Name
    prompt: Task
    schedule: Phrase
