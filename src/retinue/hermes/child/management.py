"""What Retinue asks of Hermes outside a chat. Each function imports only what it needs, to start fast."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

# These sit among the API keys, but are logins or belong to one account's subscription.
_LOGINS = {"ANTHROPIC_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "COPILOT_GITHUB_TOKEN", "TOOL_GATEWAY_USER_TOKEN"}
_UNUSED_TOOL = {
    "type": "function",
    "function": {
        "name": "define",
        "description": "Look a word up in the dictionary. This task does not need it.",
        "parameters": {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]},
    },
}


def load_profile() -> None:
    from hermes_cli.env_loader import load_hermes_dotenv

    load_hermes_dotenv(hermes_home=os.environ["HERMES_HOME"])


def _providers() -> list[dict[str, Any]]:
    from hermes_cli.auth import PROVIDER_REGISTRY
    from hermes_cli.models import get_default_model_for_provider

    rows = [("openrouter", "OpenRouter", ["OPENROUTER_API_KEY"], "OPENROUTER_BASE_URL")]
    for id, provider in PROVIDER_REGISTRY.items():
        if id == provider.id:
            rows.append((id, provider.name, list(provider.api_key_env_vars), provider.base_url_env_var))
    return [
        {"id": id, "name": name, "keys": keys, "url": url, "model": get_default_model_for_provider(id) or ""}
        for id, name, keys, url in rows
    ]


def _soul_screen() -> list[str]:
    """The patterns for which Hermes drops a SOUL.md. Later releases load the person's own regardless."""
    from tools import threat_patterns

    builder = Path(threat_patterns.__file__).parents[1] / "agent" / "prompt_builder.py"
    if "user_authored" in builder.read_text(encoding="utf-8"):
        return []
    invisible = f"[{''.join(sorted(threat_patterns.INVISIBLE_CHARS))}]"
    return [invisible, *(pattern.pattern for pattern, _ in threat_patterns._COMPILED["context"])]


def about() -> dict[str, Any]:
    from hermes_cli import __version__, profiles
    from hermes_cli.config import DEFAULT_CONFIG, OPTIONAL_ENV_VARS
    from hermes_cli.default_soul import DEFAULT_SOUL_MD
    from hermes_cli.platforms import PLATFORMS
    from hermes_cli.tools_config import CONFIGURABLE_TOOLSETS

    try:
        from hermes_state_common import SCHEMA_VERSION
    except ImportError:
        from hermes_state import SCHEMA_VERSION

    def names(*categories: str) -> set[str]:
        return {name for name, entry in OPTIONAL_ENV_VARS.items() if entry.get("category") in categories}

    providers = _providers()
    keys = names("provider", "tool", "skill") | {key for provider in providers for key in provider["keys"]}
    return {
        "version": __version__,
        "schema_version": SCHEMA_VERSION,
        "config_version": DEFAULT_CONFIG["_config_version"],
        "default_soul": DEFAULT_SOUL_MD,
        "soul_screen": _soul_screen(),
        "providers": providers,
        "platforms": sorted(set(PLATFORMS) - {"cli", "cron"}),
        "toolsets": [name for name, *_ in CONFIGURABLE_TOOLSETS],
        "api_keys": sorted(keys - _LOGINS),
        "reserved_names": sorted(getattr(profiles, "_RESERVED_NAMES", ())),
        "never_copied": sorted((names("messaging") - keys) | _LOGINS | {"SUDO_PASSWORD"}),
    }


def create_profile(name: str, skills: bool) -> None:
    from hermes_cli import profiles

    profiles.create_profile(name, no_alias=True, no_skills=not skills)


def seed_skills() -> None:
    from tools.skills_sync import sync_skills

    sync_skills(quiet=True)


def delete_profile(name: str) -> None:
    from hermes_cli import profiles

    try:
        profiles.delete_profile(name, yes=True)
    except getattr(profiles, "ProfileIdentitySettlementPending", ()):
        # Hermes could not open the sessions of a profile that it had marked deleted. Now they are gone.
        if not profiles._purge_identity(name):
            raise


def delete_sessions(ids: list[str]) -> None:
    from hermes_state import SessionDB

    db = SessionDB()
    for id in ids:
        db.delete_session(id, sessions_dir=Path(os.environ["HERMES_HOME"]) / "sessions")
    db.close()


def skills() -> list[dict[str, str]]:
    load_profile()
    from tools.skills_tool import _find_all_skills

    found = _find_all_skills(skip_disabled=True)
    return [{"name": skill["name"], "description": skill["description"]} for skill in found]


def abilities(seed: bool = False) -> dict[str, Any]:
    """The profile's skills and toolsets, and whether each toolset is on."""
    load_profile()
    if seed:
        seed_skills()
    from hermes_cli.config import load_config
    from hermes_cli.tools_config import _get_effective_configurable_toolsets, _get_platform_tools

    enabled = _get_platform_tools(load_config(), "cli")
    return {
        "skills": skills(),
        "toolsets": [
            {"name": name, "description": f"{label}: {tools}", "enabled": name in enabled}
            for name, label, tools in _get_effective_configurable_toolsets()
        ],
    }


def enable_toolsets(names: list[str]) -> None:
    """Turn on toolsets that Hermes leaves off unless a platform lists them."""
    load_profile()
    from hermes_cli.config import load_config
    from hermes_cli.tools_config import PLATFORMS, _get_platform_tools, _save_platform_tools

    config = load_config()
    for platform in PLATFORMS:
        enabled = _get_platform_tools(config, platform, include_default_mcp_servers=False)
        if not enabled.issuperset(names):
            _save_platform_tools(config, platform, enabled | set(names))


def try_model() -> dict[str, Any]:
    """Ask the profile's model for one word, the way a turn would: streamed, and with a tool on offer."""
    load_profile()
    from . import logins, model_errors

    failures: list[dict[str, Any]] = []
    logins.install()
    model_errors.install(lambda _: True, lambda _, failure, __: failures.append(failure))
    from hermes_cli.config import load_config
    from hermes_cli.runtime_provider import resolve_runtime_provider
    from run_agent import AIAgent

    model = load_config()["model"]
    runtime = resolve_runtime_provider()
    agent = AIAgent(
        model=model if isinstance(model, str) else model.get("default", ""),
        **{name: runtime.get(name) for name in ("provider", "base_url", "api_key", "api_mode")},
        enabled_toolsets=[],
        max_iterations=3,
        quiet_mode=True,
        skip_context_files=True,
        skip_memory=True,
    )
    agent._api_max_retries = 1
    agent.tools = [_UNUSED_TOOL]
    result = agent.run_conversation("Reply with the one word: ready")
    return {"reply": result.get("final_response") or "", "failure": next(iter(failures), None)}


def send_message(target: str, text: str) -> None:
    """What `hermes send` does."""
    from hermes_cli.send_cmd import _load_hermes_env

    _load_hermes_env()
    from tools.send_message_tool import send_message_tool

    result = json.loads(send_message_tool({"action": "send", "target": target, "message": text}))
    if result.get("error"):
        raise RuntimeError(result["error"])
