import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from retinue.scripted.model import Reply
from tests.retinue.machines.network import asking, connect, grant, machine, online, prompts, quoted
from tests.support.hermes import wait_for
from tests.support.server import bot_of, call, dm

pytestmark = pytest.mark.hermes
LETTER = b"POST /api/peer/letters"


def heard(server):
    """The messages that began a turn, in order."""
    return [quoted(request) for request in server.model.requests if request.tool_result is None]


def because(server, turn, reason):
    return wait_for(lambda: (now := server.get(f"/turns/{turn['id']}"))["reason"] == reason and now)


def blocked(server):
    """Holds the server's model calls until the event is set."""
    release = threading.Event()
    server.model.script = lambda request: release.wait(90) and f"re {quoted(request)}"
    return release


def test_mail_for_an_offline_machine_waits_on_disk_says_so_and_runs_once_in_order(net):
    laptop, homelab = net.laptop, net.homelab
    laptop.model.script = asking
    blocked(homelab).set()
    homelab.kill()
    wait_for(lambda: machine(laptop, "homelab")["state"] == "offline")
    laptop.ask("alice", "ask bob one")
    receipt = json.loads(laptop.entries("alice")[-1]["text"])
    assert receipt["status"] == "queued" and "waits on disk" in receipt["note"]
    turns = [laptop.send("bob", text) for text in ("two", "three")]
    assert [turn["reason"] for turn in turns] == ["offline", "offline"]
    laptop.kill()
    laptop.restart()
    because(laptop, turns[1], "offline")
    homelab.restart()
    laptop.settle()
    assert heard(homelab) == ["one", "two", "three"]
    assert [laptop.until(turn)["reply"] for turn in turns] == ["re two", "re three"]
    assert laptop.said("alice").count(("@bob@homelab", "re one")) == 1


def test_a_letter_whose_receipt_is_lost_runs_once(net):
    blocked(net.homelab).set()
    net.cable.swallow = LETTER
    turns = [net.laptop.send("bob", text) for text in ("one", "two")]
    wait_for(lambda: heard(net.homelab) == ["one"] and net.cable.is_cut)
    net.cable.mend()
    assert [net.laptop.until(turn)["reply"] for turn in turns] == ["re one", "re two"]
    assert heard(net.homelab) == ["one", "two"]


def test_a_turn_outlives_a_cut_link_and_a_restart_of_its_sender(net):
    release = blocked(net.homelab)
    turn = net.laptop.until(net.laptop.send("bob", "long"), "running")
    net.cable.cut()
    assert because(net.laptop, turn, "accepted")["state"] == "running"
    net.laptop.kill()
    release.set()
    net.homelab.settle()
    net.cable.mend()
    assert net.laptop.restart().until(turn)["reply"] == "re long"
    assert heard(net.homelab) == ["long"]
    assert net.laptop.said("bob")[-2:] == [("user", "long"), ("@bob@homelab", "re long")]


def test_a_turn_that_its_machine_cut_off_is_not_run_again_and_the_next_one_runs(net):
    release = blocked(net.homelab)
    first, second = (net.laptop.send("bob", text) for text in ("one", "two"))
    wait_for(lambda: heard(net.homelab))
    net.homelab.kill()
    release.set()
    net.homelab.restart()
    assert [net.laptop.until(turn)["state"] for turn in (first, second)] == ["interrupted", "done"]
    assert heard(net.homelab) == ["one", "two"]


def test_a_busy_bot_has_accepted_the_message_and_it_can_be_called_back(net):
    release = blocked(net.homelab)
    net.homelab.until(net.homelab.send("bob", "work"), "running")
    turn = net.laptop.send("bob", "never mind")
    detail = because(net.laptop, turn, "accepted")["detail"]
    assert detail.startswith("Accepted. On homelab: Number 1 in line, behind a turn that has run for")
    net.laptop.post(f"/turns/{turn['id']}/stop")
    assert [turn["text"] for turn in net.homelab.get("/status")["turns"]] == ["work"]
    release.set()


def test_a_frozen_machine_has_not_confirmed_the_message_and_slows_nothing_else(net):
    laptop = net.laptop
    connect(laptop, "spark", net.spark.url, "laptop", manage=False)
    blocked(net.homelab).set()
    net.homelab.process.send_signal(signal.SIGSTOP)
    try:
        turn = laptop.send("bob", "wake up")
        assert laptop.ask("alice", "here") and laptop.ask("carol", "there")
        assert laptop.get("/chats/bob")["id"] == "bob@homelab"
        assert "is not confirmed" in because(laptop, turn, "slow")["detail"]
    finally:
        net.homelab.process.send_signal(signal.SIGCONT)
        laptop.request("DELETE", "/machines/spark")
    assert laptop.until(turn)["reply"] == "re wake up"
    assert heard(net.homelab) == ["wake up"]


