"""`retinue up` as a service of this user: systemd on Linux, launchd on macOS."""

from __future__ import annotations

import os
import plistlib
import subprocess
import sys
from pathlib import Path

from .errors import NotFound, RetinueError
from .hermes import launch
from .hermes.hosting import as_plugin
from .hermes.profiles import digest
from .paths import data_dir, write_private
from .text import one_line


def _name(root: Path) -> str:
    return "retinue" if root == Path.home() / ".hermes" else f"retinue-{digest(root)[:8]}"


def _file(root: Path) -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library/LaunchAgents" / f"{_name(root)}.plist"
    return (
        Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        / f"systemd/user/{_name(root)}.service"
    )


def _command() -> list[str]:
    if not as_plugin():
        return [sys.executable, "-P", "-m", "retinue", "up"]
    # Started as a plugin, which only Hermes can find.
    return [
        *launch.python_command("from hermes_cli.main import main; main()"),
        "-p",
        "default",
        "retinue",
        "up",
    ]


def systemd_unit(command: list[str], environment: dict[str, str]) -> str:
    def quote(word: str) -> str:
        return (
            '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("%", "%%") + '"'
        )

    lines = [
        "[Unit]",
        "Description=Retinue, a team of Hermes bots",
        "[Service]",
        "ExecStart=" + " ".join(quote(word).replace("$", "$$") for word in command),
        *(f"Environment={quote(f'{name}={value}')}" for name, value in environment.items()),
        "StandardOutput=null",  # A bot could read the first sign-in link in the journal.
        "Restart=on-failure",
        "RestartSec=5",
        "RestartPreventExitStatus=2",  # Hermes has no such command: the plugin is disabled.
        "KillMode=mixed",  # The server ends its workers in order.
        "[Install]",
        "WantedBy=default.target",
    ]
    return "\n".join(lines) + "\n"


def launchd_job(root: Path, command: list[str], environment: dict[str, str]) -> str:
    job = {
        "Label": _name(root),
        "ProgramArguments": command,
        "EnvironmentVariables": environment,
        "RunAtLoad": True,
        "LimitLoadToSessionType": ["Aqua", "Background"],  # Someone who came by SSH has only the second.
        "KeepAlive": {"SuccessfulExit": False},
        "StandardErrorPath": str(data_dir(root) / "service.log"),
    }
    return plistlib.dumps(job).decode()


def _control(*command: str, required: bool = True) -> bool:
    try:
        done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        problem = one_line(done.stderr) or f"exit code {done.returncode}" if done.returncode else ""
    except FileNotFoundError:
        problem = "it is not installed"
    if problem and required:
        raise RetinueError(f"{command[0]} failed: {problem}. Run `retinue up` under another supervisor.")
    return not problem


def _launchd_domains() -> tuple[str, str]:
    """The first exists only while the user is logged in at the Mac's own screen."""
    return f"gui/{os.getuid()}", f"user/{os.getuid()}"


def _unload(file: Path) -> None:
    for domain in _launchd_domains():
        _control("launchctl", "bootout", domain, str(file), required=False)


def install(root: Path, options: list[str]) -> str:
    file, command, environment = _file(root), [*_command(), *options], launch.environment(root)
    message = f"Installed {file}. `retinue login` prints a sign-in link."
    if sys.platform != "darwin":
        _control("systemctl", "--user", "show-environment")
    file.parent.mkdir(parents=True, exist_ok=True)
    if sys.platform == "darwin":
        data_dir(root).mkdir(mode=0o700, parents=True, exist_ok=True)
        write_private(file, launchd_job(root, command, environment))
        _unload(file)
        desktop, background = _launchd_domains()
        if not _control("launchctl", "bootstrap", desktop, str(file), required=False):
            _control("launchctl", "bootstrap", background, str(file))
        return message
    write_private(file, systemd_unit(command, environment))
    for action in (["daemon-reload"], ["enable", file.name], ["restart", file.name]):
        _control("systemctl", "--user", *action)
    if not _control("loginctl", "--no-ask-password", "enable-linger", required=False):
        message += (
            "\nIt will end when you log out, until an administrator runs `loginctl enable-linger` for you."
        )
    return message


def uninstall(root: Path) -> str:
    if not (file := _file(root)).exists():
        raise NotFound("No service is installed for this home. `retinue down` ends a server started by hand.")
    if sys.platform == "darwin":
        _unload(file)
    else:
        _control("systemctl", "--user", "disable", "--now", file.name)
    file.unlink()
    return f"Removed {file}."
