"""Hermes without a gateway: its configuration, its installer and its terminal."""

import importlib.util
import json
import shutil
import subprocess

import pytest

from .gateway import prepared_gateway

pytestmark = pytest.mark.hermes


@pytest.mark.parametrize(
    ("telegram_options", "environment", "owners"),
    [
        ({"extra": {"allow_admin_from": [1, 2]}}, {"TELEGRAM_HOME_CHANNEL": "3"}, ["1", "2"]),
        ({}, {"TELEGRAM_HOME_CHANNEL": "3", "TELEGRAM_ALLOWED_USERS": "3,4"}, ["3"]),
        ({"home_channel": {"chat_id": "3"}}, {}, ["3"]),
        ({}, {"TELEGRAM_HOME_CHANNEL": "-100", "TELEGRAM_ALLOWED_USERS": "4"}, ["4"]),
        ({"extra": {"allow_from": [4]}}, {"GATEWAY_ALLOWED_USERS": "4"}, ["4"]),
        ({}, {"TELEGRAM_ALLOWED_USERS": "4, 5"}, []),
        ({}, {"TELEGRAM_ALLOWED_USERS": "*"}, []),
        ({}, {}, []),
    ],
)
def test_who_hermes_suggests_as_the_owner(tmp_path, monkeypatch, telegram_options, environment, owners):
    from telegram_stickers.hermes.host import HermesHost

    (tmp_path / "config.yaml").write_text(json.dumps({"platforms": {"telegram": telegram_options}}))
    for name in ("TELEGRAM_HOME_CHANNEL", "TELEGRAM_ALLOWED_USERS", "GATEWAY_ALLOWED_USERS"):
        monkeypatch.setenv(name, environment.get(name, ""))
    monkeypatch.setenv("HERMES_HOME", str(tmp_path))
    assert HermesHost().likely_owners() == owners


@pytest.mark.parametrize(
    ("config", "variable", "expected"),
    [({}, "", False), ({"reactions": True}, "", True), ({"reactions": False}, "", False), ({}, "true", True)],
)
def test_hermes_own_status_reactions_are_noticed(tmp_path, monkeypatch, config, variable, expected):
    from telegram_stickers.hermes.host import HermesHost

    (tmp_path / "config.yaml").write_text(json.dumps({"telegram": config}))
    monkeypatch.setenv("HERMES_HOME", str(tmp_path))
    monkeypatch.setenv("TELEGRAM_REACTIONS", variable)
    assert HermesHost().uses_status_reactions() is expected


def test_a_changed_setting_applies_without_a_restart(tmp_path, monkeypatch):
    from telegram_stickers.hermes.host import HermesHost

    monkeypatch.setenv("HERMES_HOME", str(tmp_path))
    host = HermesHost()
    for name in ("Cats", "OtherCats"):
        entries = {"telegram-stickers": {"settings": {"packs": name}}}
        (tmp_path / "config.yaml").write_text(json.dumps({"plugins": {"entries": entries}}))
        assert host.settings().packs == (name,)


# Current Hermes has a package manager, which downloads a Python before it installs any plugin.
HAS_PACKAGE_MANAGER = importlib.util.find_spec("pm") is not None


@pytest.fixture
def terminal(tmp_path):
    with prepared_gateway(tmp_path, {}) as prepared:
        yield prepared


@pytest.mark.skipif(HAS_PACKAGE_MANAGER, reason="This Hermes needs the network to install")
def test_it_installs_from_a_git_subfolder(tmp_path, terminal):
    repository = tmp_path / "repository"
    shutil.move(terminal.home / "plugins/telegram-stickers", repository / "src/stickers")
    for command in ("init", "add .", "-c user.name=Test -c user.email=test@example.com commit -m Add"):
        subprocess.run(["git", *command.split()], cwd=repository, check=True, capture_output=True)
    installed = terminal.hermes("plugins", "install", f"{repository.as_uri()}#src/stickers", "--enable")
    assert installed.returncode == 0, installed.stdout + installed.stderr
    assert (terminal.home / "plugins/telegram-stickers/picking/data/han.tsv").exists()


@pytest.mark.skipif(not HAS_PACKAGE_MANAGER, reason="This Hermes does not validate plugins")
def test_it_passes_hermes_validator_and_install_scanner(terminal):
    checked = terminal.hermes("plugins", "validate", str(terminal.home / "plugins/telegram-stickers"))
    assert (checked.returncode, "security scan — safe" in checked.stdout) == (0, True), checked.stdout


def test_the_doctor_names_what_is_wrong(terminal):
    healthy = terminal.hermes("stickers", "doctor")
    assert (healthy.returncode, healthy.stdout.splitlines()[-1]) == (
        0,
        "ok    Packs: 15 stickers in 4 pack(s)",
    )
    terminal.hermes(
        "config", "set", "plugins.entries.telegram-stickers.settings.packs", '["Animals", "Nonesuch"]'
    )
    faulty = terminal.hermes("stickers", "doctor")
    assert (faulty.returncode, "FAIL  Packs: Nonesuch" in faulty.stdout) == (1, True)
    assert "Stickers: 3 in 2 pack(s)" in terminal.hermes("stickers").stdout