@pytest.mark.parametrize("known", [True, False])
def test_a_room_goes_on_without_a_member_that_is_away_and_hears_it_later(net, known):
    laptop = net.laptop
    laptop.model.script = lambda request: "here" if "The person" in request.prompt else "[SILENT]"
    release = threading.Event()
    net.homelab.model.script = lambda _: release.wait(90) and "back again"
    room = laptop.post("/rooms", name=f"away {known}", members=["bob", "alice"], max_rounds=1)["id"]
    if known:
        net.cable.cut()
        wait_for(lambda: machine(laptop, "homelab")["state"] == "offline")
    laptop.send(room, "anyone?")
    if not known:
        wait_for(lambda: net.homelab.model.requests)
        net.cable.cut()
    wait_for(lambda: ("@alice", "here") in laptop.said(room))
    release.set()
    net.cable.mend()
    laptop.settle()
    assert laptop.said(room)[1:] == [("@alice", "here"), ("@bob@homelab", "back again")]


def endless(request):
    return call("terminal", command="sleep 0.1")


def test_stop_follows_a_request_across_three_machines(net):
    net.laptop.model.script = net.homelab.model.script = asking
    net.spark.model.script = endless
    turn = net.laptop.send("alice", "ask bob ask carol work for ever")
    wait_for(lambda: len(net.spark.model.requests) > 1, 120)
    net.laptop.post(f"/turns/{turn['id']}/stop")
    assert [server.get("/status")["turns"] for server in (net.laptop, net.homelab, net.spark)] == [[], [], []]
    trace = net.laptop.get(f"/traces/{turn['id']}")["turns"]
    assert [step["state"] for step in trace if step["bot"] == "carol@spark"] == ["stopped"]


def test_a_stop_for_an_unreachable_machine_says_so_and_arrives_later(net):
    net.homelab.model.script = endless
    turn = net.laptop.until(net.laptop.send("bob", "work for ever"), "running")
    net.cable.cut()
    because(net.laptop, turn, "accepted")
    net.laptop.post(f"/turns/{turn['id']}/stop")
    assert "may run on until homelab can be told" in net.laptop.until(turn)["detail"]
    net.laptop.kill()
    net.cable.mend()
    online(net.laptop.restart(), "homelab")
    net.homelab.settle()


def test_the_senders_loop_limit_holds_on_the_other_machines_and_continue_lifts_it(net):
    def again(request):
        return "[SILENT]" if request.tool_result else dm("carol", "again")

    net.laptop.configure(max_hops=4)
    try:
        net.laptop.model.script, net.homelab.model.script = asking, again
        net.spark.model.script = lambda _: Reply("and again")
        turn = net.laptop.send("alice", "ask bob begin")
        [item] = wait_for(lambda: [i for i in net.laptop.get("/inbox")["items"] if i["kind"] == "limit"], 120)
        assert (len(prompts(net.homelab)), len(prompts(net.spark))) == (2, 2)
        assert net.laptop.get(f"/turns/{item['turn']}")["request"] == turn["id"]
        net.laptop.post(f"/inbox/{item['id']}", action="continue")
        wait_for(lambda: len(prompts(net.spark)) > 2)
    finally:
        net.laptop.configure(max_hops=12)


def test_a_ring_of_bots_on_two_machines_shares_one_limit_on_turns(net):
    def passing(**targets):
        return lambda request: "[SILENT]" if request.tool_result else dm(targets[bot_of(request)], "your go")

    laptop, homelab = net.laptop, net.homelab
    laptop.model.script = passing(alice="bob@homelab", research="research@homelab")
    homelab.model.script = passing(bob="research@laptop", research="alice@laptop")
    connect(homelab, "laptop", laptop.url, "homelab")
    laptop.configure(max_turns=6)
    try:
        turn = laptop.send("alice", "begin")
        wait_for(
            lambda: any(step["state"] == "held" for step in laptop.get(f"/traces/{turn['id']}")["turns"]), 120
        )
        laptop.settle()
        assert len(prompts(laptop) + prompts(homelab)) == 6
        laptop.post(f"/turns/{turn['id']}/stop")
        assert laptop.get("/status")["turns"] == homelab.get("/status")["turns"] == []
    finally:
        laptop.configure(max_turns=40)
        homelab.request("DELETE", "/machines/laptop")


