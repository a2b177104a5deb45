"""Adding, testing and removing a bot's MCP servers. A changed profile restarts the bot for its next turn."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from ..errors import Conflict, NotFound, RetinueError
from ..hermes import admin
from ..hermes.documents import Document, dig, edit_yaml, mapping, section, write_env
from ..hermes.profiles import CONFIG, ENV, Profile
from ..hermes.secrets import SECRET_NAME, Secrets
from . import mcp_settings
from .mcp_settings import McpSettings, ServerName, Variables, own_prefix, variable_name
from .redaction import Redactor, is_secret_name

_SECTION = "mcp_servers"


class NewMcpServer(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    name: str = Field("", max_length=100, description="JSON may give it")
    server: str = Field(min_length=1, max_length=100_000, description="A command line, a URL or JSON")
    env: Variables = {}
    headers: Variables = {}
    replace: bool = False
    test: bool = Field(True, description="Save it only if it answers")


@dataclass(frozen=True)
class McpServer:
    """With its keys hidden."""

    name: str
    line: str  # Its command or its URL.
    enabled: bool
    variables: list[str]  # Those that it takes from the bot's `.env`.
    missing: list[str]  # Those of them that have no value.
    problem: str


@dataclass(frozen=True)
class McpTool:
    name: str
    description: str


@dataclass(frozen=True)
class McpTools:
    name: str
    tools: list[McpTool]


def stored(profile: Profile) -> dict[str, McpSettings | None]:
    """None stands for settings that cannot be read."""

    def read(server: object) -> McpSettings | None:
        try:
            return McpSettings.model_validate(server)
        except (ValidationError, RetinueError):
            return None

    return {str(name): read(server) for name, server in mapping(profile.config, _SECTION).items()}


def is_enabled(profile: Profile, name: str) -> bool:
    return dig(profile.config, _SECTION, name, "enabled") is not False


def _missing(profile: Profile, server: McpSettings) -> list[str]:
    return [name for name in server.variables() if name not in profile.env]


def listing(profile: Profile) -> list[McpServer]:
    def shown(name: str, server: McpSettings | None) -> McpServer:
        enabled = is_enabled(profile, name)
        if not server:
            return McpServer(name, "", enabled, [], [], f"Correct its settings in {profile.home / CONFIG}.")
        line = server.redacted(Redactor(profile.secrets)).line()
        missing = _missing(profile, server)
        problem = f"It needs a value for {', '.join(missing)}." if missing else ""
        return McpServer(name, line, enabled, server.variables(), missing, problem)

    return [shown(name, server) for name, server in stored(profile).items()]


def _find(profile: Profile, name: str) -> McpServer:
    if found := next((server for server in listing(profile) if server.name == name), None):
        return found
    raise NotFound(
        f"{profile.name} has no MCP server {name[:80]!r}. `retinue skills {profile.name}` lists them."
    )


async def _probe(profile: Profile, name: str, server: Document) -> McpTools:
    found = await admin.call(
        profile.home, "mcp_servers.probe", name=name, server=server, folder=str(profile.workspace)
    )
    if "error" in found:
        given = (*mapping(server, "env").values(), *mapping(server, "headers").values())
        secrets = Secrets([*profile.secrets.values, *(str(one).removeprefix("Bearer ") for one in given)])
        cause = Redactor(secrets).prose(found["error"])[:600].rstrip(".")
        login = f", or log in with `hermes -p {profile.name} mcp login {name}`" if server.get("auth") else ""
        what = "URL" if "url" in server else "command"
        raise Conflict(f"{name} does not work: {cause}. Check its {what} and its keys{login}.")
    return McpTools(name, [McpTool(**tool) for tool in found["tools"]])


async def test(profile: Profile, name: str) -> McpTools:
    if problem := _find(profile, name).problem:
        raise Conflict(f"{name} cannot start. {problem}")
    return await _probe(profile, name, mapping(profile.config, _SECTION, name))


async def screen(profile: Profile, servers: Mapping[str, McpSettings]) -> None:
    """Refuse what Hermes takes for an attack."""
    documents = {name: server.document() for name, server in servers.items()}
    if servers and (issues := await admin.call(profile.home, "mcp_servers.objections", servers=documents)):
        raise RetinueError(f"Hermes refuses this: {issues[0]}. Use another command.")


def _own_variables(profile: Profile, name: str) -> dict[str, str | None]:
    """For erasing those that hold this server's keys and that no other uses."""
    servers = {other: set(server.variables()) for other, server in stored(profile).items() if server}
    own = servers.pop(name, set()).difference(*servers.values())
    return dict.fromkeys(variable for variable in own if variable.startswith("MCP_"))


def save(profile: Profile, name: str, server: McpSettings, *, enabled: bool = True) -> None:
    """Its keys go into the bot's `.env`, under names by which they are hidden in chats."""
    keys = _own_variables(profile, name)
    for kept in server.variables():
        keys.pop(kept, None)

    def reference(key: str, value: str) -> str:
        if "${" in value or not value or not is_secret_name(key):
            return value
        variable = own_prefix(profile.name, name) + variable_name(
            key, "" if SECRET_NAME.search(key) else "KEY"
        )
        keys[variable] = value
        return f"${{{variable}}}"

    env, headers = ({key: reference(key, one[key]) for key in one} for one in (server.env, server.headers))
    document = server.model_copy(update={"env": env, "headers": headers}).document()
    with edit_yaml(profile.home / CONFIG) as config:
        section(config, _SECTION)[name] = document | {"enabled": enabled}
        write_env(profile.home / ENV, keys)


async def add(profile: Profile, form: NewMcpServer) -> McpTools:
    pasted, server = mcp_settings.read(form.server, form.env, form.headers)
    name = TypeAdapter(ServerName).validate_python(form.name or pasted)

    def check_name() -> None:
        if name in stored(profile.fresh()) and not form.replace:
            raise Conflict(f"{profile.name} has an MCP server named {name} already. Remove or replace that.")

    check_name()
    if not form.test:
        await screen(profile, {name: server})
    elif missing := _missing(profile, server):
        raise RetinueError(f"{profile.name} has no value for {missing[0]}. Write the value in its place.")
    tools = await _probe(profile, name, server.document()) if form.test else McpTools(name, [])
    check_name()
    save(profile.fresh(), name, server)
    return tools


def set_keys(profile: Profile, name: str, values: Mapping[str, str]) -> McpServer:
    """A server that was waiting for these is switched on."""
    before = _find(profile, name)
    if unknown := values.keys() - set(before.variables):
        raise RetinueError(
            f"{name} does not use {min(unknown)}. It uses: {', '.join(before.variables) or 'none'}."
        )
    write_env(profile.home / ENV, {key: value for key, value in values.items() if value})
    if before.missing and not _find(profile.fresh(), name).missing:
        with edit_yaml(profile.home / CONFIG) as config:
            section(config, _SECTION, name)["enabled"] = True
    return _find(profile.fresh(), name)


def remove(profile: Profile, name: str) -> None:
    """Its own keys go with it."""
    _find(profile, name)
    keys = _own_variables(profile, name)
    with edit_yaml(profile.home / CONFIG) as config:
        config[_SECTION] = {other: server for other, server in config[_SECTION].items() if str(other) != name}
    write_env(profile.home / ENV, keys)
