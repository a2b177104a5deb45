"""Hermes' own `hermes peer` against Retinue."""

import json
import threading

import pytest

from tests.retinue.machines.network import grant, has_peer_command, prompts, quoted, roster
from tests.support.hermes import wait_for

pytestmark = [
    pytest.mark.hermes,
    pytest.mark.skipif(not has_peer_command(), reason="This Hermes has no `hermes peer`"),
]


@pytest.fixture(scope="module")
def peer(three):
    three.laptop.hermes("peer", "add", "far", "--url", three.spark.url, "--key", grant(three.spark, "stock"))
    yield lambda *words: three.laptop.hermes("peer", *words)
    assert three.laptop.cli("peer", "remove", "far").returncode == 0


def test_each_program_sees_the_peers_that_the_other_added(peer, net):
    assert f"homelab\t{net.cable.url}\t[key set]" in peer("list").stdout
    wait_for(lambda: "carol@far" in roster(net.laptop))


def test_dm_prints_the_reply_and_a_missing_bot_is_named(peer, net):
    net.spark.model.script = lambda request: f"re {quoted(request)}"
    assert peer("dm", "far/carol", "hello").stdout == "re hello\n"
    assert net.spark.said("carol")[-2:] == [("peer@stock", "hello"), ("@carol", "re hello")]
    assert "There is no bot 'nobody'" in peer("dm", "far/nobody", "hello").stderr


def test_run_status_and_stop(peer, net):
    def ask(*words):
        result = peer(*words, "--json")
        assert not result.stderr
        return json.loads(result.stdout)

    release = threading.Event()
    net.spark.model.script = lambda _: release.wait(150) and "done at last"
    first = ask("run", "far/carol", "one", "--idempotency-key", "ticket-1")
    second = ask("run", "far/carol", "two")
    assert ask("stop", "far/carol", second["run_id"])["status"] == "cancelled"
    release.set()
    net.spark.settle()
    again = ask("run", "far/carol", "one", "--idempotency-key", "ticket-1")
    assert (again["run_id"], again["replayed"]) == (first["run_id"], True)
    assert ask("status", "far/carol", first["run_id"])["output"] == "done at last"
    assert len(prompts(net.spark)) == 1
