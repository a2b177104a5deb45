"""Approvals, web research, triggers, delegation and other machines, at the usual size and at ten times it.

    python -m benchmarks.features [--factors 1 10] [--only WORD]

Figures are medians in milliseconds, with a model that answers at once.
"""

import argparse
import random
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import httpx

from benchmarks.bots import timed
from benchmarks.sizes_home import WORDS, prose, write_chat
from retinue.hermes.documents import edit_yaml
from retinue.scripted.model import Reply
from tests.retinue.machines.network import connect, grant
from tests.support.hermes import wait_for
from tests.support.server import PASSWORD, bot_of, call, echo, plugin_call, serving
from tests.telem_web.servers import KEY, Site, Telem, row

RUNS = 5
chance = random.Random(2027)


def paragraphs(characters):
    return [" ".join(chance.choices(WORDS, k=80)) for _ in range(characters // 550)]


def article(characters):
    body = "".join(f"<p>{text.replace('<', '')}</p>" for text in paragraphs(characters))
    return f"<html><title>News</title><body><nav><a href='/'>Home</a></nav><article>{body}</article></body>"


def run(server, *words):
    done = server.cli(*words, RETINUE_PASSWORD=PASSWORD)
    assert done.returncode == 0, done.stderr


def allow_loopback(server, bot):
    with edit_yaml(server.profile(bot) / "config.yaml") as config:
        config["security"]["allow_private_urls"] = True


def tool_seconds(server, bot, reply, expected):
    """From the model's call of a tool to the request that holds its result."""
    server.model.script = lambda request: "Done." if request.tool_result else reply(request)
    server.ask(bot, "go")
    asked, answered = server.model.requests[-2:]
    assert expected in answered.tool_result, answered.tool_result[:500]
    return answered.at - asked.at


def approvals(server, factor, stack):
    folders = " ".join(str(server.home.parent / f"old-{n}") for n in range(5 * factor))
    server.add_profile("careful", {"approvals": {"mode": "manual"}})
    server.ask("careful", "hello")
    server.model.script = lambda r: (
        "Done." if r.tool_result else call("terminal", command=f"rm -rf {folders}")
    )
    for interface, approve in {
        "the API": lambda id: server.request("POST", f"/inbox/{id}", owner=True, action="approve"),
        "the CLI": lambda id: run(server, "inbox", id, "approve"),
    }.items():
        shown, resumed = [], []
        for _ in range(RUNS):
            turn = server.send("careful", "go")
            [item] = wait_for(lambda: server.get("/inbox")["items"])
            shown.append(item["created"] - server.model.requests[-1].at)
            start = time.time()
            approve(item["id"])
            server.until(turn)
            resumed.append(server.model.requests[-1].at - start)
        yield f"Approving through {interface}, to the next model request", resumed
    yield f"A command with {5 * factor} paths, to its inbox item", shown


def research(server, factor, stack):
    telem, site = stack.enter_context(Telem()), stack.enter_context(Site())
    telem.results = {"exa": lambda query: [row(f"{site.url}/{hash(query)}/{n}", query) for n in range(5)]}
    for bot in ("keyed", "keyless"):
        server.add_profile(bot)
        allow_loopback(server, bot)
        run(server, "research", bot, "on")
    (server.profile("keyed") / ".env").write_text(f"TELEM_API_KEY={KEY}\nTELEM_BASE_URL={telem.url}\n")

    def search(request):
        return plugin_call(request, "telem_search", queries=[prose(chance, 8) for _ in range(3 * factor)])

    def fetch(request):
        urls = [site.add(f"/{chance.random()}", article(20_000 * factor)) for _ in range(3)]
        return plugin_call(request, "telem_fetch", urls=urls)

    for label, bot, reply, expected in (
        (f"A search with {3 * factor} queries", "keyed", search, site.url),
        (f"Reading three pages of {20 * factor} kB with no key", "keyless", fetch, "News"),
    ):
        first, *later = (tool_seconds(server, bot, reply, expected) for _ in range(RUNS + 1))
        yield f"{label}, a bot's first", [first]
        yield f"{label}, later", later


def until_model_is_asked(server, action):
    server.settle()
    server.model.requests.clear()
    start = time.time()
    action()
    return wait_for(lambda: server.model.requests)[0].at - start


def triggers(server, factor, stack):
    form = {"name": "Hook", "prompt": "Report.", "schedule": "on webhook"}
    hook = server.request("POST", "/bots/alice/routines", owner=True, **form)["webhook"]
    client = stack.enter_context(httpx.Client(headers={"Authorization": f"Bearer {hook['secret']}"}))

    def deliver():
        client.post(hook["url"], json=paragraphs(80_000 * factor)).raise_for_status()

    times = [until_model_is_asked(server, deliver) for _ in range(RUNS)]
    yield f"A webhook of {80 * factor} kB, to the model request", times


def delegation(server, factor, stack):
    for name in (team := [f"helper-{n}" for n in range(3 * factor)]):
        server.add_profile(name)
    server.configure(awake_bots=len(team) + 1)

    def script(request):
        if request.prompt == "go":
            return Reply(calls=[("message_agent", {"target": name, "message": "News?"}) for name in team])
        return "All have answered." if bot_of(request) == "alice" else prose(chance, 200)

    server.model.script = script
    _, *awake = timed(lambda: run(server, "send", "alice", "go", "--wait"), 4)
    yield f"`send --wait` to a bot that asks {len(team)} awake teammates", awake


def programs(server, factor, stack):
    headers = {"Authorization": f"Bearer {grant(server, 'program')}"}
    client = stack.enter_context(httpx.Client(base_url=server.url, headers=headers, timeout=120))
    server.model.script = lambda _: Reply([f"{word} " for word in chance.choices(WORDS, k=300 * factor)])
    body = {"model": "alice", "stream": True, "messages": [{"role": "user", "content": "go"}]}
    _, *awake = timed(lambda: client.post("/v1/chat/completions", json=body).raise_for_status(), RUNS + 1)
    yield f"A streamed answer of {300 * factor} words through OpenAI's API", awake


def machines(server, factor, stack):
    (folder := server.home.parent / "homelab").mkdir()
    homelab = stack.enter_context(serving(folder, "scout"))
    write_chat(homelab, "long", 500 * factor, chance)
    homelab.get("/chats/long")
    yield "`machine add`", list(timed(lambda: connect(server, "homelab", homelab.url, "laptop"), 3))
    opening = timed(lambda: wait_for(lambda: server.get("/chats/long@homelab")["entries"]), 1)
    yield f"A remote chat of {500 * factor} messages, the first time", list(opening)
    yield "The same, later", list(timed(lambda: server.get("/chats/long@homelab"), RUNS))
    server.ask("scout", "hello")
    yield "`send` to a remote bot", list(timed(lambda: run(server, "send", "scout", "hello"), RUNS))
    (file := folder / "data.bin").write_bytes(chance.randbytes(2_000_000 * factor))
    sending = timed(lambda: run(server, "send", "scout", "hello", "--attach", file), 3)
    yield f"The same with a file of {2 * factor} MB", list(sending)
    yield "`routines` of a remote bot", list(timed(lambda: run(server, "routines", "scout"), RUNS))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--factors", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--only", default="", metavar="WORD")
    arguments = parser.parse_args()
    features = [approvals, research, triggers, delegation, programs, machines]
    for factor in arguments.factors:
        print(f"{factor} times the usual size")
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            server = stack.enter_context(serving(folder, "alice"))
            server.configure(max_turns=1000)
            for feature in (one for one in features if arguments.only in one.__name__):
                server.settle()
                server.model.script = echo
                for label, times in feature(server, factor, stack):
                    print(f"{statistics.median(times) * 1000:10.0f}  {label}", flush=True)


if __name__ == "__main__":
    main()
