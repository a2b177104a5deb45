"""The arguments of `hermes stickers`. Hermes builds them for other commands too, so they import nothing."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError("must be a whole number, 1 or more")
    return int(text)


def add_arguments(parser: ArgumentParser) -> None:
    verbs = parser.add_subparsers(title="commands", dest="verb")
    verbs.add_parser("status", help="show packs and settings")

    find = verbs.add_parser("find", help="show the stickers for words or emoji; * marks the one to be sent")
    find.add_argument("words", nargs="*")
    find.add_argument("--pack", help="look only in this pack; with no words, list it")
    find.add_argument("--limit", type=_positive, default=10, help="how many to show (default: 10)")

    describe = verbs.add_parser("describe", help="have the vision model describe stickers")
    describe.add_argument("count", nargs="?", type=_positive, help="how many (default: describe_batch)")
    describe.add_argument("--again", action="store_true", help="redo older descriptions, never your own")

    verbs.add_parser("doctor", help="check the settings, owner, token and packs")
