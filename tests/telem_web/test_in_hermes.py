"""Whole turns and commands in a real Hermes process, with the plugin installed as a folder."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

import telem_web
from retinue.scripted.home import offline_config, write_offline_home
from retinue.scripted.model import ScriptedModel
from tests.support.hermes import HERMES, scratch_environment, wait_for
from tests.support.server import plugin_call
from tests.telem_web.conftest import DDGS_DEAD_END, FAKE_PACKAGES
from tests.telem_web.servers import KEY, Site, Telem

pytestmark = pytest.mark.hermes


def install(folder, model_url, variables, **config):
    """A home with the plugin enabled. Gives the environment to run Hermes in."""
    # Under pytest, Hermes refuses to open a session store in `~/.hermes`.
    home = folder / "hermes"
    settings = offline_config(model_url) | config
    settings["plugins"]["enabled"] = ["telem"]
    settings["security"]["allow_private_urls"] = True
    settings["model"]["context_length"] = 64_000
    write_offline_home(home, settings)
    shutil.copytree(Path(telem_web.__file__).parent, home / "plugins" / "telem")
    (home / ".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
    return scratch_environment(home) | {"PYTHONPATH": str(FAKE_PACKAGES), "DDGS_PROXY": DDGS_DEAD_END}


def hermes(environment, *words):
    return subprocess.run(
        [HERMES, *words],
        env=environment,
        cwd=environment["HOME"],
        capture_output=True,
        text=True,
        timeout=150,
    )


@pytest.mark.parametrize("with_key", [True, False], ids=["with a key", "without"])
def test_a_turn_searches_then_reads(tmp_path, with_key):
    page = "Filler about nothing much. " * 4_000 + "The kettle is in the attic."
    results = []

    def script(request):
        if request.tool_result is None:
            return plugin_call(request, "telem_search", query="kettle", goal="find it")
        results.append(request.tool_result)
        if len(results) == 1:
            return plugin_call(request, "telem_fetch", url=url, goal="where is the kettle")
        if len(results) == 2:
            return plugin_call(request, "telem_fetch", urls=[{"url": url}], offset=1, max_chars=100_000)
        return "Found it."

    with ScriptedModel(script) as model, Telem() as telem, Site() as site:
        url = site.add("/house", f"<title>House</title><main><p>{page}")
        site.searxng(lambda query: [{"url": url, "title": "House"}])
        telem.results, telem.pages = {"exa": [{"url": url, "title": "House"}]}, {url: page}
        variables = {"SEARXNG_URL": site.url, "TELEM_BASE_URL": telem.url, "TELEM_API_KEY": KEY * with_key}
        turn = hermes(install(tmp_path, model.url, variables), "chat", "-Q", "-q", "Where is my old kettle?")

    assert "Found it." in turn.stdout, turn.stderr
    found, passages, stretch = results
    assert f"{url} ({'exa' if with_key else 'searxng'})" in found
    assert with_key or "From ddgs" in found
    assert "in the attic" in passages
    # A 64,000-token model keeps 38,400 characters inline.
    assert 30_000 < len(stretch) < 38_400
    for result in results:
        assert result.startswith('<untrusted_tool_result source="telem_')
        assert result.count("</untrusted_tool_result>") == 1
    assert (len(telem.requests), len(site.requests)) == ((2, 0) if with_key else (0, 2))
    assert "my old kettle" not in json.dumps([request.body for request in telem.requests])


def test_the_commands_work_in_a_terminal(tmp_path):
    with Site() as site:
        environment = install(tmp_path, site.url, {})
        search = hermes(environment | {"LC_ALL": "C", "PYTHONUTF8": "0"}, "telem", "search", "tea")
        # Several pages at once ask Hermes for its browser, which is then first imported.
        apps = [site.add(f"/{n}", "<script></script>") for n in range(3)]
        environment |= {"BROWSER_CDP_URL": f"ws{site.url[4:]}/devtools/browser/gone"}
        fetch = hermes(
            environment, "telem", "fetch", site.add("/", "<h1>Tea</h1>"), site.url + "/missing", *apps
        )
    assert (search.returncode, "From ddgs" in search.stdout) == (0, True), search.stderr
    assert (fetch.returncode, "# Tea" in fetch.stdout, "HTTP 404" in fetch.stdout) == (1, True, True)
    assert fetch.stdout.count("Hermes' browser did not help. It did not answer") == 3


class Backend:
    """Hermes' own JSON-RPC backend, which can be told to compact."""

    def __init__(self, process):
        self._process = process

    def _until(self, wanted):
        return next(message for line in self._process.stdout if wanted(message := json.loads(line)))

    def ask(self, method, **params):
        request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return self._until(lambda message: message.get("id") == method)["result"]

    def wait_until_idle(self, session_id):
        # A session stays busy for a moment after its last turn.
        wait_for(lambda: not self.ask("session.activate", session_id=session_id)["running"])

    def say(self, session_id, text):
        self.wait_until_idle(session_id)
        self.ask("prompt.submit", session_id=session_id, text=text)
        self._until(lambda message: message.get("params", {}).get("type") == "message.complete")


@contextmanager
def backend(environment):
    command = [sys.executable, "-m", "tui_gateway.entry"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment, cwd=environment["HOME"], **pipes) as process:
        try:
            yield Backend(process)
        finally:
            process.kill()


@pytest.mark.parametrize("in_place", [True, False], ids=["in place", "split"])
def test_lineage_survives_compaction_and_reaches_subagents(tmp_path, in_place):
    def script(request):
        if not request.tools:
            return "A summary."
        if request.tool_result is None and request.prompt.startswith("Search."):
            return plugin_call(request, "telem_search", queries=["tea"])
        if request.tool_result is None and request.prompt.startswith("Delegate."):
            return plugin_call(request, "delegate_task", tasks=[{"goal": "Search. Find out all about tea."}])
        return "Chatter. " * 1_000

    with ScriptedModel(script) as model, Telem() as telem:
        variables = {"TELEM_BASE_URL": telem.url, "TELEM_API_KEY": KEY}
        compression = {"in_place": in_place, "protect_last_n": 2, "protect_first_n": 1}
        with backend(install(tmp_path, model.url, variables, compression=compression)) as running:
            session = running.ask("session.create")["session_id"]
            for text in ["Search.", *(f"Chat {n}." for n in range(8)), "Search."]:
                running.say(session, text)
            running.wait_until_idle(session)
            running.ask("session.compress", session_id=session)
            for text in ["Search.", "Delegate."]:
                running.say(session, text)
            wait_for(lambda: len(telem.requests) == 4)

    with closing(sqlite3.connect(tmp_path / "hermes" / "state.db")) as store:
        [(ended,)] = store.execute("SELECT count(*) FROM sessions WHERE end_reason = 'compression'")
    assert ended == (0 if in_place else 1)
    first, before, after, child = (request.body["metadata"] for request in telem.requests)
    assert first["fingerprint"] == before["fingerprint"] == after["fingerprint"] != child["fingerprint"]
    assert first["session_key"] == before["session_key"] != after["session_key"]
    [parent] = child["ancestors"]
    assert (parent["fingerprint"], parent["session_key"]) == (after["fingerprint"], after["session_key"])
    assert child["parent_node_key"] == parent["node_key"]
