"""A folder of the user's that a bot works in, and a git worktree of the bot's own in it.

Neither lies in the bot's profile, so deleting the profile, from here or from Hermes, cannot delete them.
"""

from __future__ import annotations

import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..errors import RetinueError
from ..hermes.documents import dig, edit_yaml, section
from ..hermes.profiles import CONFIG, Profile
from .names import free_name

_WORKTREES = ".retinue"
_BRANCHES = "retinue/"


@dataclass(frozen=True)
class Project:
    folder: Path | None  # As the user chose it. None is the bot's own workspace.
    has_worktree: bool

    @classmethod
    def of(cls, profile: Profile) -> Project:
        """A `terminal.cwd` that was edited by hand wins over the notes."""
        workspace, worktree = profile.workspace, profile.notes.get("worktree")
        if worktree and workspace.is_relative_to(worktree):
            return cls(Path(worktree).parents[1] / workspace.relative_to(worktree), True)
        return cls(None if workspace == profile.home / "workspace" else workspace, False)


def _git(folder: Path, *arguments: str) -> str:
    if not shutil.which("git"):
        raise RetinueError("A worktree needs git. Install it on the bot's machine.")
    done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise RetinueError(
            f"git could not make a worktree in {folder}: {' '.join(done.stderr.split())[:300]}"
        )
    return done.stdout.strip()


def _checked_folder(typed: str, profile: Profile) -> Path:
    folder = Path(typed)
    with suppress(RuntimeError):  # There is no such user.
        folder = folder.expanduser()
    if not folder.is_absolute():
        raise RetinueError(f"Give the full path of the folder {typed[:200]!r}, starting with / or ~.")
    if not folder.is_dir():
        raise RetinueError(f"There is no folder {folder} on the bot's machine. Make it, or check the path.")
    if (folder := folder.resolve()).is_relative_to(profile.root.resolve()):
        raise RetinueError(
            f"{folder} is in Hermes' home, where it would be deleted with a bot. Choose another."
        )
    if (backend := dig(profile.config, "terminal", "backend") or "local") != "local":
        raise RetinueError(f"The bot's commands run in {backend}. Set `terminal.cwd` in its config.yaml.")
    return folder


def plan(profile: Profile, now: Project, cwd: str | None, worktree: bool | None) -> Project:
    """The project after an edit, in which None keeps what there is. Refuses one that cannot be set up."""
    folder = now.folder if cwd is None else _checked_folder(cwd, profile) if cwd else None
    project = Project(folder, bool(folder and now.has_worktree) if worktree is None else worktree)
    if project.has_worktree:
        if not folder:
            raise RetinueError("A worktree needs a working folder that is a git repository. Give one.")
        try:
            _git(folder, "rev-parse", "--verify", "HEAD")
        except RetinueError as error:
            raise RetinueError(f"A worktree needs a git repository with a commit. {error}") from None
    return project


def _add_worktree(folder: Path, bot: str) -> tuple[Path, Path]:
    """Returns the worktree, and the counterpart of `folder` in it."""
    top = Path(_git(folder, "rev-parse", "--show-toplevel"))
    (holder := top / _WORKTREES).mkdir(exist_ok=True)
    (holder / ".gitignore").write_text("*\n")
    branches = _git(top, "for-each-ref", "--format=%(refname:lstrip=3)", f"refs/heads/{_BRANCHES}").split()
    name = free_name(bot, {*branches, *(path.name for path in holder.iterdir())})
    _git(top, "worktree", "add", "-b", _BRANCHES + name, str(holder / name))
    (inside := holder / name / folder.relative_to(top)).mkdir(parents=True, exist_ok=True)
    return holder / name, inside


def move_to(profile: Profile, project: Project) -> None:
    """Have the bot work in the project from its next turn on."""
    if project == Project.of(profile):
        return
    worktree, cwd = None, project.folder or profile.home / "workspace"
    if project.has_worktree:
        try:
            worktree, cwd = _add_worktree(cwd, profile.name)
        except OSError as error:
            raise RetinueError(f"No worktree can be made in {cwd}: {error.strerror}.") from None
    with edit_yaml(profile.home / CONFIG) as config:
        section(config, "terminal")["cwd"] = str(cwd)
    profile.describe(worktree=worktree and str(worktree))


def worktree_of(profile: Profile) -> Path | None:
    with suppress(RetinueError):  # A profile that cannot be read can still be deleted.
        return Path(profile.notes["worktree"]) if Project.of(profile).has_worktree else None
    return None


def remove_if_unused(worktree: Path) -> None:
    """Remove a deleted bot's worktree if its branch, which stays, has all that is in it."""
    with suppress(RetinueError):
        if _git(worktree, "symbolic-ref", "HEAD") and not _git(
            worktree, "status", "--porcelain", "--ignored", "-uall"
        ):
            _git(worktree.parents[1], "worktree", "remove", str(worktree))
