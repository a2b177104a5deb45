"""A message to a bot on another machine, and the roster of many machines, each beside its baseline.

    python -m benchmarks.machines

Runs on the Hermes of this interpreter, on loopback. Figures are medians, with a model that answers at once.
"""

import json
import statistics
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil

from retinue.machines.protocol import SECONDS_BETWEEN_PINGS
from tests.retinue.machines.network import connect
from tests.support.hermes import wait_for
from tests.support.server import bot_of, dm, serving

RUNS, MACHINES, BOTS = 11, 20, 50


def report(label, ours, baseline, against):
    ours, baseline = statistics.median(ours), statistics.median(baseline)
    print(f"{label:52}{ours * 1000:7.1f} ms  {ours / baseline:5.2f}x the {baseline * 1000:.1f} ms {against}")


def delivery(here, there, target):
    """From the model's tool call to the target's model request, and to the request that has the reply."""
    times, answered = {}, threading.Event()

    def script(request):
        if request.prompt == "go" and not request.tool_result:
            times["sent"] = time.time()
            return dm(target, "ping")
        if bot_of(request) == target.partition("@")[0]:
            times["delivered"] = request.at
            return "pong"
        if request.prompt.startswith("Reply from"):
            times["answered"] = request.at
            answered.set()
        return "[SILENT]"

    here.model.script = there.model.script = script
    here.send("alice", "go")
    assert answered.wait(120)
    time.sleep(0.35)
    return times["delivered"] - times["sent"], times["answered"] - times["sent"]


def messages(here, there):
    connect(here, "there", there.url, "here")
    runs = [[delivery(here, there, target) for target in ("near", "far")] for _ in range(RUNS + 1)][1:]
    for index, label in enumerate(["DM to an awake remote bot", "The same, until the sender has the reply"]):
        report(label, [far[index] for _, far in runs], [near[index] for near, _ in runs], "of a local one")
    here.request("DELETE", "/machines/there")


class Simulated(BaseHTTPRequestHandler):
    """The two routes that a roster needs. Once its server is `frozen`, it takes requests and answers none."""

    def do_GET(self):
        if self.server.frozen.is_set():
            threading.Event().wait()
        self.send_response(200)
        self.end_headers()
        if self.path == "/v1/capabilities":
            self.wfile.write(b'{"features": {"retinue": true}}')
            return
        bots = [
            {"name": f"bot-{n}", "title": f"Bot {n}", "description": f"Does job {n}"} for n in range(BOTS)
        ]
        frame = {"bots": bots, "names": [bot["name"] for bot in bots], "scopes": ["message"]}
        with suppress(OSError):
            self.wfile.write(f"data: {json.dumps(frame)}\n\n".encode())
            while not self.server.frozen.wait(SECONDS_BETWEEN_PINGS):
                self.wfile.write(b"data: {}\n\n")

    def log_message(self, *_):
        pass


def rosters(here):
    def reads():
        times = []
        for _ in range(100):
            start = time.time()
            here.http.get("/bots").raise_for_status()
            times.append(time.time() - start)
        return times

    alone, frozen = reads(), threading.Event()
    for number in range(MACHINES):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Simulated)
        server.frozen = frozen
        threading.Thread(target=server.serve_forever, args=[60], daemon=True).start()
        here.post("/machines", name=f"m{number}", url=f"http://127.0.0.1:{server.server_port}", key="key")
    answering = reads()
    report(f"Roster with {MACHINES} machines of {BOTS} bots", answering, alone, "with none")

    here.configure(idle_minutes=0.0001)
    wait_for(lambda: not here.workers())
    time.sleep(2)
    process = psutil.Process(here.process.pid)
    process.cpu_percent()
    time.sleep(SECONDS_BETWEEN_PINGS)
    print(f"{'Idle server that watches them':52}{process.cpu_percent():7.2f} % of a core")

    frozen.set()
    wait_for(lambda: all(machine["state"] != "online" for machine in here.get("/machines")["machines"]))
    assert sum("machine" in bot for bot in here.get("/bots")["bots"]) == MACHINES * BOTS
    report("The same roster while no machine answers", reads(), answering, "while all do")


def main():
    with tempfile.TemporaryDirectory(prefix="retinue-benchmark-") as folder, ExitStack() as stack:
        here = stack.enter_context(serving(Path(folder) / "here", "alice", "near"))
        print(f"Hermes {here.get('/status')['hermes']}")
        with serving(Path(folder) / "there", "far") as there:
            messages(here, there)
        rosters(here)


if __name__ == "__main__":
    main()
