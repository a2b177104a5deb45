import asyncio
import json
import shutil
import subprocess
from pathlib import Path

import pytest

import telem_web
from retinue.errors import Conflict
from retinue.hermes import plugins
from retinue.hermes.profiles import Profile
from tests.support.hermes import scratch_environment

pytestmark = pytest.mark.hermes
SOURCE = Path(telem_web.__file__).parent


def test_web_research_is_on_from_the_next_turn_and_for_that_bot_alone(server):
    def has_research(bot):
        server.ask(bot, "hello")
        return "telem_search" in json.dumps(server.model.requests[-1].body)

    # As `hermes tools` and `hermes plugins disable` leave a profile.
    off = {
        "plugins": {"disabled": ["telem"]},
        "platform_toolsets": {"cli": ["terminal"]},
        "known_plugin_toolsets": {"cli": ["telem"]},
        "agent": {"disabled_toolsets": ["telem"]},
    }
    server.add_profile("carol", off)
    assert server.cli("research", "carol", "ON").stdout == "Research for carol: on.\n"
    assert has_research("carol")
    assert [bot["bot"] for bot in server.get("/channels")["channels"] if bot["research"]] == ["carol"]
    assert not server.request("PATCH", "/bots/carol/channels", research=False)["research"]
    assert not has_research("carol")


@pytest.fixture
def bot(tmp_path, monkeypatch):
    """A profile in a home where Retinue alone is installed, as a folder."""
    root = tmp_path / "hermes"
    for folder in ("profiles/alice", "plugins/retinue"):
        (root / folder).mkdir(parents=True)
    for name, value in scratch_environment(root).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(plugins, "_packaged", set)
    monkeypatch.setattr(plugins, "_OURS", root / "plugins/retinue")
    return Profile(root, "alice")


def turn_on(bot):
    asyncio.run(plugins.RESEARCH.turn_on(bot))
    assert plugins.RESEARCH.is_on(bot.fresh())
    assert (bot.home / "plugins/telem/tools.py").read_text() == (SOURCE / "tools.py").read_text()


def test_a_missing_plugin_is_copied_from_another_profile(bot):
    shutil.copytree(SOURCE, bot.root / "plugins/telem")
    turn_on(bot)


def test_a_missing_plugin_comes_from_where_retinue_came_if_hermes_noted_that(bot, tmp_path):
    with pytest.raises(Conflict, match="hermes plugins install URL#src/telem_web"):
        turn_on(bot)
    assert not list(bot.home.iterdir())

    repository = tmp_path / "repository"
    shutil.copytree(SOURCE, repository / "src/telem_web", ignore=shutil.ignore_patterns("__pycache__"))
    git = ["git", "-C", repository, "-c", "user.name=Test", "-c", "user.email=test@localhost"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Add"], ["rev-parse", "HEAD"]):
        revision = subprocess.check_output([*git, *arguments], text=True).strip()
    origin = {"source": f"{repository.as_uri()}#src/retinue", "revision": revision}
    (bot.root / "plugins/.install-metadata.json").write_text(json.dumps({"retinue": origin}))
    turn_on(bot)


def test_a_plugin_that_lacks_packages_stays_off_and_names_the_command(bot):
    (bot.root / "plugins/telem").mkdir()
    (bot.root / "plugins/telem/plugin.yaml").write_text(
        "python_dependencies: [httpx>=0.1, absent-package>=2]"
    )
    with pytest.raises(Conflict, match=r"pip install --python \S+ 'absent-package>=2'$"):
        turn_on(bot)
    assert not plugins.RESEARCH.is_on(bot.fresh())
