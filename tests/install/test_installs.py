"""Each way to install, from the last commit and outside the checkout. `scripts/check-install` runs these."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from retinue.hermes.documents import edit_yaml, read_yaml
from tests.install import jobs
from tests.install.jobs import hermes

pytestmark = [pytest.mark.install, pytest.mark.timeout(900)]
ROOT = Path(__file__).parents[2]
PLUGINS = {
    "retinue": ("retinue", jobs.bots, ["retinue", "doctor"]),
    "telegram-stickers": ("telegram_stickers", jobs.stickers, None),
    "telem": ("telem_web", jobs.research, ["telem", "doctor"]),
}
each_plugin = pytest.mark.parametrize("name", PLUGINS)


def run(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def environment_with(folder, *requirements):
    run("uv", "venv", "-q", "--python", sys.executable, folder)
    run("uv", "pip", "install", "-q", "--compile-bytecode", "--python", folder, *requirements)
    return folder / "bin"


def enable(home, name):
    with edit_yaml(home / "config.yaml") as config:
        config["plugins"]["enabled"] = [name]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    run("git", "clone", "-q", ROOT, folder := tmp_path_factory.mktemp("clone"))
    return folder


@pytest.fixture(scope="module", params=["wheel", "pip-git"])
def installed(request, clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "wheel":
        run("uv", "build", "-q", "--wheel", "--out-dir", folder, clone)
        return environment_with(folder / "venv", f"{next(folder.glob('*.whl'))}[hermes]")
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "-q", f"hermes-retinue[hermes] @ git+file://localhost{clone}")
    return folder / "bin"


@each_plugin
def test_the_distribution(installed, name, tmp_path, monkeypatch):
    PLUGINS[name][1](installed, tmp_path, lambda home: enable(home, name), monkeypatch)


@each_plugin
def test_each_plugin_alone_on_0_19(name, clone, tmp_path, monkeypatch):
    folder, job, doctor = PLUGINS[name]
    programs = environment_with(tmp_path / "venv", "hermes-agent[messaging]==0.19.0", "pip")

    def install(home):
        done = hermes(programs, home, "plugins", "install", f"{clone.as_uri()}#src/{folder}", "--enable")
        assert done.returncode == 0, done.stdout
        if doctor:  # This Hermes installs no dependencies, so the plugin must say how.
            advice = hermes(programs, home, *doctor).stdout
            command = re.search(r"(uv|\S+ -m) pip install [^`\n]+", advice)
            assert command, advice
            run(*shlex.split(command[0]))

    job(programs, tmp_path, install, monkeypatch)


@pytest.fixture(scope="module")
def current(clone):
    if not (python := os.environ.get("CURRENT_HERMES_PYTHON")):
        pytest.skip("CURRENT_HERMES_PYTHON names no interpreter that has current Hermes and no Retinue")
    manifests = [read_yaml(path) for path in clone.glob("src/*/plugin.yaml")]
    needed = {
        requirement for manifest in manifests for requirement in manifest.get("python_dependencies", [])
    }
    run("uv", "pip", "install", "-q", "--compile-bytecode", "--python", python, *needed)
    return Path(python).parent


@each_plugin
def test_a_copied_folder_on_current_hermes(current, name, clone, tmp_path, monkeypatch):
    folder, job, _ = PLUGINS[name]

    def install(home):
        shutil.copytree(clone / "src" / folder, plugin := home / "plugins" / name)
        checked = hermes(current, home, "plugins", "validate", plugin)
        assert checked.returncode == 0, checked.stdout
        scan = "import sys, pathlib, tools.plugin_guard as g; print(g.scan_plugin(pathlib.Path(sys.argv[1])))"
        found = run(current / "python", "-c", scan, plugin, env=jobs.scratch_environment(home))
        assert "verdict='safe'" in found, found
        enable(home, name)

    job(current, tmp_path, install, monkeypatch)


@each_plugin
def test_each_plugin_alone_on_another_release(name, clone, tmp_path, monkeypatch):
    if not (python := os.environ.get("RELEASE_PYTHON")):
        pytest.skip("scripts/check-release runs this")
    (folder, job, _), programs = PLUGINS[name], Path(python).parent

    def install(home):
        command = ["plugins", "install", f"{clone.as_uri()}#src/{folder}", "--enable"]
        # The packages are there. Hermes can install them only from its git checkout, which a wheel lacks.
        if "--no-deps" in hermes(programs, home, "plugins", "install", "--help").stdout:
            command.append("--no-deps")
        done = hermes(programs, home, *command)
        assert (done.returncode, (home / "plugins" / name).is_dir()) == (0, True), done.stdout

    job(programs, tmp_path, install, monkeypatch)


def test_the_readmes_two_commands_need_only_python_and_git(tmp_path):
    run("git", "clone", "-q", ROOT, checkout := tmp_path / "retinue")
    for folder in ("home", "bin"):
        (tmp_path / folder).mkdir()
    (tmp_path / "bin/python3").symlink_to(Path(sys.base_prefix) / "bin/python3")
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("HERMES", "VIRTUAL"))
    }
    environment |= {"HOME": str(tmp_path / "home"), "PATH": f"{tmp_path}/bin:/usr/bin:/bin:/usr/sbin:/sbin"}
    assert not shutil.which("uv", path=environment["PATH"])
    command = [checkout / "scripts/up", "--port", "0"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert httpx.get(next(line.strip() for line in server.stdout if "/signin#" in line)).is_success
        finally:
            server.terminate()
    assert " passed" in run(checkout / "scripts/test", "-q", "tests/retinue/scripted", env=environment)
