"""The conformance check, on copies of the installed Hermes that have been altered as a release might be."""

import asyncio
import importlib.util
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

from retinue.hermes import conformance, installation
from retinue.hermes.safeguards import Safeguard, Verdict
from retinue.scripted.model import ScriptedModel
from retinue.workers.safeguards import FOLDER, verdict_for
from tests.support.hermes import wait_for
from tests.support.server import Server, bot_of, dm, echo
from tests.support.ungated import add_ungated_bot

# Each is added to the end of a module. None removes a name that Retinue patches.
UNGATED = """
import types as _types
_ungated = run_llm_execution_middleware
class _Module(_types.ModuleType):
    run_llm_execution_middleware = property(lambda _: _ungated, lambda *_: None)
__import__("sys").modules[__name__].__class__ = _Module
"""
UNCOUNTED = """
_priced = normalize_usage
normalize_usage = lambda *a, **k: __import__("dataclasses").replace(_priced(*a, **k), input_tokens=0)
"""
UNASKED = "check_all_command_guards = lambda *_, **__: {'approved': True, 'message': None}"
EXPANDED = """
_parse, _expand = parse_context_references, preprocess_context_references
def preprocess_context_references(*arguments, **options):
    globals()["parse_context_references"] = _parse
    return _expand(*arguments, **options)
"""
UNANSWERED = 'clarify_tool = lambda *_, **__: \'{"user_response": ""}\''
OWN_TOOLS = "run_tool_execution_middleware = lambda _, arguments, next_call, **__: next_call(arguments)"


def alter(folder, additions):
    """Put a copy of each of these modules' packages in `folder`, which comes first on the search path."""
    for module, code in additions.items():
        package = module.partition(".")[0]
        if not (folder / package).exists():
            shutil.copytree(Path(importlib.util.find_spec(package).origin).parent, folder / package)
        with (folder / f"{module.replace('.', '/')}.py").open("a") as source:
            source.write(f"\n{code}\n")
    # Hermes puts the folder that has these first on the search path.
    shutil.copytree(Path(importlib.util.find_spec("cron").origin).parent, folder / "cron", dirs_exist_ok=True)
    shutil.copy(importlib.util.find_spec("hermes_bootstrap").origin, folder)


@contextmanager
def serving_altered(folder, additions):
    (release := folder / "release").mkdir()
    alter(release, additions)
    with ScriptedModel(echo) as model:
        server = Server(folder / "hermes", model)
        server.environment["PYTHONPATH"] += f"{os.pathsep}{release}"
        server.environment |= {"RETINUE_WORKERS": "stock", FOLDER: ""}
        for name in ("default", "alice", "bob"):
            server.add_profile(name)
        server.start().set_password()
        try:
            yield server
        finally:
            server.stop()


@pytest.mark.hermes
def test_every_safeguard_holds_on_the_installed_hermes(tmp_path):
    verdict = asyncio.run(verdict_for(tmp_path, installation.fingerprint()))
    assert (verdict.failures, verdict.missing) == ({}, [])


@pytest.mark.hermes
def test_each_broken_safeguard_is_found_by_its_behaviour(tmp_path, monkeypatch):
    additions = {
        "agent.usage_pricing": UNCOUNTED,
        "tools.approval": UNASKED,
        "agent.context_references": EXPANDED,
        "tools.clarify_tool": UNANSWERED,
        "hermes_cli.middleware": OWN_TOOLS,
    }
    alter(tmp_path, additions)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert asyncio.run(conformance.check(tmp_path / "hermes")).failures == {
        Safeguard.SPENDING: "20 of 220 tokens were counted",
        Safeguard.ROUTINES: "20 of 220 tokens were counted",
        Safeguard.APPROVALS: "a dangerous command ran without an approval",
        Safeguard.REFERENCES: "`@file:` in a teammate's message was expanded",
        Safeguard.QUESTIONS: "a question did not arrive",
        Safeguard.MESSAGES: "a call of `message_agent` did not arrive",
    }


