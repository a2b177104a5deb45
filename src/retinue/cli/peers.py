"""`retinue peer`, which works like `hermes peer` and shares its list. Editing that needs no server."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ..errors import RetinueError
from ..paths import hermes_root
from ..turns.states import OPEN
from .client import Client, ask_secret
from .common import Arguments, Json, command, group, offer_json, print_json, print_table, read_input, say
from .following import follow, print_reply
from .view import View

if TYPE_CHECKING:
    from ..hermes.peers import Peer


def _peers() -> dict[str, Peer]:
    from ..hermes.peers import read_peers
    from ..hermes.profiles import MAIN, Profile

    return read_peers(Profile(hermes_root(), MAIN))


def add(arguments: Arguments) -> None:
    """Add or change a peer: a Hermes gateway's API server, or another Retinue.

    Without --key it reads RETINUE_PEER_KEY, or asks. NAME/BOT adds a named bot of a Hermes gateway, with
    that profile's own key if it needs one.
    """
    from ..hermes.peers import Peer, checked_key, checked_name, save_peer
    from ..machines.addresses import checked_url, private_addresses

    name, slash, bot = arguments.target.partition("/")
    old = _peers().get(name := checked_name(name))
    if not (arguments.url or old):
        raise RetinueError(f"Say where {name} is, with --url http://HOST:PORT.")
    url = checked_url(arguments.url or (old and old.url) or "")
    if urlsplit(url).scheme == "http":
        with suppress(OSError, UnicodeError):  # Each use checks again, when the name may be known.
            private_addresses(urlsplit(url).hostname or "")
    kept = old if old and old.url == url else Peer(url)
    key = checked_key(arguments.key or ask_secret(f"Key for {arguments.target}: ", "RETINUE_PEER_KEY") or "")
    if not (key or kept.key):
        raise RetinueError("Give the peer's key with --key, or in RETINUE_PEER_KEY.")
    bots = kept.bots | {checked_name(bot): key} if slash else kept.bots
    note = arguments.note or (old.note if old else "")
    save_peer(hermes_root(), name, Peer(url, kept.key if slash else key or kept.key, note, bots))
    say(f"Saved {arguments.target} at {url}.")


def listing(arguments: Arguments) -> None:
    """List the peers. `retinue machines` also says whether they answer."""
    rows: list[Json] = [
        {"name": name, "url": peer.url, "key": bool(peer.key), "bots": list(peer.bots), "note": peer.note}
        for name, peer in sorted(_peers().items())
    ]
    if arguments.json:
        return print_json(rows)
    if not rows:
        return say("No peers yet. Add one with `retinue peer add NAME --url URL`.")
    cells = [
        [r["name"], r["url"], "set" if r["key"] else "none", " ".join(r["bots"]), r["note"]] for r in rows
    ]
    return print_table([["NAME", "URL", "KEY", "NAMED BOTS", "NOTE"], *cells])


def remove(arguments: Arguments) -> None:
    """Remove a peer and its keys."""
    from ..hermes.peers import remove_peer

    remove_peer(hermes_root(), arguments.target.lower())
    say(f"Removed {arguments.target}.")


def _chat(client: Client, target: str) -> str:
    name, _, bot = target.strip().lower().partition("/")
    if all(machine["name"] != name for machine in client.get("machines")["machines"]):
        raise RetinueError(f"There is no peer {name!r}. `retinue peer list` lists them.")
    return f"{bot or 'default'}@{name}"


def _send(client: Client, arguments: Arguments) -> Json:
    chat, text = _chat(client, arguments.target), " ".join(arguments.text)
    if text in ("", "-"):
        if not text and sys.stdin.isatty():
            raise RetinueError("Give the message as TEXT, or on standard input.")
        text = read_input("-")
    return dict(client.post("chats", chat, "messages", text=text, key=arguments.idempotency_key))


def _print_run(turn: Json, as_json: bool) -> None:
    if as_json:
        fields = {name: turn[name] for name in ("reason", "detail", "reply")}
        return print_json({"run_id": turn["id"], "status": turn["state"]} | fields)
    reason = f" ({turn['reason']})" if turn["reason"] not in ("", turn["state"]) else ""
    return say(
        "\n".join(filter(None, [f"{turn['id']}: {turn['state']}{reason}", turn["detail"], turn["reply"]]))
    )


def dm(arguments: Arguments) -> None:
    """Send a message to a peer's bot, and print its reply. It waits on disk while the peer is away."""
    client = Client()
    sent = _send(client, arguments)
    if not arguments.json:
        return print_reply(client, sent, wait=False)
    id, view = sent["turn"]["id"], View(sent["turn"]["chat"], None)
    follow(client, view, sent, lambda: view.turns[id]["state"] not in OPEN)
    _print_run(view.turns[id], True)
    raise SystemExit(view.turns[id]["state"] != "done")


def run(arguments: Arguments) -> None:
    """Queue a message for a peer's bot, and print the id that `status` and `stop` take."""
    _print_run(_send(Client(), arguments)["turn"], arguments.json)


def _turn(client: Client, arguments: Arguments) -> Json:
    machine, turn = _chat(client, arguments.target).partition("@")[2], client.get("turns", arguments.id)
    if not turn["bot"].endswith(f"@{machine}"):
        raise RetinueError(f"{arguments.id} is no run on {machine}. `retinue trace` lists the recent ones.")
    return dict(turn)


def status(arguments: Arguments) -> None:
    """Show how far a run is, and its reply once there is one."""
    _print_run(_turn(Client(), arguments), arguments.json)


def stop(arguments: Arguments) -> None:
    """Stop a run, and all that belongs to the same request."""
    client = Client()
    client.post("turns", _turn(client, arguments)["id"], "stop")
    status(arguments)


def add_commands(commands: Any) -> None:
    actions = group(commands, "peer", "Message bots on a Hermes gateway or another Retinue.")
    parsers = {
        handler: command(actions, handler.__name__, handler)
        for handler in (add, remove, dm, run, status, stop)
    }
    offer_json(command(actions, "list", listing))
    for handler, parser in parsers.items():
        parser.add_argument("target", metavar="NAME" if handler is remove else "NAME[/BOT]")
        if handler in (dm, run):
            parser.add_argument("text", metavar="TEXT", nargs="*", help="default: standard input")
            parser.add_argument("--idempotency-key", metavar="KEY", help="a message with this key runs once")
        if handler in (status, stop):
            parser.add_argument("id", metavar="RUN_ID")
        if handler not in (add, remove):
            offer_json(parser)
    parsers[add].add_argument("--url", help="such as http://spark.lan:8377")
    parsers[add].add_argument("--key", help="its API_SERVER_KEY, or a key from `retinue key grant`")
    parsers[add].add_argument("--note", help="what it is, for your own list")