def test_branches_that_run_at_once_on_different_machines_share_one_limit_on_turns(net):
    def busy(**targets):
        def script(request):
            wanted = [] if request.tool_result else targets.get(bot_of(request), [])
            return Reply("[SILENT]", [("message_agent", {"target": to, "message": "go"}) for to in wanted])

        return script

    laptop, servers = net.laptop, (net.laptop, net.homelab, net.spark)
    laptop.model.script = busy(
        alice=["bob@homelab", "research@homelab", "research"], research=["default"], default=["research"]
    )
    net.homelab.model.script = busy(bob=["default", "carol@spark"], research=["bob"], default=["research"])
    net.spark.model.script = busy(carol=["default"], default=["carol"])
    laptop.configure(max_turns=11)

    def reach_limit(turns):
        wait_for(lambda: sum(len(prompts(server)) for server in servers) >= turns, 120)
        wait_for(lambda: {turn["reason"] for turn in laptop.get("/status")["turns"]} == {"limit"})
        assert sum(len(prompts(server)) for server in servers) == turns
        return [item for item in laptop.get("/inbox")["items"] if item["kind"] == "limit"]

    try:
        laptop.send("alice", "begin")
        [item] = reach_limit(11)
        assert "limit" not in [item["kind"] for item in net.homelab.get("/inbox")["items"]]
        laptop.post(f"/inbox/{item['id']}", action="continue")
        assert len(reach_limit(22)) == 1
    finally:
        laptop.configure(max_turns=40)


def test_a_remote_routine_that_ends_while_the_link_is_cut_still_gives_its_result(net):
    release = threading.Event()
    net.homelab.model.script = lambda _: release.wait(120) and "all quiet"
    path = "/bots/bob/routines"
    net.homelab.post(path, name="Watch", prompt="look", schedule="every 9 days")
    seq = net.laptop.get("/bots")["seq"]
    with ThreadPoolExecutor() as pool:
        command = pool.submit(net.laptop.cli, "routine", "run", "bob", "Watch")
        wait_for(lambda: net.homelab.model.requests, 120)
        net.cable.cut()
        release.set()
        wait_for(lambda: net.homelab.get(f"{path}/Watch")["last"]["delivery"] == "delivered")
        net.cable.mend()
    assert (command.result().stdout, "when it is back" in command.result().stderr) == ("all quiet\n", True)
    runs = (event["data"] for event in net.laptop.events(seq) if event["type"] == "routine.run")
    assert next(run for run in runs if run["state"] == "done")["bot"] == "bob@homelab"
    net.homelab.request("DELETE", f"{path}/Watch")


def test_what_is_undone_on_another_machine_leaves_the_copy_here(net):
    for text in ("kept", "regretted"):
        net.laptop.ask("bob", text)
    before = net.laptop.entries("bob")
    net.homelab.take_back("bob")
    wait_for(lambda: net.laptop.entries("bob") == before[:-2])


def test_removing_a_machine_fails_its_waiting_mail(net):
    connect(net.laptop, "spare", net.cable.url, "spare", manage=False)
    net.cable.cut()
    wait_for(lambda: machine(net.laptop, "spare")["state"] == "offline")
    turns = [net.laptop.send("bob@spare", text) for text in ("one", "two")]
    assert net.laptop.cli("machine", "remove", "spare", "--yes").returncode == 0
    assert [net.laptop.until(turn)["state"] for turn in turns] == ["failed", "failed"]
    assert "SPARE" not in (net.laptop.home / ".env").read_text()


def test_a_manage_key_that_comes_later_fills_in_the_chat(net):
    laptop, spark = net.laptop, net.spark
    laptop.post("/machines", name="late", url=spark.url, key=grant(spark, "late"))
    try:
        for round in ("first", "second"):
            spark.ask("carol", f"before the {round}")
            laptop.ask("carol@late", f"the {round} from afar")
            spark.ask("carol", f"after the {round}")
            assert f"before the {round}" not in str(laptop.said("carol@late"))
            laptop.post("/machines", name="late", manage_key=grant(spark, "late", "manage"))
            whole = [text for _, text in spark.said("carol")]
            wait_for(lambda: [text for _, text in laptop.said("carol@late")] == whole)  # noqa: B023
            spark.request("DELETE", "/keys/late/manage")
            wait_for(lambda: not machine(laptop, "late")["may"]["manage"])
    finally:
        laptop.request("DELETE", "/machines/late")
