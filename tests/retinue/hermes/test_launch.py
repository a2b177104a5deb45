import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from retinue.hermes import launch

NO_INSTALLS = "HERMES_DISABLE_LAZY_INSTALLS"
OF_THE_MACHINE = [
    "HERMES_WRITE_SAFE_ROOT",
    "HERMES_CA_BUNDLE",
    "HERMES_LAZY_INSTALL_TARGET",
    "UV_INDEX_URL",
    "PIP_INDEX_URL",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_ROLE_ARN",
    "AWS_REGION",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "AZURE_FEDERATED_TOKEN_FILE",
    "IDENTITY_ENDPOINT",
]
OF_A_PROFILE = [
    "OPENAI_API_KEY",
    "AWS_SECRET_ACCESS_KEY",
    "AZURE_CLIENT_SECRET",
    "GOOGLE_API_KEY",
    "HERMES_YOLO_MODE",
    "HERMES_MODEL",
]


def test_a_child_gets_the_machines_settings_and_no_key(tmp_path, monkeypatch):
    for name in OF_THE_MACHINE + OF_A_PROFILE:
        monkeypatch.setenv(name, "set")
    passed = {name for name, value in launch.environment(tmp_path).items() if value == "set"}
    assert passed == set(OF_THE_MACHINE)


@pytest.mark.hermes
@pytest.mark.parametrize("owners_choice", [None, "1"])
def test_under_hermes_installer_packages_are_held_back_only_while_a_child_starts(
    tmp_path, monkeypatch, owners_choice
):
    monkeypatch.delenv(NO_INSTALLS)
    if owners_choice:
        monkeypatch.setenv(NO_INSTALLS, owners_choice)
    with monkeypatch.context() as isolated:
        isolated.setattr(launch, "sys", SimpleNamespace(flags=SimpleNamespace(isolated=1)))
        environment = launch.environment(tmp_path) | {"HOME": os.fspath(tmp_path)}
    assert environment[NO_INSTALLS] == "1"
    code = "import os; from retinue.hermes.child.installs import release_hold; release_hold()"
    command = [sys.executable, "-c", f"{code}; print(os.getenv({NO_INSTALLS!r}))"]
    assert subprocess.check_output(command, env=environment, text=True).strip() == str(owners_choice)
