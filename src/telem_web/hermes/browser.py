"""Finds the browser that the profile has set up for Hermes' browser tools."""

from __future__ import annotations

import importlib
import importlib.util
import os
import shutil
import threading
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from . import profile

_COMMANDS = ("google-chrome", "chromium", "chromium-browser", "chrome")
_PLAYWRIGHT_PROGRAMS = (
    "chromium-*/*/chrome",
    "chromium-*/*/chrome.exe",
    "chromium-*/*/*.app/Contents/MacOS/*",
    "chromium_headless_shell-*/*/*headless?shell",
)

_importing = threading.Lock()


@dataclass(frozen=True)
class RunningBrowser:
    """A browser that the user has connected with `browser.cdp_url` or `/browser connect`."""

    endpoint: str


@dataclass(frozen=True)
class InstalledBrowser:
    """The Chromium that Hermes starts, and whether Hermes finds its sandbox usable on this machine."""

    executable: str
    has_sandbox: bool


Browser = RunningBrowser | InstalledBrowser


def find(platform: str) -> Browser | None:
    """Return the browser, if one is set up and the `browser` toolset is on for the platform."""
    if not _is_switched_on(platform):
        return None
    if endpoint := _module("cdp")._get_cdp_override():
        return RunningBrowser(endpoint)
    if executable := _chromium():
        return InstalledBrowser(executable, not _module("session")._needs_chromium_sandbox_bypass())
    return None


def _is_switched_on(platform: str) -> bool:
    from hermes_cli.tools_config import PLATFORMS, _get_platform_tools

    settings = profile.config()
    # The TUI and the desktop app have the terminal's tools.
    is_listed = platform in PLATFORMS or platform in profile.config("platform_toolsets")
    return "browser" in _get_platform_tools(settings, platform if is_listed else "cli")


def _module(part: str) -> ModuleType:
    """Return a part of Hermes' browser tool, which 0.19.0 has in one module."""
    name = f"tools.browser_tool_{part}"
    # The parts import each other, and a second thread would be given them half loaded.
    with _importing:
        whole = importlib.import_module("tools.browser_tool")
        return importlib.import_module(name) if importlib.util.find_spec(name) else whole


def _chromium() -> str | None:
    if importlib.util.find_spec("hermes_cli.browser_runtime"):
        from hermes_cli.browser_runtime import chromium_executable

        return shutil.which(chromium_executable() or "")
    # Earlier releases only say whether there is one, so look where they look.
    tool = _module("install")
    if not tool.check_browser_requirements():
        return None
    folders = map(Path, tool._chromium_search_roots())
    downloaded = (
        str(path) for folder in folders for name in _PLAYWRIGHT_PROGRAMS for path in folder.glob(name)
    )
    candidates = [os.environ.get("AGENT_BROWSER_EXECUTABLE_PATH", ""), *_COMMANDS, *downloaded]
    return next(filter(None, map(shutil.which, candidates)), None)
