"""What Hermes itself does in place of Retinue, for `bots.py`. Each function returns seconds."""

import json
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.workers_subjects import Backend, write_bots
from retinue.scripted.model import ScriptedModel
from tests.support.hermes import scratch_environment, wait_for
from tests.support.server import dm

MEMBERS = ["alice", "bob", "carol"]
HOST_ROOMS = (
    "from tui_gateway import entry, methods_groups; methods_groups.start_hosted_room_service(); entry.main()"
)


@contextmanager
def home(folder, python, script):
    with ScriptedModel(script) as model:
        write_bots(root := folder / "hermes", model, dict.fromkeys(MEMBERS, (2, 0)), python)
        for name in MEMBERS:
            (root / "profiles" / name / "profile.yaml").write_text(
                f"ui_meta: {{hermes-bots: {{title: {name}}}}}"
            )
        yield root, model


def hermes_chat(folder, python, runs):
    """`hermes chat -q`, the whole process."""
    with home(folder, python, lambda _: "ok") as (root, _):
        command = [
            Path(python).with_name("hermes"),
            "-p",
            "alice",
            "chat",
            "-c",
            "Bot Chat",
            "-Q",
            "-q",
            "hi",
        ]
        for _ in range(runs):
            start = time.time()
            subprocess.run(command, env=scratch_environment(root), capture_output=True, check=True)
            yield time.time() - start


def own_delivery(folder, python, runs):
    """Current Hermes' message_agent between two running backends: the call to the target's model request."""
    sent = []

    def script(request):
        if (
            request.prompt.startswith("Hello")
            and not request.tool_result
            and "You are `@alice`" in request.system
        ):
            sent.append(time.time())
            return dm("bob", f"ping {len(sent)}.")
        return "[SILENT]" if request.prompt.startswith("Message from") else "ok"

    with home(folder, python, script) as (root, model), ExitStack() as stack:
        alice, bob = (Backend(root / "profiles" / name, python) for name in ("alice", "bob"))
        stack.callback(alice.close)
        stack.callback(bob.close)
        session = alice.resume()
        bob.turn(bob.resume())
        for backend in (alice, bob):
            threading.Thread(target=backend.process.stdout.read, daemon=True).start()
        for number in range(1, runs + 1):
            alice._send("prompt.submit", session_id=session, text="Hello")
            mark = f"): ping {number}."
            [request, *_] = wait_for(lambda mark=mark: [r for r in model.requests if mark in r.prompt])
            yield request.at - sent[number - 1]
            time.sleep(3)


def hosted_room(folder, python, runs):
    """Current Hermes' own room with its members awake: the message to the third member's model request."""
    with home(folder, python, lambda _: "(pass)") as (root, model):
        quiet = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        backend = subprocess.Popen(
            [python, "-c", HOST_ROOMS], env=scratch_environment(root), cwd=root, **quiet
        )

        def send(method, **params):
            frame = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"room_id": "room"} | params}
            backend.stdin.write(json.dumps(frame).encode() + b"\n")
            backend.stdin.flush()

        try:
            send(
                "groups.create",
                name="Room",
                members=[{"member_id": n, "profile": n, "handle": n} for n in MEMBERS],
            )
            time.sleep(6)
            for number in range(runs + 1):
                model.requests.clear()
                start = time.time()
                send("groups.send", event_id=f"e{number}", payload={"text": "ideas?", "thread_id": "main"})
                wait_for(lambda: len(model.requests) >= 3)
                if number:  # The first wakes them.
                    yield model.requests[2].at - start
                time.sleep(1.5)
        finally:
            backend.kill()
            backend.wait()


def stock_round(folder, python, runs):
    """Three stock backends, each started when its turn comes: the start to the third model request."""
    with home(folder, python, lambda _: "ok") as (root, model):
        for _ in range(runs):
            with ExitStack() as stack:
                start = time.time()
                for name in MEMBERS:
                    stack.callback((backend := Backend(root / "profiles" / name, python)).close)
                    backend.turn(backend.resume())
                yield model.requests[-1].at - start
