"""`hermes telem doctor`: what is set up, where queries go, and how to mend what is broken.

It sends no query and is not billed. Packages are imported by the checks that need them, so that it
still runs when they are missing.
"""

from __future__ import annotations

import importlib.util
import json
import shlex
import sys
from collections.abc import Callable

from .deadline import Deadline, attempt
from .errors import Failure
from .hermes import browser, profile, safety
from .text import Report

_PACKAGES = {
    "turbohtml": "turbohtml",
    "pypdfium2": "pypdfium2",
    "anydoc": "firecrawl-anydoc",
    "feedparser": "feedparser",
    "ddgs": "ddgs",
}
_TELEM_SECONDS = 10


def run_checks() -> Report:
    checks: dict[str, Callable[[], str]] = {
        "Packages": _packages,
        "Toolset": _toolset,
        "URL screening": _screening,
        "Settings": _settings,
        "telem.json": _options,
        "Telem": _telem,
        "Local search": _local_search,
        "Browser": _browser,
    }
    outcomes = {name: attempt(check) for name, check in checks.items()}
    lines = [f"{'FAIL' if isinstance(o, Failure) else 'ok':4}  {name}: {o}" for name, o in outcomes.items()]
    return Report("\n".join(lines), len(lines), sum(isinstance(o, Failure) for o in outcomes.values()))


def _packages() -> str:
    if missing := [package for module, package in _PACKAGES.items() if not importlib.util.find_spec(module)]:
        command = shlex.join(["uv", "pip", "install", "--python", sys.executable, *missing])
        raise Failure(f"some are missing. Run `hermes plugins update telem`, or on Hermes 0.19: {command}")
    return ", ".join(_PACKAGES.values())


def _toolset() -> str:
    if "telem" in (profile.config("agent").get("disabled_toolsets") or []):
        raise Failure("the model cannot see the tools. Remove telem from agent.disabled_toolsets.")
    return "not disabled; `hermes tools` switches it for each platform"


def _screening() -> str:
    safety.key_pattern()
    safety.blocklist()
    safety.normalize("http://127.0.0.1/")
    # A numeric address is judged without a look-up or a connection.
    return (
        f"private addresses are {'allowed' if safety.is_allowed_address('http://127.0.0.1/') else 'refused'}"
    )


def _settings() -> str:
    from .settings import load_settings

    return ", ".join(f"{name}={json.dumps(value)}" for name, value in load_settings() if value is not None)


def _options() -> str:
    from .options import load_options

    options = load_options()
    summary = f"search {json.dumps(options.search)}, fetch {json.dumps(options.fetch)}"
    if problems := options.ignored + options.warnings:
        raise Failure("\n      ".join([summary, *problems]))
    return summary


def _telem() -> str:
    from . import router
    from .settings import load_credentials, load_settings

    settings = load_settings()
    if not (credentials := load_credentials(settings)):
        return f"not used, since {'the mode is local' if settings.mode == 'local' else 'there is no key'}"
    router.call(credentials, "/v1/preprocessors", None, Deadline(_TELEM_SECONDS))
    return f"in use, and answering at {credentials.base_url}"


def _local_search() -> str:
    from .options import load_options
    from .search import local
    from .settings import load_credentials, load_settings

    settings = load_settings()
    if load_credentials(settings) and not settings.fallback_to_local:
        return "not used"
    return ", ".join(provider.name for provider in local.providers(settings, load_options()))


def _browser() -> str:
    if not (found := browser.find("cli")):
        return "none, so pages that need JavaScript are not rendered; `hermes tools` sets one up"
    return found.executable if isinstance(found, browser.InstalledBrowser) else "the one at browser.cdp_url"
