"""Messages between members that sleep, through a hub that fails."""

import asyncio
import os
import shutil
from dataclasses import replace

import pytest

from retinue.machines.fleet import client, hub, subjects
from retinue.turns.states import State
from tests.retinue.fleet.members import needs_nats_server
from tests.retinue.fleet.servers import Cluster
from tests.retinue.machines.network import free_port
from tests.support.hermes import wait_for

pytestmark = needs_nats_server
BOB = "bob@homelab"


def stored_at_hub(net, member):
    stream = net.hub.client.subjects.mailbox(member.client.identity.id).name
    return net.hub.run(net.hub.client.connection.jetstream.stream_info, stream).state.messages


def lose_the_hubs_store(net):
    net.hub.sleep()
    shutil.rmtree(net.hub.root / "retinue/nats")
    net.hub.wake()


def send_to_sleeper(net, *texts, **more):
    net.homelab.sleep()
    net.laptop.sees("homelab", "offline")
    return [net.laptop.because(net.laptop.send(BOB, text, **more), "hub") for text in texts]


def test_messages_and_their_answers_pass_between_members_that_are_never_awake_together(trio):
    laptop, homelab = trio.laptop, trio.homelab
    turns = send_to_sleeper(trio, "one", "two", "three")
    assert "waits at the hub" in turns[0].detail
    laptop.sleep()
    homelab.wake()
    homelab.wait(
        lambda: len(homelab.heard) == 3 and not homelab.core.db.rows("SELECT * FROM fleet_followers")
    )
    homelab.sleep()
    laptop.wake()
    assert [laptop.ended(turn).reply for turn in turns] == ["re one", "re two", "re three"]
    chat = ["one", "re one", "two", "re two", "three", "re three"]
    assert laptop.said(BOB) == chat
    homelab.wake()
    laptop.sees("homelab")
    laptop.ended(laptop.send(BOB, "four"))
    assert laptop.said(BOB) == [*chat, "four", "re four"]
    assert homelab.heard == ["one", "two", "three", "four"]


def test_the_status_says_whether_a_message_is_here_at_the_hub_or_accepted(trio):
    laptop, homelab = trio.laptop, trio.homelab
    homelab.sleep()
    trio.hub.sleep()
    laptop.wait(lambda: laptop.fleet.view().state == "offline")
    first, second = (laptop.send(BOB, text) for text in ("one", "two"))
    assert "hub at 127.0.0.1" in laptop.because(second, "offline").detail
    trio.hub.wake()
    laptop.because(second, "hub")
    homelab.answers = False
    homelab.wake()
    assert "behind an earlier message" in laptop.because(second, "accepted").detail
    laptop.wait(lambda: laptop.now(first).state is State.RUNNING)
    homelab.sleep()
    assert "homelab is not connected" in laptop.because(first, "accepted").detail


def test_what_the_hub_loses_is_sent_again_in_order_and_runs_once(trio):
    laptop, homelab = trio.laptop, trio.homelab
    turns = send_to_sleeper(trio, "one", "two")
    laptop.sleep()
    lose_the_hubs_store(trio)
    laptop.wake()
    assert BOB in laptop.remote_bots()
    turns.append(laptop.send(BOB, "three"))
    homelab.wake()
    assert [laptop.ended(turn).reply for turn in turns] == ["re one", "re two", "re three"]
    assert homelab.heard == ["one", "two", "three"]


def test_a_message_waits_for_an_earlier_one_that_the_hub_has_dropped(trio):
    laptop, homelab = trio.laptop, trio.homelab
    mailbox = homelab.client.courier.mailbox
    turns = send_to_sleeper(trio, "one", "two")
    laptop.sleep()
    trio.hub.run(trio.hub.client.connection.delete, mailbox, 1)
    homelab.wake()
    assert homelab.core.turns.newest_requests(9) == []
    laptop.wake()
    laptop.ended(turns[1])
    assert homelab.heard == ["one", "two"]


