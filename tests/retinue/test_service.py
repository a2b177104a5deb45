import os
import plistlib
import shlex
import sys

import pytest

from retinue import service
from retinue.service import launchd_job
from tests.support.server import Server

linux = pytest.mark.skipif(sys.platform != "linux", reason="systemd")


@pytest.fixture
def machine(tmp_path):
    """A home whose `systemctl` and `loginctl` only record their arguments."""
    server = Server(tmp_path / 'my "odd" 100% home', None)
    (tools := tmp_path / "bin").mkdir()
    for name in ("systemctl", "loginctl"):
        (tools / name).write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/calls\n')
        (tools / name).chmod(0o755)
    server.environment |= {"PATH": str(tools), "OPENAI_API_KEY": "sk-from-the-shell"}
    return server


@linux
def test_the_installed_unit_starts_the_server_and_holds_no_key(machine, tmp_path):
    assert machine.cli("service", "install", "--port", "0").returncode == 0
    [unit] = (tmp_path / ".config/systemd/user").iterdir()
    assert f"--user enable {unit.name}" in (tmp_path / "calls").read_text()
    assert "sk-from-the-shell" not in unit.read_text()
    lines = [line.replace("%%", "%").partition("=") for line in unit.read_text().splitlines()]
    machine.command = next(shlex.split(value) for name, _, value in lines if name == "ExecStart")
    shell = machine.environment
    machine.environment = dict(
        shlex.split(value)[0].split("=", 1) for name, _, value in lines if name == "Environment"
    )
    assert machine.start().get("/status")["home"] == str(machine.home)
    machine.stop()
    machine.environment = shell
    assert (machine.cli("service", "uninstall").returncode, unit.exists()) == (0, False)


@linux
def test_without_systemd_nothing_is_written(machine, tmp_path):
    (tmp_path / "bin/systemctl").unlink()
    assert "another supervisor" in machine.cli("service", "install").stderr
    assert not (tmp_path / ".config").exists()


def test_the_launchd_job_restarts_only_after_a_failure(tmp_path):
    job = plistlib.loads(launchd_job(tmp_path, ["retinue", "up"], {"HERMES_HOME": "a <b> & c"}).encode())
    assert (job["KeepAlive"], job["EnvironmentVariables"]) == (
        {"SuccessfulExit": False},
        {"HERMES_HOME": "a <b> & c"},
    )


@pytest.mark.parametrize(("domains", "expected"), [("gui user", "gui"), ("user", "user")])
def test_on_a_mac_the_job_is_loaded_once_in_a_domain_that_exists(tmp_path, monkeypatch, domains, expected):
    (loaded := tmp_path / "loaded").mkdir()
    (launchctl := tmp_path / "launchctl").write_text(f"""#!/bin/sh
case " {domains} " in *" ${{2%/*}} "*) ;; *) echo "Bootstrap failed: 125" >&2; exit 125;; esac
if [ "$1" = bootstrap ]; then mkdir {loaded}/${{2%/*}}; else rmdir {loaded}/${{2%/*}}; fi
""")
    launchctl.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(sys, "platform", "darwin")
    for _ in range(2):
        service.install(tmp_path / "home", [])
    assert [path.name for path in loaded.iterdir()] == [expected]
    service.uninstall(tmp_path / "home")
    assert not list(loaded.iterdir())
