import importlib.util
import os
import signal
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from retinue.hermes import launch
from retinue.scripted.model import ScriptedModel
from tests.support.hermes import wait_for
from tests.support.server import Server, echo

pytestmark = [pytest.mark.hermes, pytest.mark.skipif(sys.platform != "linux", reason="Linux forks")]
FORKED = "forked, because the fork server passed its self-check"


def release(folder, code):
    """Write a Hermes into `folder` that is the installed one, but for `code` at the end of one module."""
    folder.mkdir(exist_ok=True)
    for module, addition in {"hermes_bootstrap": "", "toolsets": code}.items():
        source = Path(importlib.util.find_spec(module).origin).read_text()
        (folder / f"{module}.py").write_text(f"{source}\n{addition}\n")


@contextmanager
def running(folder, choice=""):
    """A server whose Hermes is the one in `folder / "release"`, if there is one."""
    with ScriptedModel(echo) as model:
        server = Server(folder / "hermes", model)
        server.environment["RETINUE_WORKERS"] = choice
        server.environment["PYTHONPATH"] += f"{os.pathsep}{folder / 'release'}"
        server.add_profile("default")
        server.start()
        try:
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forks")
    release(folder / "release", "import os; os.environ['RELEASE'] = 'first'")
    (folder / "release/original.py").write_text("def word():\n  return 'old'")
    (folder / "release/importer.py").write_text("from original import word")
    # Hermes imports the two only after its plugins.
    source = Path(importlib.util.find_spec("model_tools").origin).read_text()
    (folder / "release/model_tools.py").write_text(f"{source}\nimport importer\n")
    with running(folder) as server:
        yield server


def kinds(server):
    return {worker["bot"]: worker["kind"] for worker in server.get("/status")["workers"]}


def wake_new(server, bot, text="hi", **files):
    """The reply, and the kind of worker that gave it."""
    server.add_profile(bot, **files)
    return server.ask(bot, text), kinds(server)[bot]


def fork_server(server, bot):
    parent = psutil.Process(server.workers()[bot]).parent()
    assert parent.ppid() == server.process.pid
    return parent


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_workers_are_forked_by_default_and_status_says_so(server):
    assert wake_new(server, "ada") == ("echo: hi", "forked")
    assert f"Workers: {FORKED}." in server.cli("status").stdout
    assert len(server.model.requests) == 1, "the self-check spends none of the person's tokens"
    assert not (server.home / "state.db").exists(), "nor does it run in the main profile"


def test_a_profile_that_changes_how_a_shared_library_loads_gets_a_stock_backend(server):
    assert wake_new(server, "azure", **{".env": "OPENAI_API_TYPE=azure\n"}) == ("echo: hi", "stock")
    assert f"{FORKED}; stock for azure, because it sets OPENAI_API_TYPE" in server.cli("status").stdout
    assert wake_new(server, "azure", **{".env": "OTHER=1\n"}) == ("echo: hi", "forked")
    assert server.get("/status")["worker_kind"] == FORKED


def test_a_module_that_reads_no_profile_is_run_once_and_any_other_by_each_worker(tmp_path):
    code = "import alike, own, os; os.environ['RAN'] = f'{alike.here()}/{own.here()}'"
    release(tmp_path / "release", code)
    # A record of who ran the module, where the self-check does not look.
    note = "import os; __ran__ = os.getpid(); here = lambda: __ran__ == os.getpid()\n"
    (tmp_path / "release/alike.py").write_text(note)
    (tmp_path / "release/own.py").write_text(f"{note}os.getenv('ANY')")
    with running(tmp_path) as server:
        reply, kind = wake_new(server, "ada", "run printenv RAN")
    assert ("False/True" in reply, kind) == (True, "forked")


def test_a_plugin_that_rebinds_what_shared_code_has_imported_gets_a_stock_backend(server):
    rebind = "import original\noriginal.word = lambda: 'new'\n"
    use = "import os, importer\nos.environ['WORD'] = importer.word()\nregister = lambda _: None\n"
    for bot, code, word, kind in (("user", use, "old", "forked"), ("binder", rebind + use, "new", "stock")):
        (server.profile(bot) / "plugins/own").mkdir(parents=True)
        plugin = {"plugins/own/plugin.yaml": "name: own\n", "plugins/own/__init__.py": code}
        server.add_profile(bot, {"plugins": {"enabled": ["own"]}}, **plugin)
        assert (f'"{word}"' in server.ask(bot, "run printenv WORD"), kinds(server)[bot]) == (True, kind)
    assert "stock for binder, because one of its plugins rebinds original.word" in server.cli("status").stdout


def test_a_profile_with_a_time_zone_of_its_own_gets_a_stock_backend(server):
    reply, kind = wake_new(server, "tokyo", "run date +%z", **{".env": "TZ=JST-9\n"})
    assert ("+0900" in reply, kind) == (True, "stock")


