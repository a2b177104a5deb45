"""`hermes stickers …` in a terminal."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable

from . import status
from .catalog import find_pack, require_stickers
from .describe import DescribeJob, print_progress
from .errors import StickerError
from .profiles import Caller, Profile, no_owner_message

TERMINAL = Caller(at_terminal=True)


def _status(profile: Profile, arguments: Namespace) -> bool:
    print(status.report(profile, TERMINAL, profile.catalog(complete=True)))
    return True


def _find(profile: Profile, arguments: Namespace) -> bool:
    query = " ".join(arguments.words)
    if not query and not arguments.pack:
        raise StickerError("Give some words or an emoji, or --pack NAME.")
    catalog = profile.catalog(complete=True)
    require_stickers(catalog)
    pack = find_pack(arguments.pack, catalog.packs) if arguments.pack else None
    found = catalog.of_pack(pack) if pack and not query else catalog.search(query, arguments.limit, pack)
    if not found:
        raise StickerError(f"No sticker fits. The packs have: {catalog.emojis}")
    picked = catalog.pick(query)
    for sticker in found:
        print("*" if sticker is picked else " ", sticker.id, sticker.emoji, sticker.description)
    return True


def _describe(profile: Profile, arguments: Namespace) -> bool:
    run = DescribeJob(profile, arguments.count, again=arguments.again)
    print(run.run(print_progress))
    return not run.progress.failed


def _check_owner(profile: Profile) -> str:
    if not profile.owners():
        raise StickerError(no_owner_message(TERMINAL))
    return ", ".join(profile.owners())


def _check_settings(profile: Profile) -> str:
    if problems := [*profile.host.settings().problems, *profile.import_problems]:
        raise StickerError(" ".join(problems))
    return "valid"


def _check_packs(profile: Profile) -> str:
    catalog = profile.sync()
    if failed := [f"{pack.name}: {pack.error}" for pack in catalog.packs if pack.error]:
        raise StickerError(" ".join([*failed, "A pack's short name is what follows t.me/addstickers/."]))
    require_stickers(catalog)
    return f"{len(catalog.stickers)} stickers in {len(catalog.packs)} pack(s)"


def _doctor(profile: Profile, arguments: Namespace) -> bool:
    checks: dict[str, Callable[[], str]] = {
        "Settings": lambda: _check_settings(profile),
        "Owner": lambda: _check_owner(profile),
        "Bot": lambda: f"@{profile.host.api().call('getMe')['username']}",
        "Packs": lambda: _check_packs(profile),
    }
    healthy = True
    for name, check in checks.items():
        try:
            print(f"ok    {name}: {check()}")
        except StickerError as error:
            print(f"FAIL  {name}: {error}")
            healthy = False
            if name == "Bot":
                break
    return healthy


_VERBS = {"status": _status, "find": _find, "describe": _describe, "doctor": _doctor}


def run(profile: Callable[[], Profile], arguments: Namespace) -> None:
    """Run a subcommand and exit, because Hermes 0.19.0 discards what a command returns."""
    try:
        succeeded = _VERBS[arguments.verb or "status"](profile(), arguments)
    except StickerError as error:
        raise SystemExit(str(error)) from None
    except KeyboardInterrupt:
        raise SystemExit("Stopped. What was finished is saved.") from None
    raise SystemExit(0 if succeeded else 1)
