import pytest

from retinue.scripted.model import Refusal
from tests.support.server import bot_of, call, dm, quiet_config

pytestmark = pytest.mark.hermes


def test_a_bot_can_message_a_teammate_after_a_compaction_in_mid_turn(team):
    model = quiet_config(team.model.url)["model"] | {"context_length": 100_000}
    compression = {"protect_last_n": 3, "protect_first_n": 1, "threshold": 0.95}
    team.add_profile("crammed", {"model": model, "compression": compression})
    for number in range(6):
        team.ask("crammed", f"note {number}\n" + "word " * 9000)
    assert all(request.tools for request in team.model.requests), "it was compacted while it still fitted"
    too_long = Refusal(400, "This model's maximum context length is exceeded.", "context_length_exceeded")
    steps = [call("terminal", command="true"), too_long, dm("bob", "still there?")]

    def script(request):
        if not request.tools:
            return "## Summary\nTHE-SUMMARY"
        return steps.pop(0) if steps and bot_of(request) == "crammed" else "yes"

    team.model.script = script
    team.model.requests.clear()
    team.send("crammed", "go")
    team.settle()
    compacted = next(r for r in team.model.requests if r.tools and "THE-SUMMARY" in str(r.messages))
    assert "message_agent" in compacted.tools
    assert ("@bob", "yes") in team.said("crammed")
    team.request("DELETE", "/bots/crammed")