def test_a_worker_that_cannot_start_says_why_and_harms_no_other(server):
    (server.profile("broken") / "plugins/crash").mkdir(parents=True)
    crash = "import os; os.write(2, b'out of luck\\n'); os._exit(3)"
    plugin = {"plugins/crash/plugin.yaml": "name: crash\n", "plugins/crash/__init__.py": crash}
    server.add_profile("broken", {"plugins": {"enabled": ["crash"]}}, **plugin)
    turn = server.until(server.send("broken", "hi"))
    assert (turn["state"], turn["reason"], "out of luck" in turn["detail"]) == ("failed", "offline", True)
    assert wake_new(server, "whole") == ("echo: hi", "forked")


def test_bots_outlive_the_fork_server_and_the_next_wake_starts_another(server):
    wake_new(server, "before")
    pid = server.workers()["before"]
    fork_server(server, "before").kill()
    wait_for(lambda: "the fork server has ended" in server.get("/status")["worker_kind"])
    assert (server.ask("before", "still?"), server.workers()["before"]) == ("echo: still?", pid)
    assert wake_new(server, "next") == ("echo: hi", "stock")
    assert wake_new(server, "later") == ("echo: hi", "forked")


def test_after_an_update_the_next_wake_runs_the_new_hermes(server):
    reply, kind = wake_new(server, "old", "run printenv RELEASE")
    assert ("first" in reply, kind) == (True, "forked")
    outdated = fork_server(server, "old")
    release(server.home.parent / "release", "import os; os.environ['RELEASE'] = 'second'")
    for bot, expected in (("updated", "stock"), ("forked-anew", "forked")):
        reply, kind = wake_new(server, bot, "run printenv RELEASE")
        assert ("second" in reply, kind) == (True, expected)
    assert gone(outdated)


def test_a_fork_that_hangs_through_a_server_crash_is_ended_at_the_next_start(server):
    wake_new(server, "stuck")
    stuck, parent = psutil.Process(server.workers()["stuck"]), fork_server(server, "stuck")
    stuck.send_signal(signal.SIGSTOP)
    server.kill()
    wait_for(lambda: gone(parent))
    server.restart()
    wait_for(lambda: gone(stuck))


LIBRARY = "import threading; threading.Thread(target=threading.Event().wait, daemon=True).start()"
# A Hermes that asks for less when it finds a library loaded ahead of it.
PARTICULAR = "import sys; 'openai.resources' in sys.modules and _HERMES_CORE_TOOLS.remove('terminal')"


@pytest.mark.parametrize(
    ("code", "why"),
    [("import busy", "a library starts a thread"), (PARTICULAR, "sends the model a different request")],
)
def test_a_release_that_fails_the_self_check_gets_stock_backends(tmp_path, code, why):
    release(tmp_path / "release", code)
    (tmp_path / "release/busy.py").write_text(LIBRARY)
    (metadata := tmp_path / "release/busy-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: busy\nVersion: 1\n")
    (metadata / "top_level.txt").write_text("busy\n")
    with running(tmp_path) as server:
        assert wake_new(server, "ada") == ("echo: hi", "stock")
        phrase = server.get("/status")["worker_kind"]
        assert phrase.startswith("stock, because the fork server failed its self-check") and why in phrase
        assert [child.pid for child in psutil.Process(server.process.pid).children()] == [
            server.workers()["ada"]
        ]


def test_a_search_path_that_changes_during_the_self_check_does_not_fail_it(tmp_path):
    release(tmp_path / "release", "import late")
    # A library that leaves a file beside itself when the fork server imports it, the second to do so.
    (tmp_path / "release/late.py").write_text(
        "import pathlib\nhere = pathlib.Path(__file__).parent\n"
        "(here / ('second' if (here / 'first').exists() else 'first')).touch()"
    )
    (metadata := tmp_path / "release/late-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: late\nVersion: 1\n")
    (metadata / "top_level.txt").write_text("late\n")
    with running(tmp_path) as server:
        assert wake_new(server, "ada") == ("echo: hi", "forked")


def test_the_switch_forces_stock_backends_and_refuses_other_words(tmp_path):
    with running(tmp_path, "stock") as server:
        assert "Workers: stock, because RETINUE_WORKERS=stock is set." in server.cli("status").stdout
        assert server.descendants() == []
    refused = server.cli("up", "--port", "0", RETINUE_WORKERS="fast")
    assert (refused.returncode, "Set it to fork or stock" in refused.stderr) == (1, True)


def test_a_server_stopped_during_the_self_check_leaves_nothing_running(tmp_path):
    with running(tmp_path) as server:
        processes = wait_for(lambda: len(found := server.descendants()) > 1 and found)
        server.send("default", "hi")
    assert server.process.returncode == 0
    wait_for(lambda: all(map(gone, processes)))


def test_the_launching_profiles_scratch_folder_reaches_no_worker(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", "/var/tmp")
    assert launch.environment(tmp_path)["TMPDIR"] == "/var/tmp"
    monkeypatch.setenv("HERMES_SCRATCH_DIR", "/var/tmp")
    assert "TMPDIR" not in launch.environment(tmp_path)
