"""Commands for routines."""

from __future__ import annotations

import argparse
import sys
import time
from typing import Any

from ..errors import RetinueError
from ..text import one_line
from .client import Client, route, shell_zone
from .common import (
    Arguments,
    Json,
    brief,
    command,
    confirm,
    group,
    offer_json,
    offer_yes,
    print_json,
    print_table,
    read_input,
    say,
    when,
)

_SCHEDULE = (
    'such as "every weekday at 9am", "every 2h", "tomorrow at 17:30", '
    '"0 9 * * 1-5", "on webhook" or "when URL changes"'
)
_TASK = "what the bot is to do; - reads standard input"


def _find(client: Client, arguments: Arguments) -> tuple[Json, tuple[str, ...]]:
    """The routine and its route. A name may hold a slash, which no route can."""
    typed = one_line(arguments.routine).casefold()
    routines = client.get("bots", arguments.bot, "routines")["routines"]
    named = [routine["id"] for routine in routines if routine["name"].casefold() == typed]
    routine = client.get(
        "bots", arguments.bot, "routines", named[0] if len(named) == 1 else arguments.routine
    )
    return routine, ("bots", routine["bot"], "routines", routine["id"])


def _outcome(run: Json | None) -> str:
    return "" if not run else f"missed {run['missed']}" if run["missed"] else run["state"]


def routines(arguments: Arguments) -> None:
    """List the routines, with their next run in your time zone."""
    found = Client().get(*(("bots", arguments.bot) if arguments.bot else ()), "routines")
    if arguments.json:
        return print_json(found["routines"])

    def row(routine: Json) -> list[object]:
        state = "when called" if routine["state"] == "scheduled" else routine["state"]
        next_run = when(routine["next"][0]) if routine["next"] else state
        return [routine["bot"], routine["name"], routine["schedule"], next_run, _outcome(routine["last"])]

    if found["routines"]:
        print_table([["BOT", "ROUTINE", "SCHEDULE", "NEXT RUN", "LAST RUN"], *map(row, found["routines"])])
    else:
        say("No routines yet. Make one with `retinue routine new BOT NAME SCHEDULE TASK`.")
    for problem in found.get("problems", {}).values():
        say(problem)
    return None


def _show_webhook(webhook: Json) -> None:
    say(f"URL:    {webhook['url']}\nSecret: {webhook['secret']}")


def _report(routine: Json, arguments: Arguments) -> None:
    from ..zones import zone_name

    if arguments.json:
        return print_json(routine)
    zone = f" ({routine['timezone']})" if routine["timezone"] != zone_name(None) else ""
    say(f"{routine['name']}, by {routine['bot']}: {routine['schedule']}{zone}.")
    upcoming = ", ".join(map(when, routine["next"]))
    if routine.get("webhook"):
        return _show_webhook(routine["webhook"])
    say(f"Next runs ({time.strftime('%Z')}): {upcoming}." if upcoming else f"It is {routine['state']}.")
    return say(routine["note"]) if routine.get("note") else None


def _form(arguments: Arguments) -> Json:
    form = {
        name: getattr(arguments, name)
        for name in ("name", "schedule", "prompt", "remember", "room", "deliver")
    }
    if form["prompt"] == "-":
        form["prompt"] = read_input("-")
    if form["schedule"]:
        form["timezone"] = arguments.timezone or shell_zone()
    return {name: value for name, value in form.items() if value is not None}


def new(arguments: Arguments) -> None:
    """Give a bot a task to do on a schedule. The result lands in its chat."""
    _report(Client().call("POST", route("bots", arguments.bot, "routines"), _form(arguments)), arguments)


def _change(arguments: Arguments, form: Json) -> None:
    client = Client()
    _report(client.call("PATCH", route(*_find(client, arguments)[1]), form), arguments)


def edit(arguments: Arguments) -> None:
    """Change a routine's name, schedule or task."""
    if not (form := _form(arguments)):
        raise RetinueError("Nothing to change was given. See `retinue routine edit --help`.")
    _change(arguments, form)


def pause(arguments: Arguments) -> None:
    """Keep a routine from running on its schedule."""
    _change(arguments, {"paused": True})


def resume(arguments: Arguments) -> None:
    """Let a paused routine run again, from its next time on."""
    _change(arguments, {"paused": False})


def move(arguments: Arguments) -> None:
    """Put a bot in your time zone. All its routines keep their times of day."""
    client = Client()
    zone = arguments.timezone or client.get("settings")["values"]["timezone"]
    client.call("PUT", route("bots", arguments.bot, "routines", "timezone"), {"timezone": zone})
    say(f"{arguments.bot} now uses the time zone {zone}.")


def show(arguments: Arguments) -> None:
    """Show a routine's schedule, next runs and task."""
    routine, _ = _find(Client(), arguments)
    _report(routine, arguments)
    if not arguments.json:
        say(f"\n{routine['prompt']}")


def webhook(arguments: Arguments) -> None:
    """Show the address and the secret of a routine's webhook. Asks for the owner's password."""
    client = Client()
    found = client.post(*_find(client, arguments)[1], "webhook", rotate=arguments.rotate)
    return print_json(found) if arguments.json else _show_webhook(found)


def _is_stuck_teammate(turn: Json, run: Json) -> bool:
    is_stuck = turn["state"] in ("held", "waiting") and turn["reason"] != "share"
    return is_stuck and turn["request"] == run["id"] and turn["bot"] != run["bot"]


