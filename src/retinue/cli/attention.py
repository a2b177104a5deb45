"""Commands for the inbox, traces, usage, budgets and prices."""

from __future__ import annotations

from typing import Any

from ..errors import NotFound, RetinueError
from .client import Client, route
from .common import Arguments, Json, brief, command, offer_json, print_json, print_table, say, when
from .following import answers_to
from .view import speaker

_SPENT = ["FRESH", "CACHED", "OUTPUT", "TOKENS", "COST"]


def _spent(row: Json) -> list[str]:
    if not row["calls"]:
        return [""] * len(_SPENT)
    about = "~" if row["estimated"] else ""
    counts = [f"{about}{row[name]:,}" for name in ("fresh", "cached", "output", "tokens")]
    return [*counts, "unknown" if row["cost"] is None else f"{about}${row['cost']:.4f}"]


def _item_text(item: Json) -> str:
    lines = [f"[{item['id']}] {when(item['created'])}  {item['title']}"]
    lines += [f"    {line}" for line in item["text"].splitlines()]
    return "\n".join([*lines, f"  retinue inbox {item['id']} {' | '.join(item['actions'])}"])


def inbox(arguments: Arguments) -> None:
    """List what needs you, or act on one item. `retinue inbox all retry` retries all that has failed."""
    client = Client()
    if (arguments.id, arguments.action) == ("all", "retry"):
        say(f"Retried {client.post('inbox', 'retry')['count']}.")
        return
    items = [item for item in client.get("inbox")["items"] if arguments.id in (None, item["id"])]
    if arguments.id and not items:
        raise NotFound(f"The inbox has no open item {arguments.id!r}. `retinue inbox` lists them.")
    if arguments.action:
        say(_item_text(items[0]).rpartition("\n")[0])
        answers = answers_to(items[0]["data"].get("questions", []), arguments.text)
        client.post("inbox", arguments.id, action=arguments.action, answers=answers)
    elif arguments.json:
        print_json(items)
    else:
        say("\n".join(map(_item_text, items)) or "Nothing needs you.")


def _progress(request: Json) -> list[str]:
    waits = [f"{wait['bot']} waits for {', '.join(wait['teammates'])}" for wait in request["waits"]]
    return [*(f"{bot} is working" for bot in request["working"]), *waits]


def trace(arguments: Arguments) -> None:
    """List unfinished and recent requests, or show all the work in one, with time, tokens and cost."""
    found = Client().get("traces", arguments.id) if arguments.id else Client().get("traces")["traces"]
    if arguments.json:
        return print_json(found)
    if not arguments.id:
        rooms = {room["id"]: room["name"] for room in Client().get("rooms")["rooms"]}
        rows = [
            [
                row["id"],
                when(row["created"]),
                rooms.get(row["chat"], row["chat"]),
                row["state"],
                row["turn_count"],
                *_spent(row),
                "; ".join([brief(row["text"], 40) or f"({row['kind']})", *_progress(row)]),
            ]
            for row in found
        ]
        return print_table([["ID", "WHEN", "CHAT", "STATE", "TURNS", *_SPENT, "TEXT"], *rows])

    def line(turn: Json) -> list[object]:
        who = f"{'  ' * turn['depth']}{speaker(turn['author'])} → {turn['bot'] or 'room'} ({turn['kind']})"
        seconds = "" if turn["seconds"] is None else f"{turn['seconds']:.1f} s"
        text = brief(turn["detail"] or turn["text"] or turn["reply"], 50)
        return [turn["id"], who, turn["state"], seconds, *_spent(turn), text]

    total = ["", "total", found["state"], f"{found['seconds']:.1f} s", *_spent(found), ""]
    return print_table([["TURN", "", "STATE", "TIME", *_SPENT, ""], *map(line, found["turns"]), total])


def usage(arguments: Arguments) -> None:
    """Show tokens and cost for each bot and day. `~` marks a sum that includes estimates."""
    rows = Client().get("usage", days=arguments.days)["usage"]
    if arguments.json:
        return print_json(rows)
    return print_table([["DAY", "BOT", *_SPENT], *([row["day"], row["bot"], *_spent(row)] for row in rows)])


def budget(arguments: Arguments) -> None:
    """List the bots' own daily budgets, or set one. `retinue config` holds the budgets for all."""
    client, form = Client(), {"tokens": arguments.tokens, "usd": arguments.usd}
    if arguments.clear or any(value is not None for value in form.values()):
        if not arguments.bot:
            raise RetinueError("Name the bot, or set a budget for all with `retinue config daily_tokens N`.")
        client.call("PUT", route("bots", arguments.bot, "budget"), form)
    rows = [
        [row["bot"], row["tokens"] or "", row["usd"] or ""] for row in client.get("usage", days=1)["budgets"]
    ]
    print_table([["BOT", "TOKENS A DAY", "DOLLARS A DAY"], *rows])


def price(arguments: Arguments) -> None:
    """List your prices for models that Hermes has none for, or set one, in dollars for a million tokens."""
    client, amounts = Client(), {name: vars(arguments)[name] for name in ("input", "cached", "output")}
    if not arguments.model:
        found = client.get("prices")
    elif arguments.clear:
        found = client.call("DELETE", route("prices", model=arguments.model))
    elif arguments.input is None or arguments.output is None:
        raise RetinueError("Give --input and --output, in dollars for a million tokens.")
    else:
        found = client.call("PUT", route("prices"), amounts | {"model": arguments.model})
    rows = [[row["model"], *(f"${row[name]:g}" for name in amounts)] for row in found["prices"]]
    unknown = [[model, *["unknown"] * len(amounts)] for model in found["unpriced"]]
    print_table([["MODEL", "INPUT", "CACHED", "OUTPUT"], *rows, *unknown])


def add_commands(commands: Any) -> None:
    parsers = {
        handler: command(commands, handler.__name__, handler)
        for handler in (inbox, trace, usage, budget, price)
    }
    for handler in (inbox, trace, usage):
        offer_json(parsers[handler])
    for handler in (inbox, trace):
        parsers[handler].add_argument("id", metavar="ID", nargs="?")
    parsers[inbox].add_argument("action", metavar="ACTION", nargs="?")
    parsers[inbox].add_argument("text", metavar="TEXT", nargs="*", help="the answer to a question")
    parsers[usage].add_argument(
        "--days", type=int, default=7, help="how many days to show (default: %(default)s)"
    )
    parsers[budget].add_argument("bot", metavar="BOT", nargs="?")
    parsers[budget].add_argument("--tokens", metavar="N", help="tokens a day")
    parsers[budget].add_argument("--usd", metavar="AMOUNT", help="dollars a day")
    parsers[budget].add_argument(
        "--clear", action="store_true", help="go back to the daily budget that applies to all bots"
    )
    parsers[price].add_argument("model", metavar="MODEL", nargs="?")
    parsers[price].add_argument("--input", metavar="AMOUNT", help="for input that was not cached")
    parsers[price].add_argument("--cached", metavar="AMOUNT", help="for cached input; default: as --input")
    parsers[price].add_argument("--output", metavar="AMOUNT", help="for output, reasoning included")
    parsers[price].add_argument("--clear", action="store_true", help="remove the price")
