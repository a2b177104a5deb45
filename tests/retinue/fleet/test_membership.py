"""Joining, leaving, sharing, and homes that are copied or restored."""

import subprocess
import sys
import time

import pytest

from retinue.errors import Conflict, Forbidden, NotFound, RetinueError
from retinue.machines import pairing
from retinue.machines.fleet import nats_server
from retinue.machines.fleet.invitation import Token
from retinue.machines.protocol import PeerMessage
from retinue.turns.states import State
from tests.retinue.fleet.members import needs_nats_server
from tests.retinue.machines.network import free_port

pytestmark = needs_nats_server
BOB = "bob@homelab"


def test_one_join_puts_every_members_bots_in_every_roster_even_those_of_one_that_sleeps(trio):
    trio.homelab.sleep()
    attic = trio.join("attic", "carol")
    attic.wait(lambda: attic.remote_bots() == {"alice@laptop", BOB})
    assert attic.state_of("homelab") == "offline"
    trio.laptop.add_profile("dave")
    trio.laptop.settle()
    attic.wait(lambda: "dave@laptop" in attic.remote_bots())
    trio.laptop.wait(lambda: trio.laptop.remote_bots() == {"carol@attic", BOB})


def test_an_invitation_works_once_and_only_until_it_expires_or_is_replaced(net):
    net.host()
    first, second = net.add("first"), net.add("second")
    replaced, withdrawn, expired = net.invite("a"), net.invite("b"), net.invite("c", hours=1e-9)
    token = net.invite("a")
    net.hub.run(net.hub.fleet.remove, "b")
    first.run(first.fleet.join, token, None)
    for useless in (token, replaced, withdrawn, expired):
        with pytest.raises(Forbidden, match="has been used, has expired or was withdrawn"):
            second.run(second.fleet.join, useless, None)
    assert (second.view, [member.name for member in net.hub.view.members]) == (None, ["a"])
    with pytest.raises(Conflict, match="a is a member already"):
        net.invite("a")
    with pytest.raises(Conflict, match="Run it on hub"):
        first.run(first.fleet.invite, "d", 1)


def test_a_token_survives_being_mailed_and_a_damaged_one_says_so(net):
    net.host()
    token = net.invite("a")
    wrapped = "\r\n".join(token[start : start + 60] for start in range(0, len(token), 60))
    for typed in (wrapped, f' "{token}"\n', f"retinue fleet join {token}"):
        assert Token.parse(typed) == Token.parse(token)
    for typed, cause in [
        (token[:-9], "cut short"),
        (token[:40] + token[44:], "damaged"),
        ("x", "no invitation"),
    ]:
        with pytest.raises(RetinueError, match=cause):
            Token.parse(typed)


def test_hosting_that_cannot_work_says_why_and_stores_nothing(net, monkeypatch):
    taken = net.host().view.addresses[0]
    other = net.add("other")

    def host(address="", url=""):
        other.run(other.fleet.host, "other", address, url, "", None)

    for form, cause in [
        ({"address": taken}, "another program has it"),
        ({"address": "a b:99999"}, "not an address"),
        ({"url": "http://127.0.0.1"}, "not a NATS URL"),
        ({"url": f"nats://me:sesame@127.0.0.1:{free_port()}"}, "at 127.0.0.1:.* cannot be reached"),
    ]:
        with pytest.raises(RetinueError, match=cause):
            host(**form)
    monkeypatch.setattr(nats_server.shutil, "which", lambda *_, **__: None)
    with pytest.raises(Conflict, match="apt install nats-server"):
        host(f"127.0.0.1:{free_port()}")
    assert other.view is None


def test_a_removed_member_is_cut_off_and_what_it_began_is_stopped(trio):
    laptop, homelab = trio.laptop, trio.homelab
    homelab.answers = False
    turn = laptop.send(BOB, "work")
    [there] = homelab.wait(homelab.running)
    trio.hub.run(trio.hub.fleet.remove, "laptop")
    assert homelab.ended(there).state is State.STOPPED
    assert (homelab.remote_bots(), laptop.ended(turn).state) == (set(), State.INTERRUPTED)
    assert "fleet leave" in laptop.view.problem
    laptop.run(laptop.fleet.leave)
    assert (laptop.view, laptop.remote_bots()) == (None, set())


def test_a_member_that_was_removed_in_its_sleep_is_refused_and_its_mail_is_dropped(trio):
    laptop, homelab = trio.laptop, trio.homelab
    homelab.sleep()
    laptop.because(laptop.send(BOB, "one"), "hub")
    laptop.sleep()
    trio.hub.run(trio.hub.fleet.remove, "laptop")
    homelab.wake()
    laptop.start()
    laptop.wait(lambda: "probably been removed" in laptop.fleet.view().problem)
    assert homelab.core.turns.newest_requests(9) == []


def test_a_new_machine_with_a_removed_name_inherits_nothing(trio):
    laptop, homelab, hub = trio.laptop, trio.homelab, trio.hub
    laptop.run(lambda: laptop.fleet.set_manager("homelab", manages=True))
    homelab.ended(homelab.send("alice@laptop", "a secret"))
    homelab.sleep()
    waiting = laptop.because(laptop.send(BOB, "for the old one"), "hub")
    laptop.sleep()
    hub.run(hub.fleet.remove, "homelab")
    heir = trio.join("homelab", "bob", folder="heir")
    laptop.wake()
    assert laptop.ended(waiting).state is State.INTERRUPTED
    heir.sees("laptop")
    heir.ended(heir.send("alice@laptop", "hello"))
    assert (heir.said("alice@laptop"), heir.heard) == (["hello", "re hello"], [])
    assert not any(member.manages for member in laptop.view.members)