def _await_run(client: Client, path: tuple[str, ...], queued: Json) -> Json:
    """The run, once it has ended or needs the person. While its machine is away, that is said and no more."""
    run, trouble = queued["run"], ""
    events = client.events(queued["seq"])
    while run["state"] in ("queued", "running"):
        event = next(events)
        if event["type"] == "routine.run" and event["data"]["id"] == run["id"]:
            run = event["data"]
        elif event["type"] == "turn" and _is_stuck_teammate(turn := event["data"], run):
            print(f"{turn['bot']} is waiting for you. See `retinue inbox`.", file=sys.stderr, flush=True)
        # Its last event may never come: its machine, bot or routine is gone, or a log has moved past it.
        elif event["type"] in ("ping", "reset", "machine") or event["type"].endswith(".removed"):
            try:
                run = next((now for now in client.get(*path, "runs")["runs"] if now["id"] == run["id"]), run)
            except RetinueError as error:
                if error.status not in (503, 504):
                    raise
                if not trouble:
                    print(
                        trouble := f"{error} The result comes when it is back.", file=sys.stderr, flush=True
                    )
    return dict(run)


def run(arguments: Arguments) -> None:
    """Run a routine now, and print its result."""
    client = Client()
    queued = client.post(*(path := _find(client, arguments)[1]), "run")
    run = queued["run"] if arguments.no_wait else _await_run(client, path, queued)
    if arguments.json:
        print_json(run)
    if run["reason"]:
        raise RetinueError(run["detail"] + (" See `retinue inbox`." if run["reason"] == "budget" else ""))
    if not arguments.json:
        say("Queued." if arguments.no_wait else run["result"] or "It had nothing to report.")
        if run["state"] == "done" and run["detail"]:
            print(run["detail"], file=sys.stderr)
        for denied in run["denied"]:
            say(f"Hermes denied it the command `{brief(denied)}`. You can approve that in `retinue inbox`.")


def stop(arguments: Arguments) -> None:
    """End a routine's current run. Its schedule stays."""
    client = Client()
    say("Stopped." if client.post(*_find(client, arguments)[1], "stop")["stopped"] else "It was not running.")


def delete(arguments: Arguments) -> None:
    """Delete a routine and its history. Its results stay in the chat."""
    client = Client()
    routine, path = _find(client, arguments)
    confirm(f"Delete the routine {routine['name']!r} and its history?", arguments.yes)
    client.call("DELETE", route(*path))
    say(f"Deleted {routine['name']}.")


def history(arguments: Arguments) -> None:
    """List a routine's runs, newest first, with what became of each result."""
    client = Client()
    runs = client.get(*_find(client, arguments)[1], "runs", limit=arguments.limit)["runs"]
    if arguments.json:
        return print_json(runs)

    def row(run: Json) -> list[object]:
        text = run["delivery_detail"] or run["detail"] or brief(run["result"])
        facts = [when(run["due"]), run["cause"], _outcome(run), run["delivery"], f"{run['tokens']:,}"]
        return ["" if run["missed"] else run["id"], *facts, text]

    return print_table([["TRACE", "DUE", "CAUSE", "RUN", "DELIVERY", "TOKENS", ""], *map(row, runs)])


def add_commands(commands: Any) -> None:
    listing = command(commands, "routines", routines)
    listing.add_argument("bot", metavar="BOT", nargs="?")
    offer_json(listing)
    actions = group(commands, "routine", "Make, change, run or delete a routine.")
    handlers = (new, show, edit, pause, resume, run, stop, history, webhook, delete)
    parsers = {handler: command(actions, handler.__name__, handler) for handler in handlers}
    for handler, parser in parsers.items():
        parser.add_argument("bot", metavar="BOT")
        parser.add_argument("name" if handler is new else "routine", metavar="NAME")
        if handler not in (stop, delete):
            offer_json(parser)
    parsers[new].add_argument("schedule", metavar="SCHEDULE", help=_SCHEDULE)
    parsers[new].add_argument("prompt", metavar="TASK", help=_TASK)
    parsers[edit].add_argument("--name", metavar="NEW_NAME")
    parsers[edit].add_argument("--schedule", help=_SCHEDULE)
    parsers[edit].add_argument("--task", dest="prompt", metavar="TASK", help=_TASK)
    for handler in (new, edit):
        parsers[handler].add_argument(
            "--timezone", metavar="ZONE", help="the time zone of the schedule, such as Europe/Berlin"
        )
        parsers[handler].add_argument(
            "--deliver", metavar="MESSENGER", help="also send the result there, such as telegram"
        )
        parsers[handler].add_argument("--room", help="post the task in this room; an empty value undoes that")
        parsers[handler].add_argument(
            "--remember",
            action=argparse.BooleanOptionalAction,
            help="show each run the previous result (default)",
        )
    moving = command(actions, "move", move)
    moving.add_argument("bot", metavar="BOT")
    moving.add_argument("--timezone", metavar="ZONE", help="move it to this time zone instead of yours")
    parsers[run].add_argument("--no-wait", action="store_true", help="return once it is queued")
    parsers[webhook].add_argument("--rotate", action="store_true", help="replace the secret")
    parsers[history].add_argument("--limit", type=int, default=20, metavar="N")
    offer_yes(parsers[delete])
