"""Restoring a backup. It is unpacked and prepared beside what is there, and only then moved into place."""

from __future__ import annotations

import shutil
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from .. import scratch
from ..errors import Conflict, RetinueError
from ..hermes.documents import dig, edit_yaml, section
from ..hermes.gateway import Gateway
from ..hermes.home import Home
from ..hermes.profiles import CONFIG, MAIN, Profile, profile_names
from ..hermes.sessions import schema_version
from ..machines.fleet.membership import MembershipStore
from ..paths import address_file, database_file, is_locked, server_lock_file, standby_file
from ..rooms.room import Rooms
from ..store.database import Database
from ..turns.core import Core
from ..turns.payloads import RoomTurn, RoutineReply, RoutineRun
from ..turns.states import OPEN
from ..turns.turn import Ending
from ..workers.mirror import expect_late_copy
from .relocation import Relocation
from .unpacking import add_links, unpack

# What makes a home someone's team. It gives way also where the backup has nothing of that name.
_TEAM = (
    CONFIG, ".env", "SOUL.md", "profile.yaml", "auth.json", "active_profile", "state.db", "sessions",
    "memories", "skills", "cron", "scripts", "workspace", "profiles", "retinue",
)  # fmt: skip
# What this machine has installed, which includes the code that is running.
_INSTALLED = ("bin", ".install_method", "plugins/retinue", "plugins/.install-metadata.json")
_EXTERNAL = "_external"
_UNFINISHED = Ending.interrupted(
    "This was unfinished when the backup was made, and may have run since. Choose Retry to run it again."
)


@dataclass(frozen=True)
class Restored:
    bots: list[str]
    notes: list[str]


def _holds_a_team(root: Path) -> bool:
    return any((root / name).exists() for name in _TEAM)


def _check_target(root: Path, replace: bool) -> None:
    if root.parent.name == "profiles":
        raise RetinueError(f"{root} would be one bot's folder, and a backup is a whole home. Give another.")
    if not str(root).isprintable() or {'"', "\\"} & set(str(root)):  # It is written into stored JSON.
        raise RetinueError("A home's path cannot hold a double quote or a backslash. Give another.")
    if is_locked(server_lock_file(root)):
        raise Conflict(f"Retinue is running for {root}. End it with `retinue down`, or give another --to.")
    for name in profile_names(root):
        if Gateway.of(Profile(root, name)):
            raise Conflict(f"A gateway is running in {root}. End it with `hermes -p {name} gateway stop`.")
    if _holds_a_team(root) and not replace:
        raise Conflict(
            f"{root} is a Hermes home already. Give a new folder with --to, or add --replace, "
            "which moves what is there into its folder `backups`."
        )
    if not replace and root.exists() and any(root.iterdir()):
        raise Conflict(f"{root} is not empty. Give a new folder with --to, or add --replace.")


def _end_unfinished_work(db: Database) -> None:
    """The original went on after the backup, so whatever was queued may have been done."""
    core = Core(db, announces=False)
    with db.transaction():
        for turn in core.turns.in_states(*OPEN):
            core.requests.stop(turn.request)
            # A later post, which has no turn yet, waits for this speaker to finish.
            if isinstance(turn.payload, RoomTurn) and (room := Rooms(core).get(turn.payload.room)):
                core.requests.stop(room.order.cause)
            # The server ends a chat's started turn, as after a crash, and keeps what the bot had said.
            if not turn.is_started or isinstance(turn.payload, RoutineRun | RoutineReply):
                core.queue.finish(turn.id, _UNFINISHED)
            if not turn.is_started:  # It may have started by the time that its chat was copied.
                expect_late_copy(db, turn, turn.text.partition("\n")[0])
        core.chats.note_restored()
        # The copy must not stop the original's work on other machines, send again what it has sent, or let
        # in a browser that has been signed out since.
        for table in (
            "remote_deliveries",
            "notifications",
            "messenger_outbox",
            "messenger_requests",
            "devices",
        ):
            db.run(f"DELETE FROM {table}")
        MembershipStore(db).take_over()  # It does so only once the standby has ended.


def _is_readable(profile: Profile) -> bool:
    """A backup with one bad file is still worth restoring."""
    try:
        _ = profile.config, schema_version(profile.home)
    except RetinueError:
        return False
    return True


def _chosen_folder(profile: Profile) -> Path:
    with suppress(RetinueError):
        if dig(profile.config, "terminal", "backend") in (None, "local"):
            return Path(str(dig(profile.config, "terminal", "cwd") or "")).expanduser()
    return Path()


