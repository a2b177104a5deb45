"""Hermes' own checks of an MCP server."""

from __future__ import annotations

import importlib.util
import os
import re
from pathlib import Path

from .channel import Params
from .management import load_profile

_LINES_SHOWN = 3
_NOISE = re.compile("starting MCP server|^Traceback")


def objections(servers: dict[str, Params]) -> list[str]:
    """Why Hermes would refuse to start them."""
    from hermes_cli.mcp_security import validate_mcp_server_entry

    return [issue for name, server in servers.items() for issue in validate_mcp_server_entry(name, server)]


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return (
        "It did not answer in time."
        if isinstance(error, TimeoutError)
        else str(error) or type(error).__name__
    )


def _last_words(log: str) -> str:
    """Without Hermes' own headings and times, the inside of a traceback, and what each retry repeats."""
    lines = [re.sub(r"^\d{4}-\d\d-\d\d [\d:,]+ ", "", line) for line in log.splitlines()]
    said = [line for line in lines if line[:1].strip() and not _NOISE.search(line)]
    return " ".join(dict.fromkeys(said[-_LINES_SHOWN:]))


def probe(name: str, server: Params, folder: str) -> Params:
    """Connect as `hermes mcp test` does, and return the tools or the error."""
    load_profile()
    if not importlib.util.find_spec("mcp"):
        return {"error": "This Hermes has no MCP client. Install its extra `mcp`."}
    from hermes_cli.mcp_config import _probe_single_server

    log = Path(os.environ["HERMES_HOME"], "logs", "mcp-stderr.log")
    start = log.stat().st_size if log.exists() else 0
    Path(folder).mkdir(exist_ok=True)
    os.chdir(folder)
    try:
        tools = _probe_single_server(name, server)
    except Exception as error:  # noqa: BLE001 - the outcome of the test, whatever the server did
        printed = _last_words(log.read_bytes()[start:].decode(errors="replace")) if log.exists() else ""
        return {
            "error": _cause(error).partition("\n")[0].rstrip(".") + (printed and f". It printed: {printed}")
        }
    return {"tools": [{"name": tool, "description": description} for tool, description in tools]}
