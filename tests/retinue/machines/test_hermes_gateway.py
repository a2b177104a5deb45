"""Retinue's peer commands against the API server of this interpreter's real Hermes gateway."""

import json
import threading
from types import SimpleNamespace

import httpx
import pytest

from retinue.scripted.model import ScriptedModel
from tests.retinue.machines.network import (
    Cable,
    asking,
    has_peer_command,
    machine,
    prompts,
    roster,
)
from tests.support.gateway import KEY, RESEARCHERS_KEY, running_gateway
from tests.support.hermes import wait_for
from tests.support.server import call, echo

pytestmark = pytest.mark.hermes


@pytest.fixture(scope="module")
def gateway(three, tmp_path_factory):
    """`laptop` has the gateway as its peer `cloud`."""
    home = tmp_path_factory.mktemp("gateway") / "hermes"
    with ScriptedModel(echo) as model, running_gateway(home, model) as url, Cable(url) as cable:
        assert (
            three.laptop.cli("peer", "add", "cloud", "--url", cable.url, RETINUE_PEER_KEY=KEY).returncode == 0
        )
        own_key = ["--key", RESEARCHERS_KEY] if has_peer_command() else []
        assert three.laptop.cli("peer", "add", "cloud/researcher", *own_key).returncode == 0
        yield SimpleNamespace(model=model, cable=cable, url=url)
        three.laptop.cli("peer", "remove", "cloud")


@pytest.fixture
def cloud(gateway, net):
    yield gateway
    gateway.cable.mend()
    gateway.model.script = echo
    gateway.model.requests.clear()


def test_dm_reads_standard_input_and_the_chat_remembers(cloud, net):
    assert net.laptop.cli("peer", "dm", "cloud", input="first\n").stdout == "echo: first\n"
    assert net.laptop.ask("cloud", "second") == "echo: second"
    assert net.laptop.said("cloud")[-2:] == [("user", "second"), ("@default@cloud", "echo: second")]
    net.laptop.ask("cloud", "third")
    said = [message["content"] for message in cloud.model.requests[-1].messages[1:]]
    assert said[said.index("first") :] == ["first", "echo: first", "second", "echo: second", "third"]
    assert "Routines" in " ".join(machine(net.laptop, "cloud")["missing"])
    assert "has no Retinue" in net.laptop.cli("routines", "cloud").stderr


def test_message_agent_reaches_a_named_bot_of_a_peer(cloud, net):
    net.laptop.model.script, cloud.model.script = asking, lambda _: "eight"
    net.laptop.ask("alice", "ask cloud/researcher how many arms?")
    net.laptop.settle()
    assert net.laptop.said("alice")[-2] == ("@researcher@cloud", "eight")
    assert "octopuses" in cloud.model.requests[0].system


def test_one_bots_key_is_enough_for_that_bot(cloud, net):
    key = RESEARCHERS_KEY if has_peer_command() else KEY
    net.laptop.cli("peer", "add", "solo/researcher", "--url", cloud.url, "--key", key)
    assert net.laptop.ask("researcher@solo", "just you") == "echo: just you"
    assert "default@solo" not in roster(net.laptop)
    net.laptop.request("DELETE", "/machines/solo")


def test_a_bot_that_the_peer_lacks_gets_an_error_and_no_row(cloud, net):
    result = net.laptop.cli("peer", "dm", "cloud/nobody", "hello")
    assert result.returncode == 1 and "no bot 'nobody'" in result.stderr
    wait_for(lambda: "nobody@cloud" not in roster(net.laptop))
    assert not cloud.model.requests


def test_run_status_and_stop(cloud, net):
    def peer(*words):
        return json.loads(net.laptop.cli("peer", *words, "--json").stdout)

    run = peer("run", "cloud", "quick", "--idempotency-key", "ticket-1")
    net.laptop.settle()
    assert peer("run", "cloud", "quick", "--idempotency-key", "ticket-1")["run_id"] == run["run_id"]
    assert peer("status", "cloud", run["run_id"])["reply"] == "echo: quick"
    assert prompts(cloud) == ["quick"]
    cloud.model.script = lambda _: call("terminal", command="sleep 30")
    run = peer("run", "cloud", "slow")
    wait_for(lambda: "slow" in prompts(cloud))
    assert peer("stop", "cloud", run["run_id"])["status"] == "stopped"
    cloud.model.script = lambda _: "free again"
    assert net.laptop.ask("cloud", "and now?") == "free again"


def test_its_approvals_are_answered_here_by_the_owner(cloud, net, tmp_path):
    (doomed := tmp_path / "doomed").mkdir()
    cloud.model.script = lambda request: (
        "gone" if request.tool_result else call("terminal", command=f"rm -rf {doomed}")
    )
    turn = net.laptop.send("cloud", "clean up")
    ask = net.laptop.open_ask()
    assert net.laptop.http.post(f"/asks/{ask['id']}", json={"choice": "once"}).status_code == 428
    net.laptop.request("POST", f"/asks/{ask['id']}", owner=True, choice="once")
    assert net.laptop.until(turn)["reply"] == "gone"
    assert not doomed.exists()


def test_a_run_whose_receipt_is_lost_never_runs_twice(cloud, net):
    cloud.cable.swallow = b"POST /v1/runs "
    turn = net.laptop.send("cloud", "only once")
    wait_for(lambda: cloud.cable.is_cut and cloud.model.requests)
    cloud.cable.mend()
    # Only a Hermes that replays a run by its key can say what became of it.
    replays = (
        "runs_idempotency"
        in httpx.get(f"{cloud.url}/v1/capabilities", headers={"Authorization": f"Bearer {KEY}"}).text
    )
    assert net.laptop.until(turn)["state"] == ("done" if replays else "interrupted")
    assert prompts(cloud) == ["only once"]


def test_the_answer_comes_after_a_cut_link(cloud, net):
    release = threading.Event()
    cloud.model.script = lambda _: release.wait(60) and "late"
    turn = net.laptop.until(net.laptop.send("researcher@cloud", "think"), "running")
    cloud.cable.cut()
    wait_for(lambda: net.laptop.get(f"/turns/{turn['id']}")["reason"] == "accepted")
    release.set()
    cloud.cable.mend()
    assert net.laptop.until(turn)["reply"] == "late"


def test_a_wrong_key_is_refused_and_nothing_is_stored(cloud, net):
    result = net.laptop.cli("machine", "add", "typo", "--url", cloud.url, "--key", "not-the-key")
    assert "refuses the key" in result.stderr
    assert "typo" not in net.laptop.cli("peer", "list").stdout