@pytest.mark.hermes
def test_after_an_update_that_passes_the_gate_nothing_under_a_budget_runs_and_all_say_why(tmp_path):
    with serving_altered(tmp_path, {"hermes_cli.middleware": ""}) as server:
        assert "Safeguards: all hold on this Hermes." in server.cli("status").stdout
        alter(tmp_path / "release", {"hermes_cli.middleware": UNGATED})

        server.model.script = lambda request: "sent" if request.tool_result else dm("bob", "work")
        turn = server.send("alice", "ask bob")
        server.settle()
        problem = server.get("/status")["safeguards"]["problem"]
        hermes = server.get("/status")["hermes"]
        assert f"fail on Hermes {hermes}: budget, routines (the model was called without Retinue's" in problem
        refused = next(one for one in server.get(f"/traces/{turn['id']}")["turns"] if one["bot"] == "bob")
        assert (refused["state"], refused["reason"]) == ("failed", "unsupported")
        assert set(map(bot_of, server.model.requests)) == {"alice"}, "the owner's own message has no budget"

        server.model.requests.clear()
        server.configure(daily_tokens=1_000_000)
        assert "budget (the model" in server.until(server.send("alice", "hi"))["detail"]
        routine = server.post("/bots/bob/routines", name="Report", prompt="Report", schedule="every 2h")
        server.post(f"/bots/bob/routines/{routine['id']}/run")
        wait_for(lambda: any("routines (the model" in str(item) for item in server.get("/inbox")["items"]))
        assert server.model.requests == []

        assert f"Problem: {problem}" in server.cli("status").stdout
        shown = next(event for event in server.events(0) if event["type"] in ("safeguards", "ready"))
        assert shown["data"] == {"problem": problem}
        doctor = server.cli("doctor")
        assert (doctor.returncode, "problem  Safeguards that fail on" in doctor.stdout) == (1, True)


@pytest.mark.hermes
def test_a_bot_that_spends_without_being_admitted_is_stopped_until_it_is_edited(team):
    add_ungated_bot(team, "loose")
    team.configure(daily_tokens=1_000_000_000)
    try:
        for _ in range(2):
            turn = team.until(team.send("loose", "run sleep 30"))
            assert (turn["state"], "without asking Retinue" in turn["detail"]) == ("failed", True)
        assert (len(team.model.requests), team.ask("alice", "hi")) == (1, "echo: hi")
        assert "fails for loose" in team.get("/status")["safeguards"]["problem"]
        team.add_profile("loose")
        assert (team.ask("loose", "hi"), team.get("/status")["safeguards"]["problem"]) == ("echo: hi", "")
    finally:
        team.configure(daily_tokens=None)
        team.request("DELETE", "/bots/loose")


def test_a_pass_is_remembered_for_its_own_hermes_and_a_failure_is_not(tmp_path, monkeypatch):
    failed, passed = Verdict("1", {Safeguard.BUDGET: "broken"}), Verdict("2")
    results = [failed, passed, failed]

    async def check(_):
        return results.pop(0)

    monkeypatch.setattr(conformance, "check", check)
    monkeypatch.delenv(FOLDER)
    verdicts = [asyncio.run(verdict_for(tmp_path, name)) for name in ("one", "one", "one", "other")]
    assert verdicts == [failed, passed, passed, failed]


def test_an_edit_of_hermes_changes_its_fingerprint(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(installation, "_PARTS", ("made_up_hermes",))
    (tmp_path / "made_up_hermes/__pycache__").mkdir(parents=True)
    (source := tmp_path / "made_up_hermes/__init__.py").write_text("")
    before = installation.fingerprint()
    (tmp_path / "made_up_hermes/__pycache__/compiled.py").write_text("")
    assert installation.fingerprint() == before
    source.write_text("import more")
    assert installation.fingerprint() != before
