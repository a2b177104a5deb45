"""Declaring commands, reading their input and printing their output."""

from __future__ import annotations

import argparse
import json
import re
import sys
import time
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

from ..errors import RetinueError, TooLarge
from ..paths import decode
from ..text import one_line, shortened

Arguments = argparse.Namespace
Json = dict[str, Any]
_MAX_INPUT_BYTES = 1 << 20
# A bot's text must not move the cursor, retitle the terminal or reverse a command that awaits approval.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def command(commands: Any, name: str, handler: Callable[[Arguments], object]) -> argparse.ArgumentParser:
    """The handler's docstring is the command's help."""
    text = handler.__doc__ or ""
    parser: argparse.ArgumentParser = commands.add_parser(
        name, help=text.partition("\n")[0], description=text
    )
    parser.set_defaults(retinue=handler)
    return parser


def group(commands: Any, name: str, help: str) -> Any:
    return commands.add_parser(name, help=help, description=help).add_subparsers(
        metavar="ACTION", required=True
    )


def offer_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def offer_yes(parser: argparse.ArgumentParser) -> None:
    """For a command that calls `confirm`."""
    parser.add_argument("--yes", "-y", action="store_true", help="do not ask for confirmation")


@contextmanager
def opened(name: str) -> Iterator[BinaryIO]:
    try:
        with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).expanduser().open("rb") as file:
            yield file
    except OSError as error:
        raise RetinueError(f"Cannot read {name}: {error.strerror}. Check the path.") from None


def read_input(name: str) -> str:
    """The text of a file, or of standard input for `-`."""
    label = "Standard input" if name == "-" else name
    with opened(name) as file:
        data = file.read(_MAX_INPUT_BYTES + 1)
    if len(data) > _MAX_INPUT_BYTES:
        raise TooLarge(f"{label} is over 1 MB. Give less text, or attach it as a file.")
    return decode(data, label)


def positive(typed: str) -> int:
    if not typed.isdecimal() or not int(typed):
        raise argparse.ArgumentTypeError("give a whole number above 0")
    return int(typed)


def confirm(question: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise RetinueError("Nothing was changed, as there is no terminal to ask in. Add --yes.")
    if input(f"{question} [y/N] ").strip().lower() not in ("y", "yes"):
        raise RetinueError("Nothing was changed.")


def printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def brief(text: str, width: int = 60) -> str:
    return shortened(one_line(text), width)


def when(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(at))


def say(text: str) -> None:
    print(printable(text), flush=True)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, ensure_ascii=False))


def _width(text: str) -> int:
    """In a terminal's columns, of which Chinese letters and emoji take two, and accents none."""
    if text.isascii():
        return len(text)
    spacing = (char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing)


def print_table(rows: Sequence[Sequence[object]]) -> None:
    def padded(column: Sequence[object]) -> list[str]:
        widths = [_width(str(cell)) for cell in column]
        widest = max(widths)
        return [f"{cell}{' ' * (widest - width)}" for cell, width in zip(column, widths, strict=True)]

    columns = map(padded, zip(*rows, strict=True))
    say("\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True)))