def test_a_member_that_leaves_is_gone_everywhere_and_a_hub_that_leaves_ends_the_fleet(trio):
    laptop, homelab, hub = trio.laptop, trio.homelab, trio.hub
    assert laptop.run(laptop.fleet.leave)
    homelab.wait(lambda: homelab.state_of("laptop") is None)
    server = hub.fleet.node.hub.server._process
    hub.run(hub.fleet.leave)
    homelab.wait(lambda: homelab.fleet.view().state == "removed")
    assert server.returncode is not None and not (hub.root / "retinue/nats").exists()


def test_only_shared_bots_are_seen_or_reached_and_the_choice_follows_a_rename(net):
    net.host()
    homelab, hub = net.join("homelab", "bob", "diary", shared=["bob"]), net.hub
    hub.wait(lambda: hub.remote_bots() == {BOB})
    message = {"id": "1", "bot": "diary", "kind": "message", "text": "hello"}

    async def send_anyway():
        send = await hub.team.registry.get("homelab").reach().prepare(PeerMessage(**message), [])
        await send()

    with pytest.raises(NotFound, match="no bot 'diary'"):
        hub.run(send_anyway)
    homelab.rename_profile("bob", "robert")
    homelab.settle()
    hub.wait(lambda: hub.remote_bots() == {"robert@homelab"})
    homelab.run(homelab.fleet.share, None)
    hub.wait(lambda: hub.remote_bots() == {"robert@homelab", "diary@homelab"})


def test_a_members_name_cannot_be_paired_or_removed_as_a_machine(trio):
    laptop, registry = trio.laptop, trio.laptop.team.registry
    form = pairing.NewMachine(name="homelab", url="http://127.0.0.1:1", key="key")
    for action, argument in [(pairing.add, form), (pairing.remove, "homelab")]:
        with pytest.raises(Conflict, match="member of the fleet"):
            laptop.run(action, registry, argument)


def test_a_copy_of_a_home_stays_out_until_it_takes_over_and_then_the_original_does(trio):
    laptop, homelab = trio.laptop, trio.homelab
    trio.copy(homelab, "copy")
    copy = trio.add("copy")
    assert (copy.view.state, "fleet resume" in copy.view.problem) == ("copy", True)
    laptop.ended(laptop.send(BOB, "one"))
    copy.run(copy.fleet.resume, "")
    homelab.wait(lambda: homelab.fleet.view().state == "copy")
    laptop.ended(laptop.send(BOB, "two"))
    assert (homelab.heard, copy.heard) == (["one"], ["two"])
    homelab.run(homelab.fleet.leave)
    assert laptop.ended(laptop.send(BOB, "three")).reply == "re three"


def test_a_copy_at_the_same_path_on_another_machine_gives_way_to_the_running_original(trio, monkeypatch):
    trio.copy(trio.homelab, "clone")
    monkeypatch.setattr("retinue.machines.fleet.service.digest", lambda _: trio.homelab.fleet._home)
    clone = trio.add("clone")
    clone.wait(lambda: clone.fleet.view().state == "copy")
    assert trio.homelab.view.state == "connected"


def test_a_restored_member_repeats_no_message(trio):
    laptop, homelab = trio.laptop, trio.homelab
    homelab.sleep()
    turn = laptop.because(laptop.send(BOB, "one"), "hub")
    laptop.sleep()
    backup = trio.copy(laptop, "backup")
    laptop.wake()
    homelab.wake()
    laptop.ended(turn)
    trio.restore(laptop, backup)
    laptop.wait(lambda: laptop.fleet.view().state == "copy")
    laptop.run(laptop.fleet.resume, "")
    assert (laptop.ended(turn).reply, homelab.heard) == ("re one", ["one"])


def test_a_restored_hub_does_not_bring_back_a_member_that_it_had_removed(trio):
    hub, homelab = trio.hub, trio.homelab
    backup = trio.copy(hub, "backup")
    hub.run(hub.fleet.remove, "laptop")
    homelab.wait(lambda: homelab.state_of("laptop") is None)
    trio.restore(hub, backup)
    hub.wait(lambda: [member.name for member in hub.fleet.view().members] == ["homelab"])
    attic = trio.join("attic")
    attic.sees("homelab")
    assert attic.ended(attic.send(BOB, "one")).reply == "re one"


def test_the_hub_can_move_to_another_address(trio):
    address = f"127.0.0.1:{free_port()}"
    for member in (trio.hub, trio.laptop, trio.homelab):
        member.run(member.fleet.resume, address)
    assert trio.laptop.ended(trio.laptop.send(BOB, "one")).reply == "re one"


def test_a_clock_that_jumps_back_a_year_changes_nothing(trio, monkeypatch):
    laptop, homelab = trio.laptop, trio.homelab
    homelab.sleep()
    with monkeypatch.context() as patch:
        patch.setattr(time, "time_ns", lambda now=time.time_ns: now() - 365 * 86_400 * 10**9)
        homelab.wake()
    laptop.sees("homelab")
    assert laptop.ended(laptop.send(BOB, "one")).reply == "re one"


def test_a_server_without_a_fleet_loads_no_nats():
    check = "import sys, retinue.server; assert not [name for name in sys.modules if name.startswith('nats')]"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