def test_an_answer_that_the_hub_loses_is_asked_for_again_and_the_message_does_not_run_again(trio):
    laptop, homelab = trio.laptop, trio.homelab
    [turn] = send_to_sleeper(trio, "one")
    laptop.sleep()
    homelab.wake()
    homelab.wait(lambda: homelab.heard and not homelab.core.db.rows("SELECT * FROM fleet_followers"))
    lose_the_hubs_store(trio)
    laptop.wake()
    assert (laptop.ended(turn).reply, homelab.heard) == ("re one", ["one"])


def test_an_answer_that_was_ready_while_the_hub_was_down_is_posted_after_a_restart(trio):
    laptop, homelab = trio.laptop, trio.homelab
    homelab.answers = False
    turn = laptop.send(BOB, "one")
    laptop.wait(lambda: laptop.now(turn).state is State.RUNNING)
    laptop.sleep()
    trio.hub.sleep()
    homelab.reply(homelab.running()[0], "late")
    homelab.sleep()
    trio.hub.wake()
    homelab.wake()
    homelab.wait(lambda: not homelab.core.db.rows("SELECT * FROM fleet_followers"))
    homelab.sleep()
    laptop.wake()
    assert laptop.ended(turn).reply == "late"


def test_a_message_that_is_stopped_at_the_hub_never_runs_and_holds_up_no_other(trio):
    laptop, homelab = trio.laptop, trio.homelab
    mailbox = homelab.client.courier.mailbox
    first, second = send_to_sleeper(trio, "never mind", "two")
    laptop.run(laptop.team.dispatcher.stop, [first.request])
    assert laptop.ended(first).state is State.STOPPED
    wait_for(lambda: trio.hub.run(trio.hub.client.connection.next_after, mailbox, 0).seq > 1)
    laptop.sleep()
    homelab.wake()
    homelab.wait(lambda: homelab.heard)
    laptop.wake()
    assert (laptop.ended(second).reply, homelab.heard) == ("re two", ["two"])


def test_a_message_for_a_bot_that_has_gone_meanwhile_fails_with_the_reason(trio):
    laptop, homelab = trio.laptop, trio.homelab
    turns = send_to_sleeper(trio, "one", "two")
    homelab.delete_profile("bob")
    homelab.wake()
    assert [(laptop.ended(turn).state, laptop.now(turn).reason) for turn in turns] == [
        ("failed", "missing")
    ] * 2


def test_large_texts_and_files_go_through_the_object_store_and_leave_nothing_behind(trio, monkeypatch):
    laptop, homelab = trio.laptop, trio.homelab
    content, text = os.urandom(3 << 20), "語" * 190_000
    file = laptop.team.uploads.save("big.bin", content)
    [turn] = send_to_sleeper(trio, text, attachments=[file.id])
    laptop.sleep()
    homelab.wake()
    homelab.wait(lambda: homelab.heard == [text])
    [there] = homelab.core.turns.get(homelab.starts[0]).payload.files
    assert (there.name, homelab.team.uploads.path(there.id).read_bytes()) == ("big.bin", content)
    monkeypatch.setattr(client, "SECONDS_BETWEEN_HEARTBEATS", 0.2)
    laptop.wake()
    assert laptop.ended(turn).reply == f"re {text}"
    files, info = laptop.client.subjects.files_stream, trio.hub.client.connection.jetstream.stream_info
    wait_for(lambda: stored_at_hub(trio, laptop) == stored_at_hub(trio, homelab) == 0)
    wait_for(lambda: trio.hub.run(info, files).state.bytes < 100_000)


def test_a_full_mailbox_refuses_clearly_and_the_message_goes_later(net, monkeypatch):
    monkeypatch.setattr(subjects, "MAILBOX_BYTES", 50_000)
    monkeypatch.setattr(client, "SECONDS_BETWEEN_HEARTBEATS", 1)
    net.host()
    net.laptop, net.homelab = laptop, homelab = net.join("laptop"), net.join("homelab", "bob")
    laptop.sees("homelab")
    send_to_sleeper(net, "a" * 30_000)
    turn = laptop.send(BOB, "b" * 30_000)
    laptop.wait(lambda: "mailbox of homelab at the hub is full" in laptop.now(turn).detail)
    assert laptop.now(turn).reason == "offline"
    homelab.wake()
    assert laptop.ended(turn).state is State.DONE


