"""Peers, stored where `hermes peer` stores them: in the main profile's settings, with keys in its dotenv."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from ..errors import NotFound, RetinueError
from .documents import dig, edit_yaml, mapping, section, write_env
from .profiles import CONFIG, ENV, MAIN, NAME, Profile

_SECTION = "bot_peers"


@dataclass(frozen=True)
class Peer:
    url: str
    key: str = field(default="", repr=False)
    note: str = ""
    # Named bots, each with its own key or "". Current Hermes wants the profile's own.
    bots: dict[str, str] = field(default_factory=dict, repr=False)


def checked_name(typed: str) -> str:
    if NAME.fullmatch(name := typed.strip().lower()):
        return name
    raise RetinueError(f"{typed[:80]!r} cannot be a name. Use up to 64 letters, digits, - and _.")


def checked_key(typed: str) -> str:
    if all("!" <= char <= "~" for char in typed.strip()):
        return typed.strip()
    raise RetinueError("That key has a space or a character that no key has. Copy it again.")


def _variable(name: str, bot: str | None = None) -> str:
    return f"HERMES_PEER_{f'{name}__{bot}' if bot else name}_KEY".upper().replace("-", "_")


def read_peers(main: Profile) -> dict[str, Peer]:
    peers = {}
    for name, entry in mapping(main.config, _SECTION).items():
        if NAME.fullmatch(name := str(name)) and dig(entry, "url"):
            named = map(str, entry["bots"]) if isinstance(entry.get("bots"), list) else ()
            bots = {bot: main.env.get(_variable(name, bot), "") for bot in named if NAME.fullmatch(bot)}
            key = main.env.get(_variable(name), "")
            peers[name] = Peer(str(entry["url"]).rstrip("/"), key, str(entry.get("note") or ""), bots)
    return peers


def save_peer(root: Path, name: str, peer: Peer) -> None:
    """Makes the stored peer equal to this one: a key that it lacks is erased."""
    known = read_peers(Profile(root, MAIN))
    for other in known.keys() - {name}:
        if _variable(other) == _variable(name):
            raise RetinueError(f"Hermes would keep one key for both {name} and {other}. Choose another name.")
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The old keys go first, so that none is ever sent to a new address.
    if name in known and known[name].url != peer.url:
        _erase_keys(root, name, known[name])
    with edit_yaml(root / CONFIG) as config:
        entry = {"url": peer.url, "note": peer.note, "bots": list(peer.bots)}
        section(config, _SECTION)[name] = {key: value for key, value in entry.items() if value}
    keys = {_variable(name): peer.key} | {_variable(name, bot): key for bot, key in peer.bots.items()}
    write_env(root / ENV, {variable: key for variable, key in keys.items() if key})
    if name in known:
        _erase_keys(root, name, known[name], keep={variable for variable, key in keys.items() if key})


def remove_peer(root: Path, name: str) -> None:
    if not (peer := read_peers(Profile(root, MAIN)).get(name)):
        raise NotFound(f"There is no peer {name!r}. `retinue peer list` lists them.")
    with edit_yaml(root / CONFIG) as config:
        config[_SECTION] = {other: entry for other, entry in config[_SECTION].items() if str(other) != name}
    _erase_keys(root, name, peer)


def _erase_keys(root: Path, name: str, peer: Peer, keep: set[str] | None = None) -> None:
    variables = {_variable(name, bot) for bot in (None, *peer.bots)}
    write_env(root / ENV, dict.fromkeys(variables - (keep or set())))
