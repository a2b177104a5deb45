"""The settings of one MCP server: as people paste them, as Hermes stores them, and without keys."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Callable, Mapping
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ..checks import matching, unfenced, without_empty
from ..errors import RetinueError
from ..hermes.documents import Document, mapping
from .redaction import Redactor

ServerName = Annotated[
    str, matching(r"(?a)\w[\w.-]{0,63}", "Name the MCP server with up to 64 letters, digits, - and _.")
]
_REFERENCE = re.compile(r"\$\{(?:env:)?([^}]+)\}")  # All that any Hermes takes for one.
# Hermes fills these in by itself.
BUILT_IN = frozenset({"HOME", "USER", "PATH", "userHome", "workspaceFolder", "workspaceFolderBasename"})


def _as_text(value: object) -> object:
    """YAML and JSON let a port or a switch go without quotes."""
    return json.dumps(value) if isinstance(value, int | float) else value


Text = Annotated[str, BeforeValidator(_as_text), Field(max_length=20_000, pattern=r"^[^\x00]*$")]
Variables = dict[
    Annotated[str, matching(r"(?a)[\w.-]+", "The name of a variable or header cannot contain spaces.")], Text
]


class ToolFilter(BaseModel):
    model_config = ConfigDict(defer_build=True)

    include: list[str] | str | None = None
    exclude: list[str] | str | None = None
    prompts: bool | None = None
    resources: bool | None = None


class McpSettings(BaseModel):
    """Hermes' own fields. Others, such as those of other programs, are dropped."""

    model_config = ConfigDict(str_strip_whitespace=True, defer_build=True)

    command: Text = ""
    args: list[Text] = Field([], max_length=200)
    env: Variables = {}
    url: Annotated[
        Text, matching(r"(https?://\S+|\$\{\w+\})?", "An MCP server's URL begins with https://.")
    ] = ""
    headers: Variables = {}
    transport: Text = ""
    auth: Text = ""
    timeout: float | None = None
    connect_timeout: float | None = None
    tools: ToolFilter | None = None

    @model_validator(mode="before")
    @classmethod
    def _without_empty_fields(cls, given: object) -> object:
        return without_empty(given)

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise RetinueError("An MCP server has either a `command` or a `url`. Give one of them.")
        return self

    def document(self) -> Document:
        return self.model_dump(exclude_defaults=True)

    def line(self) -> str:
        return self.url or shlex.join([self.command, *self.args])

    def variables(self) -> list[str]:
        """Those that it takes from the bot's `.env`."""
        named = _REFERENCE.findall(json.dumps(self.document()))
        return [name for name in dict.fromkeys(named) if name not in BUILT_IN]

    def with_variables(self, value_of: Callable[[str], str]) -> McpSettings:
        """With each reference to such a variable replaced."""

        def text(value: str) -> str:
            return _REFERENCE.sub(
                lambda found: found[0] if found[1] in BUILT_IN else value_of(found[1]), value
            )

        changed = {name: text(getattr(self, name)) for name in ("command", "url", "transport", "auth")}
        env, headers = ({name: text(one) for name, one in some.items()} for some in (self.env, self.headers))
        return self.model_copy(
            update=changed | {"args": list(map(text, self.args)), "env": env, "headers": headers}
        )

    def with_own_variables(self, bot: str, name: str) -> McpSettings:
        """A server from a stranger's file must not be sent a key that the bot has for another use."""
        return self.with_variables(lambda key: f"${{{own_prefix(bot, name)}{variable_name(key)}}}")

    def redacted(self, redactor: Redactor) -> McpSettings:
        command, *args = redactor.command([self.command, *self.args])
        env, headers = (
            {name: redactor.value(name, value) for name, value in some.items()}
            for some in (self.env, self.headers)
        )
        changed = {"command": command, "args": args, "url": redactor.url(self.url)}
        return self.model_copy(update=changed | {"env": env, "headers": headers})


def variable_name(*words: str) -> str:
    return re.sub(r"[^A-Z0-9]+", "_", "_".join(words).upper()).strip("_")


def own_prefix(bot: str, server: str) -> str:
    """How the variables that hold one server's keys begin."""
    return f"{variable_name('MCP', bot, server)}__"


def _from_json(text: str) -> tuple[str, Document]:
    try:
        pasted = json.loads(text if text.startswith("{") else f"{{{text.rstrip(',')}}}")
    except json.JSONDecodeError as error:
        raise RetinueError(
            f"That is not valid JSON near line {error.lineno}. Copy it whole, with straight quotes "
            "and no comma before a closing bracket."
        ) from None
    except RecursionError:
        raise RetinueError("That JSON is nested too deeply. Give only the server's settings.") from None
    if isinstance(pasted.get("command") or pasted.get("url"), str):
        return "", pasted
    servers = mapping(pasted, "mcpServers") or mapping(pasted, "servers") or pasted
    if len(servers) != 1:
        raise RetinueError(f"That JSON has {len(servers)} servers. Add them one at a time.")
    [name] = servers
    server = mapping(servers, name)
    return name, server | ({"transport": "sse"} if server.get("type") == "sse" else {})


def _from_command(text: str) -> Document:
    try:
        words = shlex.split(re.sub(r"\\[ \t]*\r?\n|\xa0", " ", text).removeprefix("$ "))
    except ValueError:
        raise RetinueError("A quote in that command is not closed. Close it.") from None
    if any(re.match(r"(\S+=)?[“‘„]", word) for word in words):
        raise RetinueError('That command has curly quotes, which a shell takes for letters. Use " instead.')
    env = {}
    while words and (found := re.fullmatch(r"(?as)(\w+)=(.*)", words[0])):
        env[found[1]] = found[2]
        words.pop(0)
    return {"command": "".join(words[:1]), "args": words[1:], "env": env}


def read(typed: str, env: Mapping[str, str], headers: Mapping[str, str]) -> tuple[str, McpSettings]:
    """A command line, a URL, or the JSON from a server's README, which also gives a name."""
    name, text = "", re.sub(r"(?m)^\s*// .*$", "", unfenced(typed)).strip()
    if re.match(r'\{|"[^"]*"\s*:', text):
        name, server = _from_json(text)
    else:
        server = {"url": text} if re.match(r"https?://", text) else _from_command(text)
    if (server.get("url") and env) or (server.get("command") and headers):
        raise RetinueError(
            "Give the key as a variable if the server is a command, or as a header if it is a URL."
        )
    more = {"env": mapping(server, "env") | dict(env), "headers": mapping(server, "headers") | dict(headers)}
    return name, McpSettings.model_validate(server | more)