def test_a_member_that_falls_silent_is_shown_as_away_until_it_speaks(net, monkeypatch):
    monkeypatch.setattr(client, "SECONDS_BETWEEN_HEARTBEATS", 0.2)
    monkeypatch.setattr(hub, "_SECONDS_UNTIL_ABSENT", 2)
    net.host()
    laptop, homelab = net.join("laptop"), net.join("homelab", "bob")
    laptop.sees("homelab")
    store = homelab.fleet._store
    with monkeypatch.context() as cut:
        nowhere = replace(store.now.server, urls=[f"tls://127.0.0.1:{free_port()}"])
        cut.setattr(store, "found", replace(store.now, server=nowhere))
        homelab.run(homelab.client.connection.close)
        laptop.sees("homelab", "offline")
        assert laptop.remote_bots() == {BOB}
    laptop.sees("homelab")


def test_the_hub_starts_its_server_again_when_that_is_killed(trio):
    generation = trio.laptop.client.generation
    trio.hub.fleet.node.hub.server._process.kill()
    assert trio.laptop.ended(trio.laptop.send(BOB, "one")).reply == "re one"
    assert trio.laptop.client.generation > generation


@pytest.mark.parametrize("size", [1, 3])
def test_an_existing_server_or_cluster_carries_mail_without_the_hub(net, size):
    with Cluster(net.folder, size) as cluster:
        net.host(url=cluster.url)
        assert "sesame" not in str(net.hub.view)
        laptop, homelab = net.join("laptop"), net.join("homelab", "bob")
        laptop.sees("homelab")
        net.hub.sleep()
        turns = [laptop.send(BOB, str(number)) for number in range(10)]
        cluster.kill(0)
        if size == 1:
            cluster.start(0)
        laptop.wait(lambda: not laptop.now(turns[-1]).is_open, 150)
        assert homelab.heard == [str(number) for number in range(10)]


def test_files_that_the_hub_loses_are_stored_again_in_both_directions(trio):
    laptop, homelab = trio.laptop, trio.homelab
    laptop.answers = homelab.answers = False
    for member, bot, name in ((laptop, "alice", "brief.txt"), (homelab, "bob", "result.txt")):
        (workspace := member.root / "profiles" / bot / "workspace").mkdir()
        (workspace / name).write_text(f"the {name}")

    def attached(member):
        [turn] = member.wait(lambda: [turn for turn in member.running() if turn.payload.files])
        return turn, member.team.uploads.path(turn.payload.files[0].id).read_text()

    def lose_files():
        trio.hub.run(trio.hub.client.connection.jetstream.purge_stream, trio.hub.client.subjects.files_stream)

    homelab.sleep()
    asking = laptop.send("alice", "go")
    laptop.because(laptop.message_agent(asking, BOB, "Read it.", files=["brief.txt"]), "hub")
    laptop.reply(asking, "")
    laptop.sleep()
    lose_files()
    homelab.wake()
    laptop.wake()
    working, text = attached(homelab)
    assert text == "the brief.txt"
    laptop.sleep()
    homelab.message_agent(working, "alice@laptop", "Here.", files=["result.txt"])
    homelab.reply(working, "")
    files, info = homelab.client.subjects.files_stream, trio.hub.client.connection.jetstream.stream_info
    wait_for(lambda: trio.hub.run(info, files).state.messages >= 3)
    lose_files()
    laptop.wake()
    assert attached(laptop)[1] == "the result.txt"


def test_a_stop_that_the_hub_loses_is_sent_again(trio, monkeypatch):
    laptop, homelab = trio.laptop, trio.homelab
    homelab.answers = False
    turn, lost = laptop.send(BOB, "work"), []
    laptop.wait(lambda: laptop.now(turn).state is State.RUNNING)

    async def acknowledge(subject, _):
        lost.append(subject)

    monkeypatch.setattr(laptop.client.connection, "store", acknowledge)
    laptop.run(lambda: [asyncio.create_task(laptop.team.dispatcher.stop([turn.request]))])
    laptop.wait(lambda: lost)
    laptop.run(laptop.client.connection.end)
    homelab.wait(lambda: not homelab.running())
