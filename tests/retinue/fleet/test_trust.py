"""What a member, the NATS server's operator, or a bot that reads its machine's disk cannot do."""

import asyncio
from dataclasses import replace

import pytest

from retinue.errors import Forbidden, RetinueError
from retinue.machines.errors import AccessDenied, Locked, NotDelivered, Unreachable
from retinue.machines.fleet import connection, frames, nats_server
from retinue.machines.fleet.identity import Identity, new_secret
from retinue.machines.fleet.invitation import Token
from retinue.machines.fleet.membership import Member
from retinue.machines.fleet.nats_server import new_certificate
from retinue.machines.fleet.subjects import MEMBERS
from retinue.machines.protocol import ManagementRequest, PeerMessage
from retinue.store.tables import dump
from retinue.turns.asks import Answer, AskData, AskKind
from tests.retinue.fleet.members import needs_nats_server
from tests.retinue.fleet.servers import Cluster
from tests.support.hermes import wait_for

pytestmark = needs_nats_server
BOB = "bob@homelab"


def test_a_member_is_not_allowed_to_read_or_write_in_anothers_name(trio, monkeypatch):
    laptop, theirs = trio.laptop, trio.homelab.client
    ours, subjects = laptop.client.connection, theirs.subjects
    monkeypatch.setattr(connection, "SECONDS_TO_ANSWER", 0.5)
    monkeypatch.setattr(ours.jetstream, "_timeout", 0.5)
    overheard = []
    for subject in (theirs.courier.mailbox.pushed, theirs.courier.mailbox.stored, subjects.live("*", "*")):
        laptop.run(ours.subscribe, subject, overheard.append)
    for attempt in [
        lambda: ours.next_after(theirs.courier.mailbox, 0),
        lambda: ours.store(subjects.mail(theirs.identity.id, theirs.hub.id, "topic"), b"posing"),
        lambda: ours.store(subjects.notice(theirs.hub.id, MEMBERS), b"posing"),
    ]:
        with pytest.raises(Unreachable, match="does not answer"):
            laptop.run(attempt)
    trio.hub.ended(trio.hub.send(BOB, "private"))
    assert overheard == []


def test_the_hub_can_neither_read_mail_nor_forge_or_redirect_it(trio):
    laptop, homelab, hub = trio.laptop, trio.homelab, trio.hub
    to, sender, mailbox = homelab.client.identity, laptop.client.identity, homelab.client.courier.mailbox
    homelab.sleep()
    turn = laptop.because(laptop.send(BOB, "for your eyes only"), "hub")
    server, subjects = hub.client.connection, hub.client.subjects
    real = hub.run(server.next_after, mailbox, 0)
    assert b"your eyes" not in real.data
    forged = frames.Message(message=PeerMessage(id="1", bot="bob", kind="message", text="forged"), files=[])
    subject = subjects.mail(to.id, sender.id, "forged")
    hub.run(server.store, subject, hub.client.identity.seal(subject, frames.dump(forged), to.key))
    hub.run(server.store, subjects.mail(to.id, hub.client.identity.id, "redirected"), real.data)
    hub.run(server.store, subjects.mail(to.id, sender.id, "garbage"), b"{}")
    homelab.wake()
    laptop.ended(turn)
    hub.run(server.store, real.subject, real.data)
    laptop.ended(laptop.send(BOB, "last"))
    assert homelab.heard == ["for your eyes only", "last"]


def test_a_notice_that_is_overwritten_removes_no_bot_and_is_put_back(trio):
    hub, id = trio.hub, trio.homelab.client.identity.id
    server, subjects = hub.client.connection, hub.client.subjects
    for subject in (subjects.notice(id, "roster"), subjects.notice(hub.client.identity.id, MEMBERS)):
        hub.run(server.store, subject, b"garbage")
        wait_for(lambda subject=subject: hub.run(server.newest, subjects.board, subject).data != b"garbage")
    assert trio.laptop.remote_bots() == {BOB}


def test_a_server_with_another_certificate_is_not_trusted(net):
    net.host()
    token, laptop = Token.parse(net.invite("laptop")), net.add("laptop")
    other = replace(token, server=replace(token.server, certificate=new_certificate()[0]))
    with pytest.raises(NotDelivered, match="certificate that this machine does not trust"):
        laptop.run(laptop.fleet.join, str(other), None)


def test_nothing_on_the_hubs_disk_is_an_invitation(net, monkeypatch):
    net.host()
    token, laptop = Token.parse(net.invite("laptop")), net.add("laptop")
    stored = net.hub.stored_text() + (net.hub.root / "retinue/nats/nats.conf").read_text()
    assert token.secret not in stored and token.password in stored
    [invitation] = net.hub.fleet.node.hub.invitations
    monkeypatch.setattr(Token, "password", invitation.password)
    with pytest.raises(Forbidden):
        laptop.run(laptop.fleet.join, str(replace(token, secret=invitation.digest)), None)


