import subprocess
import sys

import pytest

from retinue.scripted.home import offline_config, write_offline_home
from tests.support.hermes import scratch_environment, wait_for
from tests.support.providers import Answer
from tests.support.providers.base import CACHED, FRESH, OUTPUT
from tests.support.server import PASSWORD, call

pytestmark = pytest.mark.hermes


def used_by(team, bot):
    return next(row for row in team.get("/usage")["usage"] if row["bot"] == bot)


def test_a_review_of_memory_is_counted_once(team, model):
    model.add_bot(team, "reviewed", memory={"nudge_interval": 2})
    for text in ("one", "two"):
        team.ask("reviewed", text)
    wait_for(lambda: used_by(team, "reviewed")["calls"] >= 3)
    team.ask("reviewed", "three")
    used = used_by(team, "reviewed")
    assert (model.billed, used["calls"], used["tokens"]) == (4, 4, 4 * (FRESH + CACHED + OUTPUT))


def test_calls_without_usage_are_estimated_and_can_spend_a_budget_at_the_owners_price(team, model):
    model.add_bot(team, "unmetered", agent={"max_turns": 1})
    model.script = lambda request: (
        Answer(calls=call("terminal", command="true").calls, has_usage=False)
        if model.billed == 0
        else "Done."
    )
    team.ask("unmetered", "work")
    used = used_by(team, "unmetered")
    assert (used["calls"], used["estimated"], used["cost"]) == (model.billed, used["tokens"], None)
    assert used["fresh"] > len(model.requests[0].system) / 5
    assert "~" in team.cli("usage").stdout
    assert model.model in team.get("/prices")["unpriced"]

    price = "price", model.model, "--input", "1000", "--output", "1000"
    assert "owner's password" in team.cli(*price).stderr
    assert "$1000" in team.cli(*price, RETINUE_PASSWORD=PASSWORD).stdout
    team.request("PUT", "/bots/unmetered/budget", owner=True, usd=1)
    held = team.until(team.send("unmetered", "more"), "held")
    assert "unknown" in team.cli("price", model.model, "--clear", RETINUE_PASSWORD=PASSWORD).stdout
    assert team.until(held)["state"] == "done"


REFUSED_CODEX_TURN = """
import sys
from retinue.hermes.child import metering
from run_agent import AIAgent
asked = []
metering.install(asked.append, print)
route = {"provider": "openai", "api_mode": "codex_app_server", "base_url": sys.argv[1], "api_key": "key"}
agent = AIAgent(model="gpt-5", enabled_toolsets=[], quiet_mode=True, **route)
print(agent.run_conversation("hi")["interrupted"], len(asked))
"""


def test_a_turn_that_the_codex_program_would_run_passes_the_gate(tmp_path, model):
    write_offline_home(home := tmp_path / "hermes", offline_config(model.url))
    command = [
        sys.executable,
        "-c",
        REFUSED_CODEX_TURN,
        model.url,
    ]
    done = subprocess.run(command, env=scratch_environment(home), capture_output=True, text=True)
    assert done.stdout.endswith("True 1\n"), done.stderr