def _former_homes(profiles: list[Profile]) -> list[str]:
    """Hermes' own backup does not say where it was made, but the working folders of Retinue's bots do."""
    folders = {profile.name: _chosen_folder(profile) for profile in profiles}
    own = [
        path
        for name, path in folders.items()
        if path.is_absolute() and path.match(f"profiles/{name}/workspace")
    ]
    return [str(path.parents[2]) for path in own]


def _folder_note(profile: Profile, root: Path) -> str:
    folder = _chosen_folder(profile)
    if not folder.is_absolute() or folder.is_relative_to(root) or folder.match("profiles/*/workspace"):
        return ""
    if folder.is_dir():
        return f"{profile.name} works in {folder}, as it did before. That is not part of the backup."
    return (
        f"{profile.name} worked in {folder}, which is not on this machine or in the backup. Copy it there, "
        f"or choose another with `retinue bot edit {profile.name} --cwd FOLDER`."
    )


def _keep_installation(root: Path, staged: Path) -> None:
    for name in _INSTALLED:
        if (ours := root / name).exists():
            if (theirs := staged / name).is_dir() and not theirs.is_symlink():
                shutil.rmtree(theirs)
            theirs.unlink(missing_ok=True)
            theirs.parent.mkdir(exist_ok=True)
            if ours.is_dir() and not ours.is_symlink():
                shutil.copytree(ours, theirs, symlinks=True)
            else:
                shutil.copy2(ours, theirs, follow_symlinks=False)
    with suppress(RetinueError):  # Settings that cannot be read are a reason to restore.
        if "retinue" in (dig(Profile(root, MAIN).config, "plugins", "enabled") or ()):
            with edit_yaml(staged / CONFIG) as config:
                if "retinue" not in (enabled := dig(config, "plugins", "enabled") or []):
                    section(config, "plugins")["enabled"] = [*enabled, "retinue"]


def _move_into_place(staged: Path, root: Path) -> Path | None:
    """Returns the folder that holds what was there before. If a move fails, the others are taken back."""
    arriving = {path.name for path in staged.iterdir()} - {"backups"}
    names = {name + suffix for name in (*arriving, *_TEAM) for suffix in ("", "-wal", "-shm", "-journal")}
    leaving = [path for path in root.iterdir() if path.name in names]
    aside = root / "backups" / f"before-restore-{time.strftime('%Y-%m-%d-%H%M%S')}"
    if leaving:
        aside.mkdir(mode=0o700, parents=True)
    moves = [(path, aside / path.name) for path in leaving] + [(staged / n, root / n) for n in arriving]
    done = []
    try:
        for source, target in moves:
            source.rename(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.rename(source)
        raise
    return aside if leaving else None


async def _prepare(file: Path, staged: Path, root: Path, *, standby: bool) -> Restored:
    manifest = unpack(file, staged)
    profiles = [Profile(staged, name) for name in profile_names(staged)]
    relocation = Relocation(manifest.homes or _former_homes(profiles), root)
    try:
        if _is_readable(profiles[0]):
            (await Home.open(root)).refuse_newer(profiles[0])
        db = Database(database_file(staged))
    except Conflict as error:
        raise Conflict(f"Nothing was restored. {str(error).replace(str(staged), str(file))}") from None
    with closing(db):
        _end_unfinished_work(db)
        relocation.change_entries(db)
        notes = [problem for profile in profiles for problem in relocation.apply(profile, db)]
    notes += filter(None, (_folder_note(profile.fresh(), root) for profile in profiles))
    if (staged / _EXTERNAL).exists():
        notes.append(f"A memory provider's files are in {root / _EXTERNAL}. Move them to your home folder.")
    for file in (address_file(staged), standby_file(staged)):
        file.unlink(missing_ok=True)
    if standby:
        standby_file(staged).touch()
    _keep_installation(root, staged)
    add_links({name: relocation.text(target) for name, target in manifest.links.items()}, staged)
    return Restored([profile.name for profile in profiles], notes)


async def restore(file: Path, root: Path, *, replace: bool, standby: bool) -> Restored:
    """Make `root` the home that is in the backup. If that fails, `root` is as it was."""
    scratch.sweep([root])  # What a restore that was killed has left.
    _check_target(root, replace)
    is_new = not root.exists()
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with scratch.folder(root) as folder:
            restored = await _prepare(file, Path(folder), root, standby=standby)
            _check_target(root, replace=True)
            root.chmod(root.stat().st_mode & 0o770)
            if aside := _move_into_place(Path(folder), root):
                restored.notes.append(f"What was there before is now in {aside}.")
    finally:
        if is_new and not any(root.iterdir()):
            root.rmdir()
    return restored
