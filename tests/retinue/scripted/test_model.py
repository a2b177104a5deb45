import subprocess

import pytest

from retinue.scripted.home import offline_config, write_offline_home
from retinue.scripted.model import Reply, ScriptedModel
from tests.support.hermes import HERMES, scratch_environment


@pytest.mark.hermes
def test_hermes_runs_a_tool_turn_against_the_scripted_model(tmp_path):
    def script(request):
        if request.tool_result is None:
            return Reply(calls=[("terminal", {"command": "expr 6 \\* 7"})])
        return f"The tool said {request.tool_result}"

    home = tmp_path / "hermes"
    with ScriptedModel(script) as model:
        write_offline_home(home, offline_config(model.url))
        command = [HERMES, "chat", "-Q", "-q", "multiply"]
        done = subprocess.run(command, env=scratch_environment(home), capture_output=True, text=True)
    assert '"output": "42"' in done.stdout
