"""A disk that is full, and databases that are locked, damaged or read-only."""

import importlib.util
import os
import socket
import sqlite3
import subprocess
import threading
import time
from contextlib import closing

import pytest

from retinue.scripted.model import Reply
from tests.support.faults import disk_full, locked, small_disk
from tests.support.hermes import BIN, scratch_environment, wait_for
from tests.support.server import Server, echo, serving

pytestmark = pytest.mark.hermes


def held_reply(release):
    yield "first half, "
    release.wait(120)
    yield "second half"


def test_a_full_disk_is_named_and_the_work_goes_on_afterwards(tmp_path):
    with small_disk(tmp_path) as is_small:
        if not is_small:
            pytest.skip("Only root can mount a small disk")
        with serving(tmp_path, "alice") as server:
            release = threading.Event()
            server.model.script = lambda r: Reply(held_reply(release)) if "SLOW" in r.prompt else echo(r)
            server.post("/bots/alice/routines", name="News", prompt="SLOW", schedule="every 1h")
            run = server.post("/bots/alice/routines/News/run")["run"]
            turn, following = server.send("alice", "SLOW"), server.send("alice", "next")
            wait_for(lambda: len(server.model.requests) == 2, 120)
            with disk_full(tmp_path):
                release.set()
                wait_for(lambda: "is full" in server.get("/status")["problem"])
                assert "is full" in server.cli("status").stdout
                assert "is full" in server.cli("doctor").stdout
                assert "is full" in server.http.post("/uploads?name=a", content=b"x" * 99_999).text
            assert server.until(following)["reply"] == "echo: next"
            ended = server.until(turn)
            assert ended["reply"] == "first half, second half" or ended["reason"] == "disk"
            ended = server.until(run)
            assert ended["reply"] == "first half, second half" or ended["reason"] == "disk"
            assert server.get("/status")["problem"] == ""
            assert [text for _, text in server.said("alice")].count("SLOW") == 1


def test_a_message_waits_while_a_full_disk_keeps_its_chat_from_opening(own):
    (home := own.profile("cramped")).mkdir(parents=True)
    with small_disk(home) as is_small:
        if not is_small:
            pytest.skip("Only root can mount a small disk")
        own.add_profile("cramped")
        with disk_full(home):
            turn = own.send("cramped", "hello")
            wait_for(lambda: own.get(f"/turns/{turn['id']}")["reason"] == "disk", 120)
            assert own.get(f"/turns/{turn['id']}")["state"] == "queued"
        assert own.until(turn)["reply"] == "echo: hello"


def test_a_lock_on_retinues_database_is_waited_out(team):
    release = threading.Event()
    team.model.script = lambda r: Reply(held_reply(release)) if r.prompt == "SLOW" else echo(r)
    turn, sent = team.send("alice", "SLOW"), []
    wait_for(lambda: team.model.requests)
    with locked(team.home / "retinue/retinue.db"):
        release.set()
        (sender := threading.Thread(target=lambda: sent.append(team.send("bob", "meanwhile")))).start()
        wait_for(lambda: "has locked" in team.get("/status")["problem"])
        assert team.entries("alice") and not sent
    sender.join()
    assert [team.until(one)["reply"] for one in (turn, *sent)] == [
        "first half, second half",
        "echo: meanwhile",
    ]


def test_a_turn_during_which_hermes_database_is_locked_is_shown_once(team):
    team.add_profile("locked")
    team.ask("locked", "before")
    with locked(team.profile("locked") / "state.db"):
        turn = team.send("locked", "during")
        # 0.19.0 gives up storing the turn, and does so later. Later releases wait for the lock.
        if importlib.util.find_spec("tui_gateway.turn_marker"):
            time.sleep(3)
        else:
            team.until(turn)
            assert [text for _, text in team.said("locked")][2:] == ["during", "echo: during"]
    team.ask("locked", "after")
    assert [text for _, text in team.said("locked")][2:] == ["during", "echo: during", "after", "echo: after"]


@pytest.mark.skipif(not importlib.util.find_spec("tui_gateway.turn_marker"), reason="0.19.0 has no leases")
def test_a_lease_that_hermes_could_not_release_does_not_hold_up_the_next_turn(team):
    team.add_profile("leased")
    team.ask("leased", "before")
    holder = f"pid={team.workers()['leased']}:turn=ended:platform=tui"
    with closing(sqlite3.connect(team.profile("leased") / "state.db")) as db, db:
        db.execute(
            "INSERT OR REPLACE INTO session_turn_leases (conversation_id, holder, acquired_at, expires_at)"
            " SELECT id, ?1, ?2, ?2 + 300 FROM sessions",
            (holder, time.time()),
        )
    assert team.ask("leased", "after") == "echo: after"


def test_a_damaged_database_is_named_by_up_and_by_doctor(tmp_path):
    server = Server(tmp_path / "hermes", None)
    (server.home / "retinue").mkdir(parents=True)
    (server.home / "retinue/retinue.db").write_text("not a database " * 1000)
    up, doctor = server.cli("up", "--port", "0"), server.cli("doctor")
    assert (up.returncode, len(up.stderr.splitlines()), doctor.returncode) == (1, 1, 1)
    assert "is damaged" in up.stderr and "is damaged" in doctor.stdout


def test_a_read_only_home_is_named_by_up_and_by_doctor(tmp_path):
    server = Server(tmp_path / "hermes", None)
    with small_disk(tmp_path) as is_small:
        if not is_small and os.geteuid() == 0:
            pytest.skip("Permissions do not hold root back, and it cannot mount a read-only disk here")
        server.home.mkdir(mode=0o500)
        if is_small:
            subprocess.run(["mount", "-o", "remount,ro", tmp_path], check=True)
        up, doctor = server.cli("up", "--port", "0"), server.cli("doctor")
    assert "Cannot write" in up.stderr and len(up.stderr.splitlines()) == 1
    assert "Cannot write" in doctor.stdout


def test_the_commands_find_the_server_as_soon_as_its_port_accepts(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = scratch_environment(home := tmp_path / "hermes") | {"RETINUE_WORKERS": "stock"}
    with subprocess.Popen([BIN / "retinue", "up", "--port", str(port)], env=environment) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.005)
            assert (home / "retinue/server.json").exists()
        finally:
            process.terminate()
