"""The same profile and the same turns, once in a stock backend and once in a forked worker."""

import difflib
import json
import re
import shutil
import sys

import pytest

from retinue.scripted.model import ScriptedModel
from tests.support.server import Server, echo

pytestmark = [pytest.mark.hermes, pytest.mark.skipif(sys.platform != "linux", reason="Linux forks")]

# Settings that Hermes reads once, as a module is imported.
ENV = """
TERMINAL_MAX_FOREGROUND_TIMEOUT=777
HERMES_CHECKPOINT_TIMEOUT=41
BROWSER_INACTIVITY_TIMEOUT=123
HERMES_YOLO_MODE=1
HERMES_REDACT_SECRETS=false
"""
PLUGINS = {"enabled": ["witness"], "auto_update_check_hours": 0, "hook_callback_timeout": 150}
CONFIG = {"command_allowlist": ["recursive delete"], "plugins": PLUGINS}
TURNS = ["hello", "run echo one", 'Привет 👋 \\ "quoted"', "witness"]
UNLIKE = re.compile(
    # Python's own records of imports and threads, and values made by chance.
    r"(sys|posix|linecache|threading):|.*:\w*(_HASH|_NONCE|_SECRET|_ID|_TOKEN)$"
    # Where coloured tracebacks start from, a function that only reads certificates, and an unused alias.
    r"|rich:_IMPORT_CWD|ssl:create_connection|.*urllib3.util:SSLContext$"
)
# Its hook writes down the process, and the globals and class attributes of every module.
WITNESS = """
import json, locale, logging, os, pathlib, re, signal, sys, tempfile, types

def describe(value, depth=3):
    kind = type(value)
    if kind in (str, bytes, int, bool, re.Pattern, type(None)) or issubclass(kind, pathlib.PurePath):
        return repr(value)
    if kind in (tuple, list, set, frozenset) and depth:
        items = [describe(item, depth - 1) for item in list(value)]
        return str(items if kind in (tuple, list) else sorted(items))
    if kind is dict and depth:
        return str(sorted((describe(k, depth - 1), describe(v, depth - 1)) for k, v in list(value.items())))
    if kind is types.FunctionType:
        return f"{value.__code__.co_filename}:{value.__code__.co_name}"
    named = value if issubclass(kind, type) else kind
    return " < ".join(base.__qualname__ for base in named.__mro__)

def changes_with_time(name, value):
    private = name.startswith("_")
    counter = name.islower() and type(value) in (int, bool, str, tuple, type(None))
    return name.startswith("__") or private and (counter or type(value) in (dict, list))

def witness(user_message, **_):
    if user_message != "witness":
        return
    modules = {}
    for name, module in sys.modules.copy().items():
        modules[name] = state = {}
        for key, value in dict(getattr(module, "__dict__", {})).items():
            if not changes_with_time(key, value):
                state[key] = describe(value)
            if issubclass(type(value), type) and value.__module__ == name:
                members = vars(value).copy().items()
                state |= {f"{key}.{k}": describe(v) for k, v in members if not changes_with_time(k, v)}
    process = {
        "environment": {**os.environ, "RETINUE_WORKER": None, "RETINUE_WORKERS": None},
        "signals": {number.name: describe(signal.getsignal(number)) for number in signal.Signals},
        "folders": [os.getcwd(), tempfile.gettempdir(), *sys.path],
        "leads its session": os.getsid(0) == os.getpid(),
        "flags": [sys.argv[1:], str(sys.flags), locale.setlocale(locale.LC_ALL), sys.stdin.encoding],
        "log handlers": [type(handler).__name__ for handler in logging.root.handlers],
    }
    seen = {"pid": os.getpid(), "process": process, "modules": modules}
    pathlib.Path("seen.json").write_text(json.dumps(seen))

def register(ctx):
    ctx.register_hook("pre_llm_call", witness)
"""


def blur(text):
    """Without the ids and times that differ between any two runs."""
    return re.sub(
        r"[0-9a-f_-]*\d[0-9a-f_-]{7,}|\b[0-9a-f]{8}\b|call_\w+|(started|written on):[^\\]*"
        r"|(?<=\[)\w{3} [\d-]{10} \d\d:\d\d",
        "#",
        text,
    )


def live(home, model, kind):
    shutil.rmtree(home, ignore_errors=True)
    server = Server(home, model)
    server.environment["RETINUE_WORKERS"] = kind
    server.add_profile("default")
    (server.profile("ada") / "plugins/witness").mkdir(parents=True)
    plugin = {"plugins/witness/plugin.yaml": "name: witness\n", "plugins/witness/__init__.py": WITNESS}
    # The probe of the installed Pythons times out on a busy machine.
    config = CONFIG | {"agent": {"environment_probe": False}}
    server.add_profile("ada", config, **plugin, **{".env": ENV})
    model.requests.clear()
    server.start()
    try:
        replies = [server.ask("ada", text) for text in TURNS]
        assert server.get("/status")["workers"][0]["kind"].startswith(kind)
    finally:
        server.stop()
    seen = json.loads((server.profile("ada") / "workspace/seen.json").read_text())
    requests = [
        json.loads(blur(json.dumps(request.body["messages"], ensure_ascii=False)))
        for request in model.requests
    ]
    return seen | {
        "replies": replies,
        "messages": requests,
        "rest": [request.body | {"messages": None} for request in model.requests],
    }


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    with ScriptedModel(echo) as model:
        home = tmp_path_factory.mktemp("sameness") / "hermes"
        return live(home, model, "stock"), live(home, model, "fork")


@pytest.mark.parametrize("what", ["replies", "messages", "rest", "process"])
def test_the_turns_and_the_process_are_the_same(runs, what):
    texts = [blur(json.dumps(run[what], indent=1, sort_keys=True)).splitlines() for run in runs]
    assert not "\n".join(difflib.unified_diff(*texts))


def test_settings_that_hermes_reads_at_import_are_the_profiles(runs):
    modules = runs[1]["modules"]
    assert modules["tools.terminal_tool"]["FOREGROUND_MAX_TIMEOUT"] == "777"
    assert modules["tools.approval"]["_YOLO_MODE_FROZEN"] == "True"
    assert "recursive delete" in modules["tools.approval"]["_permanent_approved"]
    assert "profiles/ada/skills" in modules["tools.skills_tool"]["SKILLS_DIR"]


def test_module_state_is_the_same(runs):
    stock, forked = (
        {
            f"{module}:{name}": value
            for module, state in run["modules"].items()
            for name, value in state.items()
        }
        for run in runs
    )
    pids = re.compile(rf"\b({runs[0]['pid']}|{runs[1]['pid']})\b")
    shared = {name for name in stock.keys() & forked.keys() if not UNLIKE.match(name)}
    assert len(shared) > 30_000

    def essence(value):
        """Sorted, because what is built from a set has another order in each process."""
        return sorted(blur(pids.sub("", value)))

    tuned = {name for name in shared if re.search("child/(tuning|fork)", forked[name])}
    differing = [
        f"{name}: {stock[name][-200:]} | {forked[name][-200:]}"
        for name in sorted(shared - tuned)
        if stock[name] != forked[name] and essence(stock[name]) != essence(forked[name])
    ]
    assert not differing, "\n".join(differing)