def test_a_member_that_was_added_with_the_hubs_stored_key_is_removed_again(trio):
    hub, laptop = trio.hub, trio.laptop
    membership, stranger = hub.fleet._store.now, Member("stranger", Identity(new_secret()).key)
    members = replace(membership.members, version=99, members=[*membership.members.members, stranger])
    subject = hub.client.subjects.notice(hub.client.identity.id, MEMBERS)
    hub.run(hub.client.connection.store, subject, Identity(membership.secret).seal(subject, dump(members)))
    laptop.wait(lambda: stranger.id in laptop.fleet._store.now.members.removed)
    assert [member.name for member in laptop.view.members] == ["homelab", "hub"]


def test_a_stored_key_cannot_approve_and_only_a_manager_can_unlock(trio):
    laptop, homelab = trio.laptop, trio.homelab
    homelab.run(homelab.team.access.set_password, "correct horse")
    machine = laptop.team.registry.machines["homelab"]
    for action in (
        frames.Manage(request=ManagementRequest(method="GET", collection="abilities")),
        frames.StopChat(bot="bob"),
    ):
        with pytest.raises(AccessDenied):
            laptop.run(machine.transport.call, action)
    with pytest.raises(RetinueError, match="retinue fleet allow laptop"):
        laptop.run(machine.unlock_with, "correct horse")
    homelab.run(lambda: homelab.fleet.set_manager("laptop", manages=True))
    laptop.wait(lambda: machine.is_managed)
    homelab.answers = False
    turn, data = (
        homelab.send("bob", "work"),
        AskData(command="rm -r x", description="", choices=["once", "deny"]),
    )
    [asking] = homelab.run(
        lambda: [asyncio.create_task(homelab.core.asks.ask(turn.id, AskKind.APPROVAL, data))]
    )
    [ask] = laptop.wait(laptop.core.asks.open)
    with pytest.raises(Locked):
        laptop.run(laptop.core.asks.answer, ask.id, Answer("once"))
    with pytest.raises(AccessDenied, match="not the password"):
        laptop.run(machine.unlock_with, "wrong")
    laptop.run(machine.unlock_with, "correct horse")
    laptop.run(laptop.core.asks.answer, ask.id, Answer("once"))
    assert asking.result().choice == "once"
    assert machine.approve_key not in laptop.stored_text() + homelab.stored_text()


def test_the_server_drops_a_removed_member_that_stays_connected_and_keeps_nothing_of_it(trio):
    hub, client = trio.hub, trio.laptop.client
    lingering = trio.laptop.run(client._connect)
    trio.laptop.sleep()
    hub.run(hub.fleet.remove, "laptop")
    hub.wait(lingering.closed.is_set)
    server, subjects = hub.client.connection, client.subjects
    assert client.courier.mailbox.name not in hub.run(server.stream_names)
    assert hub.run(server.newest, subjects.board, subjects.notice(client.identity.id, "roster")) is None


def test_an_existing_server_is_trusted_by_its_authority_and_a_removed_member_is_ignored_on_it(
    net, monkeypatch
):
    monkeypatch.setattr(nats_server, "CERTIFICATE_NAME", "localhost")
    certificate, key = new_certificate()
    (pem := net.folder / "server.pem").write_text(certificate + key)
    with Cluster(net.folder, 1, tls={"cert_file": str(pem), "key_file": str(pem)}) as server:
        url, other = f"tls://team:sesame@localhost:{server.ports[0]}", net.add("other")
        for authority, cause in [
            (new_certificate()[0], "does not trust"),
            (certificate + key, "private key"),
        ]:
            with pytest.raises(RetinueError, match=cause):
                other.run(other.fleet.host, "other", "", url, authority, None)
        hub, laptop = net.host("bob", url=url, authority=certificate), net.join("laptop")
        removed = laptop.client
        laptop.sleep()
        hub.run(hub.fleet.remove, "laptop")
        lingering = hub.run(removed._connect)
        subject = removed.subjects.mail(removed.hub.id, removed.identity.id, "topic")
        frame = frames.Message(
            message=PeerMessage(id="1", bot="bob", kind="message", text="still here"), files=[]
        )
        hub.run(lingering.store, subject, removed.identity.seal(subject, frames.dump(frame), removed.hub.key))
        wait_for(lambda: not hub.run(lingering.newest, hub.client.courier.mailbox, subject))
        hub.run(lingering.close)
        assert hub.core.turns.newest_requests(9) == []
