"""Batched web search and page reading for Hermes Agent."""

from __future__ import annotations

from typing import Any

from . import cli, schemas, sessions, tools


def register(ctx: Any) -> None:
    ctx.register_tool("telem_search", "telem", schemas.SEARCH, tools.telem_search, emoji="🔍")
    ctx.register_tool("telem_fetch", "telem", schemas.FETCH, tools.telem_fetch, emoji="📄")
    ctx.register_hook("pre_api_request", sessions.on_request)
    ctx.register_hook("post_api_request", sessions.on_response)
    ctx.register_hook("subagent_start", sessions.on_delegation)
    ctx.register_hook("on_session_finalize", sessions.on_finalize)
    ctx.register_cli_command("telem", "Search the web and read pages", cli.add_arguments, cli.run)
