"""Parses the command line, and turns errors into one line and an exit code."""

from __future__ import annotations

import argparse
import io
import os
import sys
from typing import NoReturn

from ..errors import RetinueError
from . import (
    access,
    attention,
    backups,
    bots,
    channels,
    chats,
    fleet,
    machines,
    memory,
    notices,
    peers,
    rooms,
    routines,
    serving,
    skills,
    status,
    teams,
    turns,
)

DESCRIPTION = "An always-on team of Hermes bots"


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See `{self.prog} --help`.\n")


def add_commands(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(metavar="COMMAND", parser_class=Parser)
    parser.set_defaults(retinue=lambda _: parser.print_help())
    for module in (
        serving,
        bots,
        memory,
        skills,
        teams,
        chats,
        turns,
        rooms,
        attention,
        notices,
        routines,
        channels,
        machines,
        fleet,
        peers,
        backups,
        status,
        access,
    ):
        module.add_commands(commands)


def run(arguments: argparse.Namespace) -> NoReturn:
    """Always exits: Hermes 0.19.0 discards what a plugin's command returns."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Under cron, the locale may know only ASCII.
    try:
        arguments.retinue(arguments)
    except RetinueError as error:
        raise SystemExit(f"retinue: {error}") from None
    except ModuleNotFoundError as error:
        from .dependencies import how_to_install

        raise SystemExit(f"retinue: {how_to_install(error)}") from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    except BrokenPipeError:  # As in `retinue history | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    raise SystemExit(0)


def make_parser() -> Parser:
    parser = Parser(prog="retinue", description=DESCRIPTION)
    add_commands(parser)
    return parser


def main() -> NoReturn:
    run(make_parser().parse_args())
