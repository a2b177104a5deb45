import json
import time
from datetime import datetime

import pytest

from tests.support.hermes import wait_for
from tests.support.server import OPEN, call, echo, serving


def script(request):
    """A routine whose task is `say TEXT` or `run COMMAND` does that. A chat is echoed."""
    if "scheduled cron job" not in request.prompt or request.tool_result is not None:
        return echo(request)
    task = next(line for line in request.prompt.splitlines() if line.startswith(("say ", "run ")))
    return call("terminal", command=task[4:]) if task.startswith("run ") else task[4:]


class Bot:
    """One bot's routines, on a server that other tests use too."""

    def __init__(self, server, name):
        self.server, self.name = server, name
        self.home = server.profile(name)
        self.path = f"/bots/{name}/routines"

    def new(self, prompt, schedule="every 1h", name="News", **more):
        return self.server.post(self.path, name=name, prompt=prompt, schedule=schedule, **more)

    def jobs(self):
        return json.loads((self.home / "cron/jobs.json").read_text())["jobs"]

    def make_due(self, seconds_ago=0):
        at = datetime.fromtimestamp(time.time() - seconds_ago).astimezone().isoformat()
        draft = self.home / "cron/jobs.draft"
        draft.write_text(json.dumps({"jobs": [job | {"next_run_at": at} for job in self.jobs()]}))
        draft.replace(self.home / "cron/jobs.json")

    def runs(self, name="News"):
        """Oldest first."""
        return self.server.get(f"{self.path}/{name}/runs")["runs"][::-1]

    def start(self, name="News"):
        return self.server.post(f"{self.path}/{name}/run")["run"]

    def until(self, run, *states):
        """The run, once it is in one of the states, or with none given once it has ended and landed."""

        def reached():
            now = self.server.get(f"/routine-runs/{run['id']}")
            settled = now["state"] not in (*OPEN, "held") and now["delivery"] != "pending"
            assert not (states and settled) or now["state"] in states, now
            return now if (now["state"] in states if states else settled) else None

        return wait_for(reached, 120)

    def run(self, name="News"):
        return self.until(self.start(name))

    def history(self, count):
        wait_for(lambda: len(self.runs()) >= count)
        return [self.until(run) for run in self.runs()]

    def items(self):
        return [item for item in self.server.get("/inbox")["items"] if item["bot"] == self.name]

    def item(self, kind):
        return wait_for(lambda: [item for item in self.items() if item["kind"] == kind])[0]

    def act(self, item, action):
        self.server.request("POST", f"/inbox/{item['id']}", owner=True, action=action)

    def hermes(self, *arguments):
        done = self.server.hermes("-p", self.name, *arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def said(self):
        return [text for _, text in self.server.said(self.name)]

    def limit(self, tokens):
        self.server.request("PUT", f"/bots/{self.name}/budget", owner=True, tokens=tokens)


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("routines")) as server:
        yield server


@pytest.fixture
def bot(server):
    if server.process.poll() is not None:
        server.restart()
    name = f"bot{len(server.get('/bots')['bots'])}"
    server.configure(timezone=None)
    server.add_profile(name)
    server.reset()
    server.model.script = script
    return Bot(server, name)
