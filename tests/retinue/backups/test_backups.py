import json
import os
import re
import shutil
import sqlite3
import subprocess
import threading
import zipfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from retinue.backups.relocation import Relocation
from tests.support.hermes import wait_for
from tests.support.server import PASSWORD, Server, echo, serving

pytestmark = pytest.mark.hermes


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A running team, backed up in the middle of its work."""
    with serving(folder := tmp_path_factory.mktemp("original"), "alice", "backups") as server:
        home, release = server.profile("alice"), threading.Event()
        (work := home / "workspace").mkdir(exist_ok=True)
        for name in ("backups/a.txt", "repo/.git/HEAD", "notes.db", "node_modules/x.js", "run.sh"):
            (work / name).parent.mkdir(parents=True, exist_ok=True)
            (work / name).write_text(name)
        (work / "run.sh").chmod(0o755)
        (work / "latest").symlink_to(work / "backups")
        (folder / "soul.md").write_text(f"Keep notes in {work}.\n")
        (home / "SOUL.md").unlink(missing_ok=True)
        (home / "SOUL.md").symlink_to(folder / "soul.md")
        (home / ".env").write_text(f"NOTES={work}/notes.db\nOTHER={server.home}2\n")
        (folder / "plan.txt").write_text("the plan")
        assert server.cli("send", "alice", "read this", "--attach", folder / "plan.txt").returncode == 0
        server.post("/bots/alice/routines", name="Tidy", prompt=f"Tidy {work}.", schedule="every hour")

        server.model.script = lambda request: (request.prompt.startswith("slow") and release.wait(), "ok")[1]
        server.running = server.until(server.send("alice", "slow work"), "running")
        server.queued = server.send("alice", "send the invoice")
        make_due(home)  # The clock claims it while the backup is being made.
        made = server.cli("backup", folder / "saved")
        release.set()
        wait_for(lambda: server.get("/bots/alice/routines/Tidy/runs")["runs"], 120)
        server.settle()
        server.reset()
        assert made.returncode == 0, made.stderr
        server.file = folder / "saved.zip"
        yield server


def make_due(home):
    jobs = json.loads((home / "cron/jobs.json").read_text())
    jobs["jobs"][0]["next_run_at"] = "2020-01-01T00:00:00+00:00"
    (draft := home / "cron/draft").write_text(json.dumps(jobs))
    draft.replace(home / "cron/jobs.json")


@contextmanager
def running(home, model):
    server = Server(home, model).start()
    try:
        yield server
    finally:
        server.stop()


def restore(original, home, *more, file=None):
    return original.cli("restore", file or original.file, "--to", home, *more)


def test_a_copy_is_whole_names_its_own_home_and_waits_to_take_over(original, tmp_path):
    done = restore(original, home := tmp_path / "new home")
    assert "Restored default, alice, backups" in done.stdout, done.stderr
    work = (alice := home / "profiles/alice") / "workspace"
    assert [(work / name).read_text() for name in ("latest/a.txt", "repo/.git/HEAD", "notes.db")] == [
        "backups/a.txt", "repo/.git/HEAD", "notes.db",
    ]  # fmt: skip
    assert (work / "latest").readlink() == work / "backups"
    assert os.access(work / "run.sh", os.X_OK)
    assert not (work / "node_modules").exists()
    assert (alice / "SOUL.md").read_text() == f"Keep notes in {work}.\n"
    assert (alice / ".env").read_text() == f"NOTES='{work}/notes.db'\nOTHER={original.home}2\n"
    assert (original.file.stat().st_mode & 0o777, home.stat().st_mode & 0o777) == (0o600, 0o700)

    make_due(alice)
    [script] = alice.glob("scripts/retinue-*.py")
    with running(home, original.model) as copy:
        runs = lambda: copy.get("/bots/alice/routines/Tidy/runs")["runs"]  # noqa: E731
        before = len(runs())
        fired = subprocess.run(["python3", script], capture_output=True, text=True, env=copy.environment)
        assert json.loads(fired.stdout) == {"wakeAgent": False}
        states = [copy.get(f"/turns/{turn['id']}")["state"] for turn in (original.running, original.queued)]
        assert states == ["interrupted", "interrupted"]
        assert str(work) in copy.ask("alice", "run pwd")
        sent = json.dumps([request.messages for request in original.model.requests])
        assert f"{home}/retinue/uploads/" in sent
        assert not re.findall(f".{{80}}{original.home}/.{{40}}", sent)
        assert "send the invoice" not in sent
        assert [text for _, text in copy.said("alice")].count("read this") == 1
        assert len(runs()) == before

        assert "On standby" in copy.cli("status").stdout
        items = copy.get("/inbox")["items"]
        assert original.queued["id"] in [item["turn"] for item in items]
        [id] = [item["id"] for item in items if item["kind"] == "standby"]
        assert copy.cli("inbox", id, "take_over").returncode == 1
        assert copy.cli("inbox", id, "take_over", RETINUE_PASSWORD=PASSWORD).returncode == 0
        wait_for(lambda: any(f"Tidy {work}." in one.prompt for one in original.model.requests), 120)
    assert original.ask("alice", "still here") == echo(original.model.requests[-1])


def test_a_home_is_replaced_only_on_request_and_nothing_in_it_is_lost(original, tmp_path):
    assert "retinue down" in restore(original, original.home, "--replace").stderr
    for name in (
        "config.yaml",
        "profiles/zed/SOUL.md",
        "hermes-agent/code.py",
        "plugins/retinue/plugin.yaml",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("plugins: {enabled: [retinue]}")
    assert "--replace" in restore(original, tmp_path).stderr
    assert restore(original, tmp_path, "--replace", "--take-over").returncode == 0
    assert sorted(path.name for path in tmp_path.glob("profiles/*")) == ["alice", "backups"]
    assert len(list(tmp_path.glob("backups/before-restore-*/profiles/zed/SOUL.md"))) == 1
    assert (tmp_path / "hermes-agent/code.py").exists()
    assert (tmp_path / "plugins/retinue/plugin.yaml").exists()
    assert "- retinue" in (tmp_path / "config.yaml").read_text()
    assert not (tmp_path / "retinue/standby").exists()


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"config.yaml": "", "../outside": "x"}, "leads out of the home"),
        ({"config.yaml": "", "{folder}/outside": "x"}, "leads out of the home"),
        ({"retinue-backup.json": '{"links": {"a": "{folder}", "a/outside": "x"}}'}, "leads out of the home"),
        ({"retinue-backup.json": "[["}, "damaged"),
        ({"photo.jpg": "x"}, "no backup"),
        ({"config.yaml": "_config_version: 9999"}, "newer Hermes"),
        (None, "cut short"),
    ],
)
def test_a_bad_archive_changes_nothing(original, tmp_path, files, complaint):
    if files is None:
        (tmp_path / "bad.zip").write_bytes(original.file.read_bytes()[:-500])
    else:
        with zipfile.ZipFile(tmp_path / "bad.zip", "w") as archive:
            for entry in files.items():
                archive.writestr(*(part.replace("{folder}", str(tmp_path)) for part in entry))
    assert complaint in restore(original, tmp_path / "home", file=tmp_path / "bad.zip").stderr
    assert [path.name for path in tmp_path.iterdir()] == ["bad.zip"]


def test_a_backup_of_hermes_own_with_broken_settings_is_restored_too(original, tmp_path):
    with zipfile.ZipFile(file := tmp_path / "stock.zip", "w") as archive:
        archive.writestr("config.yaml", "model: [")
        archive.writestr("profiles/a/config.yaml", "terminal: {cwd: /old/home/profiles/a/workspace}")
        archive.writestr("profiles/b/config.yaml", "terminal: {cwd: /no/such/project}")
    said = restore(original, home := tmp_path / "home", file=file).stdout
    assert "b worked in /no/such/project, which is not on this machine" in said
    assert f"{home}/profiles/a/workspace" in (home / "profiles/a/config.yaml").read_text()


def test_a_backup_that_a_browser_has_unpacked_is_restored_once_it_is_zipped_again(original, tmp_path):
    shutil.unpack_archive(original.file, tmp_path / "saved")
    assert "zip it" in restore(original, home := tmp_path / "home", file=tmp_path / "saved").stderr
    file = shutil.make_archive(tmp_path / "again", "zip", tmp_path, "saved")
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("__MACOSX/saved/._config.yaml", "")
    assert "Restored default, alice, backups" in restore(original, home, file=file).stdout
    assert (
        home / "profiles/alice/SOUL.md"
    ).read_text() == f"Keep notes in {home}/profiles/alice/workspace.\n"


def test_turns_that_began_while_the_backup_was_made_show_once_and_do_not_run_again(original, tmp_path):
    """The queue is copied before the chats. Here a whole turn and the start of another lie in between."""
    go_on = {text: threading.Event() for text in ("first", "pay the bill")}
    original.model.script = lambda request: (
        request.prompt in go_on and go_on[request.prompt].wait(120),
        "ok",
    )[1]
    original.until(original.send("backups", "first"), "running")
    original.send("backups", "second")
    original.cli("backup", earlier := tmp_path / "earlier.zip")
    go_on["first"].set()
    original.send("backups", "pay the bill")
    wait_for(lambda: original.model.requests[-1].prompt == "pay the bill", 120)
    original.cli("backup", later := tmp_path / "later.zip")
    go_on["pay the bill"].set()
    original.settle()
    original.reset()
    with zipfile.ZipFile(file := tmp_path / "mixed.zip", "w") as mixed:
        for source, has_queue in ((earlier, True), (later, False)):
            with zipfile.ZipFile(source) as archive:
                for member in archive.infolist():
                    if (member.filename == "retinue/retinue.db") == has_queue:
                        mixed.writestr(member, archive.read(member))
    restore(original, home := tmp_path / "home", file=file)
    with running(home, original.model) as copy:
        assert copy.ask("backups", "hello") == "echo: hello"
        said = [text for author, text in copy.said("backups") if author == "user"]
        assert said == ["first", "second", "pay the bill", "hello"]


def test_only_the_owner_downloads_a_backup(original, tmp_path):
    assert original.http.post("/backups").status_code == 428
    address = f"/backups/{original.request('POST', '/backups', owner=True)['name']}"
    assert original.http.get(address).status_code == 428
    (tmp_path / "got.zip").write_bytes(
        original.http.get(address, headers={"X-Retinue-Password": PASSWORD}).content
    )
    with zipfile.ZipFile(tmp_path / "got.zip") as archive:
        assert archive.namelist()[0] == "retinue/retinue.db"
        assert not [name for name in archive.namelist() if name.endswith(("server.json", "-wal", ".zip"))]
        with closing(sqlite3.connect(archive.extract("retinue/retinue.db", tmp_path))) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.parametrize(
    ("text", "changed"),
    [
        ("In /srv/hermes.", "In /new."),
        ("cd ~/.hermes/x; $HOME/.hermes", "cd /new/x; /new"),
        (r'"a\n/srv/hermes/b"', r'"a\n/new/b"'),
        ("file:///srv/hermes/a", "file:///new/a"),
        ("/srv/hermes2 /srv/hermes.old /srv/hermes-b /mnt/srv/hermes", None),
    ],
)
def test_only_the_homes_own_path_is_replaced(text, changed):
    relocation = Relocation(["/srv/hermes", "~/.hermes", "$HOME/.hermes"], Path("/new"))
    assert relocation.text(text) == (changed or text)
