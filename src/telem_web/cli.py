"""The commands `hermes telem search`, `fetch` and `doctor`."""

from __future__ import annotations

import argparse
import sys
from typing import Any

from . import schemas, tools
from .deadline import attempt
from .errors import Failure
from .text import Report, printable

_KINDS: dict[str, dict[str, Any]] = {
    "string": {"metavar": "TEXT"},
    "integer": {"type": int, "metavar": "N"},
    "boolean": {"action": "store_true"},
    "array": {"action": "append", "metavar": "A,B"},
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(dest="telem_command", required=True)
    _add_tool(commands.add_parser("search", help="Search the web; quote each query"), schemas.SEARCH)
    _add_tool(commands.add_parser("fetch", help="Read pages as Markdown"), schemas.FETCH)
    commands.add_parser("doctor", help="Check the set-up, and show where queries go")


def _add_tool(parser: argparse.ArgumentParser, schema: dict[str, Any]) -> None:
    """Give a command the parameters of its tool."""
    for name, parameter in schema["parameters"]["properties"].items():
        if name in ("queries", "urls"):
            parser.add_argument(name, nargs="+", help=parameter["description"])
        else:
            flag = "--" + name.replace("_", "-")
            parser.add_argument(flag, help=parameter["description"], **_KINDS[parameter["type"]])


def run(arguments: argparse.Namespace) -> None:
    report = attempt(lambda: _report(arguments))
    if isinstance(report, Failure):
        print(printable(str(report)), file=sys.stderr)
    else:
        print(printable(report.text))
    # Hermes 0.19.0 discards what a command returns.
    raise SystemExit(1 if isinstance(report, Failure) or report.failures else 0)


def _report(arguments: argparse.Namespace) -> Report:
    if arguments.telem_command == "doctor":
        from .doctor import run_checks

        return run_checks()
    action = tools.search if arguments.telem_command == "search" else tools.fetch
    # A terminal has no context window: only --max-chars cuts a page.
    return action(vars(arguments), sys.maxsize, None)
