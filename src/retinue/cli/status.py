"""Commands that show and set how the server runs."""

from __future__ import annotations

from typing import Any

from ..errors import RetinueError
from ..paths import standby_file
from .client import Client, ask_secret, route
from .common import Arguments, brief, command, offer_json, print_json, print_table, say
from .view import ask_text, speaker


def status(arguments: Arguments) -> None:
    """Show the server, its awake bots, the unfinished turns and what waits for you."""
    client = Client()
    state = client.get("status") | {"url": client.url}
    if arguments.json:
        return print_json(state)
    scripted = ", with a scripted model" if state["scripted"] else ""
    say(f"Running at {client.url} for {state['home']}, on Hermes {state['hermes']}{scripted}.")
    awake = ", ".join(worker["bot"] for worker in state["workers"]) or "none"
    say(f"Bots: {state['bots']}, of which {state['places']} may be awake at once. Awake: {awake}.")
    say(f"Workers: {state['worker_kind']}.")
    if not (safeguards := state["safeguards"])["problem"]:
        say(f"Safeguards: {'all hold on this Hermes' if safeguards['checked'] else 'being checked'}.")
    if standby_file(client.root).exists():
        say("On standby since a restore, with no routines, messengers or notices. See `retinue inbox`.")
    for problem in filter(None, [state["problem"], safeguards["problem"]]):
        say(f"Problem: {problem}")
    rows = [
        [
            turn["id"],
            turn["bot"],
            turn["state"],
            speaker(turn["author"]),
            brief(turn["text"], 40),
            turn["detail"],
        ]
        for turn in state["turns"]
    ]
    if rows:
        print_table([["TURN", "BOT", "STATE", "FROM", "TEXT", ""], *rows])
    for ask in state["asks"]:
        say(f"[{ask['id']}] {ask_text(ask)}")
    return None


def config(arguments: Arguments) -> None:
    """Show the settings, or change one. The value `none` resets it."""
    client, name, value = (
        Client(),
        arguments.name and arguments.name.lower().replace("-", "_"),
        arguments.value,
    )
    if value is None:
        settings = client.get("settings")
    else:
        settings = client.call("PATCH", route("settings"), {name: None if value.lower() == "none" else value})
    if name and name not in settings["values"]:
        raise RetinueError(f"There is no setting {name!r}. `retinue config` lists them.")
    values = {key: value for key, value in settings["values"].items() if name in (None, key)}
    print_table(
        [
            [key, "none" if value is None else value, settings["meanings"][key]]
            for key, value in values.items()
        ]
    )


def model(arguments: Arguments) -> None:
    """Show the main profile's model, or connect one. It is tested before it is saved.

    The key is asked for, or read from RETINUE_KEY. `--model` alone keeps the provider, URL and key.
    """
    client = Client()
    state = client.get("model")
    logins = {known["id"]: known["login"] for known in state["providers"]}
    if arguments.list:
        print_table([[p["id"], p["name"], p["login"] or "API key"] for p in state["providers"]])
    elif arguments.id or arguments.url or arguments.model_name or arguments.context:
        takes_key = (arguments.id or arguments.url) and not logins.get(arguments.id)
        key = ask_secret("API key (Enter if it is unchanged or none): ", "RETINUE_KEY") if takes_key else None
        form = {
            "provider": arguments.id,
            "model": arguments.model_name,
            "base_url": arguments.url,
            "key": key,
            "context_length": arguments.context,
        }
        state = client.call("PUT", route("model"), {name: value for name, value in form.items() if value})
        say(f"Connected {state['model']} ({state['provider']}). It answered: {brief(state['reply'])}")
    elif state["connected"]:
        say(f"{state['model']} ({state['provider']})")
    else:
        say("No model is connected. Run `retinue model PROVIDER` or `retinue model --url URL`.")


def doctor(_: Arguments) -> None:
    """Check Hermes, the profiles, the server and the model."""
    from .doctor import examine

    examine()


def add_commands(commands: Any) -> None:
    offer_json(command(commands, "status", status))
    command(commands, "doctor", doctor)
    parser = command(commands, "config", config)
    parser.add_argument("name", metavar="NAME", nargs="?")
    parser.add_argument("value", metavar="VALUE", nargs="?")
    parser = command(commands, "model", model)
    parser.add_argument("id", metavar="PROVIDER", type=str.lower, nargs="?")
    parser.add_argument("--url", help="an OpenAI-compatible server, such as http://localhost:11434/v1")
    parser.add_argument(
        "--model",
        dest="model_name",
        metavar="NAME",
        help="the model to use (default: the provider's own choice)",
    )
    parser.add_argument(
        "--context", metavar="TOKENS", help="its context window, if Hermes detects it wrongly"
    )
    parser.add_argument("--list", action="store_true", help="list the providers")
