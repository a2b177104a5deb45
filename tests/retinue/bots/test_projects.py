import shutil
import subprocess

import pytest

from retinue.bots import projects
from retinue.bots.service import BotEdit
from retinue.errors import RetinueError


def git(folder, *arguments):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org", "-C", folder, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


@pytest.fixture
def repository(tmp_path):
    (folder := tmp_path / "my shop" / "api").mkdir(parents=True)
    (folder / "AGENTS.md").write_text("Use tabs, says the SHOP-RULE.")
    (folder.parent / ".gitignore").write_text("*.log\n")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Begin"]):
        git(folder.parent, *arguments)
    return folder.parent


def edit(local, bot, **changes):
    local.run(local.team.bots.edit, bot, BotEdit(**changes))
    return local.team.home.profile(bot).workspace


def test_each_bot_has_its_own_branch_and_the_users_checkout_stays_clean(local, repository):
    git(repository, "branch", "retinue/bob")
    alice, bob = (edit(local, bot, cwd=str(repository / "api"), worktree=True) for bot in ("alice", "bob"))
    assert [git(folder, "branch", "--show-current") for folder in (alice, bob)] == [
        "retinue/alice",
        "retinue/bob-2",
    ]
    assert (alice / "AGENTS.md").exists()
    assert git(repository, "status", "--porcelain") == ""
    details = local.team.bots.details("alice")
    assert (details.cwd, details.worktree) == (str(repository / "api"), True)
    assert edit(local, "alice", cwd=details.cwd, worktree=True) == alice
    assert edit(local, "alice", worktree=False) == repository / "api"
    assert edit(local, "bob", cwd="") == local.root / "profiles/bob/workspace"
    assert alice.exists() and bob.exists()


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"cwd": "shop"}, "full path"),
        ({"cwd": "{tmp}/missing"}, "There is no folder"),
        ({"cwd": "{tmp}/hermes/profiles/bob"}, "in Hermes' home"),
        ({"cwd": "{tmp}", "worktree": True}, "git repository with a commit"),
        ({"worktree": True}, "needs a working folder"),
    ],
)
def test_a_folder_that_cannot_be_used_is_refused_and_nothing_changes(local, tmp_path, changes, error):
    changes = changes | ({"cwd": changes["cwd"].format(tmp=tmp_path)} if "cwd" in changes else {})
    with pytest.raises(RetinueError, match=error):
        edit(local, "alice", title="Changed", **changes)
    assert local.team.home.profile("alice").title == "alice"


@pytest.mark.parametrize("left", ["nothing", "draft.py", "run.log", "api/AGENTS.md", "a detached commit"])
def test_a_worktree_is_removed_only_if_its_branch_has_all_of_it(local, repository, left):
    worktree = edit(local, "alice", cwd=str(repository), worktree=True)
    if left == "a detached commit":
        git(worktree, "checkout", "--detach")
        git(worktree, "commit", "--allow-empty", "-m", "Try")
    elif left != "nothing":
        (worktree / left).write_text("work")
    projects.remove_if_unused(worktree)
    assert worktree.exists() == (left != "nothing")
    assert git(repository, "branch", "--list", "retinue/alice")


def test_a_worktree_that_was_deleted_by_hand_is_made_again(local, repository):
    shutil.rmtree(edit(local, "alice", cwd=str(repository), worktree=True))
    assert (edit(local, "alice", cwd=str(repository), worktree=True) / "api/AGENTS.md").exists()


@pytest.mark.hermes
def test_a_bot_works_in_its_worktree_and_its_deletion_keeps_the_work(team, repository):
    made = team.cli("bot", "new", "coder", "--empty", "--cwd", repository / "api", "--worktree")
    assert made.returncode == 0, made.stderr
    assert "retinue/coder" in team.ask("coder", "run git branch --show-current | tee draft.txt")
    assert "SHOP-RULE" in team.model.requests[-1].system
    team.cli("bot", "duplicate", "coder", "twin")
    assert team.get("/bots/twin")["workspace"] == str(repository / ".retinue/twin/api")
    for bot in ("coder", "twin"):
        team.request("DELETE", f"/bots/{bot}")
    assert sorted(path.name for path in (repository / ".retinue").iterdir()) == [".gitignore", "coder"]
    assert (repository / ".retinue/coder/api/draft.txt").exists()
