"""Real servers in a fleet. What paired machines can do is tried by those machines' own tests."""

import json
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.retinue.fleet.members import needs_nats_server
from tests.retinue.machines import test_connections, test_delivery
from tests.retinue.machines.network import free_port, machine, online, roster
from tests.support.hermes import wait_for
from tests.support.server import PASSWORD, Server, serving

pytestmark = [pytest.mark.hermes, needs_nats_server]


def fleet(server, *arguments, **options):
    done = server.cli("fleet", *arguments, RETINUE_PASSWORD=PASSWORD, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    """`spark` is the hub, and `laptop` manages `homelab`."""
    bots = {"spark": ("carol",), "laptop": ("alice", "research"), "homelab": ("bob", "research")}
    with ExitStack() as stack:
        net = SimpleNamespace()
        for name, names in bots.items():
            setattr(net, name, stack.enter_context(serving(tmp_path_factory.mktemp(name), *names)))
        fleet(net.spark, "host", "--name", "spark", "--address", f"127.0.0.1:{free_port()}")
        fleet(net.laptop, "join", fleet(net.spark, "invite", "laptop").strip())
        fleet(net.homelab, "join", "-", input=fleet(net.spark, "invite", "homelab"))
        fleet(net.homelab, "allow", "laptop")
        online(net.homelab, "spark")
        wait_for(lambda: machine(net.laptop, "homelab")["may"]["manage"])
        yield net


@pytest.fixture
def net(three):
    yield three
    for server in (three.laptop, three.homelab, three.spark):
        server.reset()


for module, names in {
    test_connections: [
        "the_person_chats_with_a_remote_bot_and_sees_what_was_said_there",
        "a_remote_answer_streams_as_a_local_one_does",
        "an_attachment_travels_with_its_message",
        "files_travel_to_a_bot_on_another_machine_and_back",
        "the_asker_hears_when_work_is_stopped_on_the_other_machine_while_its_bot_waits",
        "a_remote_failure_reaches_the_sender_with_its_reason",
        "a_remote_command_needs_the_owner_here_and_once_the_password_there",
        "an_approval_that_began_over_there_can_be_denied_here",
        "a_question_answered_over_there_is_withdrawn_here",
        "a_remote_bot_sits_in_a_room_and_is_called_by_its_name",
        "a_bot_is_made_edited_given_a_routine_and_deleted_on_another_machine",
    ],
    test_delivery: [
        "a_busy_bot_has_accepted_the_message_and_it_can_be_called_back",
        "stop_follows_a_request_across_three_machines",
        "the_senders_loop_limit_holds_on_the_other_machines_and_continue_lifts_it",
        "branches_that_run_at_once_on_different_machines_share_one_limit_on_turns",
        "what_is_undone_on_another_machine_leaves_the_copy_here",
    ],
}.items():
    globals().update({f"test_{name}": getattr(module, f"test_{name}") for name in names})


def test_the_token_on_disk_shows_the_fleet_and_changes_nothing(net):
    assert [row.split()[:2] for row in net.spark.cli("fleet", "status").stdout.splitlines()[2:]] == [
        ["homelab", "online"],
        ["laptop", "online"],
    ]
    before = net.spark.cli("fleet", "status", "--json").stdout
    for command in (
        "invite x",
        "remove laptop -y",
        "leave -y",
        "allow laptop",
        "share --none",
        "resume",
        "join x",
    ):
        assert "needs the owner's password" in net.spark.cli("fleet", *command.split()).stderr
    assert net.spark.get("/fleet")["fleet"] == json.loads(before)


def test_a_manager_reaches_no_bot_that_is_not_shared_and_loses_its_rights_at_once(net):
    laptop, homelab = net.laptop, net.homelab
    fleet(homelab, "share", "bob")
    wait_for(lambda: "research@homelab" not in roster(laptop))
    assert laptop.http.get("/bots/bob@homelab/%2E%2E/research").is_client_error
    assert laptop.http.get("/bots/bob@homelab").json()["workspace"]
    fleet(homelab, "disallow", "laptop")
    wait_for(lambda: not machine(laptop, "homelab")["may"]["manage"])
    assert "retinue fleet allow laptop" in laptop.http.get("/bots/bob@homelab/routines").text


def test_a_restored_backup_stays_out_of_the_fleet_until_it_takes_over(net, tmp_path):
    homelab, backup, home = net.homelab, tmp_path / "team.zip", tmp_path / "hermes"
    assert (
        homelab.cli("backup", backup).returncode
        == homelab.cli("restore", backup, "--to", home).returncode
        == 0
    )
    copy = Server(home, homelab.model).start()
    try:
        assert [server.get("/fleet")["fleet"]["state"] for server in (homelab, copy)] == [
            "connected",
            "standby",
        ]
        [item] = (item for item in copy.get("/inbox")["items"] if item["kind"] == "standby")
        copy.request("POST", f"/inbox/{item['id']}", owner=True, action="take_over")
        wait_for(lambda: homelab.get("/fleet")["fleet"]["state"] == "copy")
        net.laptop.ask("bob", "who is there?")
        assert "who is there?" in [text for _, text in copy.said("bob")]
    finally:
        copy.stop()
