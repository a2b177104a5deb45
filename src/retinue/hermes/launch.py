"""The command and the environment that start one of the scripts in `child/`."""

from __future__ import annotations

import asyncio
import importlib.util
import os
import re
import sys
from pathlib import Path

from ..errors import HermesError
from .documents import read_env
from .profiles import ENV
from .rpc import LINE_LIMIT

BOOT = Path(__file__).with_name("child") / "boot.py"
# What describes the machine, not a profile.
_MACHINE = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_\w+|TZ|TMPDIR|XDG_\w+|DISPLAY|WAYLAND_DISPLAY"
    r"|DBUS_SESSION_BUS_ADDRESS|SSH_AUTH_SOCK|DOCKER_HOST|LD_LIBRARY_PATH|PYTHONPATH|RETINUE_(WORKERS|CHECKS)"
    r"|(?i:(HTTPS?|ALL|NO)_PROXY)|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS"
    r"|GIT_SSL_CAINFO|DOCKER_(CONTEXT|TLS_VERIFY|CERT_PATH)|PLAYWRIGHT_BROWSERS_PATH"
    # How Hermes is installed, and the limits that its image or an administrator has set.
    r"|HERMES_(BUNDLED_\w+|OPTIONAL_\w+|MANAGED\w*|WRITE_SAFE_ROOT|CA_BUNDLE|TELEGRAM_DISABLE_FALLBACK_IPS)"
    r"|HERMES_(DISABLE_LAZY_INSTALLS|LAZY_INSTALL_TARGET|INSTALL_ROOT|RUNTIME_DIR|REVISION|NODE)"
    r"|HERMES_(CONTAINER|UID|GID|HOME_MODE|SKIP_CHMOD|DOCKER_BINARY)"
    # Where packages come from.
    r"|UV_(\w*INDEX\w*|FIND_LINKS|KEYRING_PROVIDER|NATIVE_TLS|INSECURE_HOST|HTTP_TIMEOUT|CACHE_DIR)"
    r"|PIP_(\w*INDEX\w*|FIND_LINKS|TRUSTED_HOST|CERT|CONFIG_FILE)|(?i:NPM_CONFIG_REGISTRY)"
    # The identity that a cloud gives the machine. A static key belongs in a profile, like any API key.
    r"|AWS_(CONTAINER_\w+|ROLE_\w+|WEB_IDENTITY_TOKEN_FILE|(DEFAULT_)?REGION|PROFILE|CA_BUNDLE)"
    r"|AWS_(CONFIG_FILE|SHARED_CREDENTIALS_FILE|STS_REGIONAL_ENDPOINTS|EC2_METADATA_\w+)"
    r"|GOOGLE_(APPLICATION_CREDENTIALS|CLOUD_PROJECT|CLOUD_LOCATION)|CLOUDSDK_CONFIG|GCE_METADATA_\w+"
    r"|AZURE_(CLIENT_ID|TENANT_ID|AUTHORITY_HOST|FEDERATED_TOKEN_FILE|CONFIG_DIR)"
    r"|IDENTITY_(ENDPOINT|HEADER|SERVER_THUMBPRINT)|MSI_(ENDPOINT|SECRET)|IMDS_ENDPOINT"
)
_NO_INSTALLS = "HERMES_DISABLE_LAZY_INSTALLS"
HOLDS_INSTALLS = "RETINUE_HOLDS_INSTALLS"  # Says that the other is ours, and only for a child's start.


def python_command(code: str) -> list[str]:
    """Run `code` in a Python that has Hermes' packages."""
    spec = importlib.util.find_spec("hermes_cli")
    if spec is None or spec.origin is None:
        raise HermesError("Hermes is not installed here. Run `scripts/up`, or `hermes retinue up`.")
    package = Path(spec.origin).parent
    # Hermes' own installer starts an isolated interpreter that has no packages until it is bootstrapped.
    if sys.flags.isolated and (package / "_launchers.py").exists():
        from hermes_cli._launchers import runtime_command

        return list(runtime_command(package.parent, code=code))
    return [sys.executable, "-P", "-c", code]


def command(script: str) -> list[str]:
    return [*python_command(f"import runpy; runpy.run_path({str(BOOT)!r}, run_name='__main__')"), script]


async def start(script: str, environment: dict[str, str], cwd: Path) -> asyncio.subprocess.Process:
    pipe = asyncio.subprocess.PIPE
    return await asyncio.create_subprocess_exec(
        *command(script),
        env=environment,
        cwd=cwd,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        limit=LINE_LIMIT,
        start_new_session=True,  # Ctrl+C is for the server, which ends its children in order.
    )


def environment(home: Path) -> dict[str, str]:
    """Only what describes the machine. Hermes adds the profile's own settings and keys from `home`."""
    # Under `hermes retinue up`, Hermes has mixed the launching profile's file into our environment.
    launcher = read_env(Path(os.environ.get("HERMES_HOME") or "~/.hermes").expanduser() / ENV)
    inherited = {
        name: value
        for name, value in os.environ.items()
        if _MACHINE.fullmatch(name) and launcher.get(name) != value
    }
    # Current Hermes has also pointed TMPDIR into that profile's home.
    if inherited.get("TMPDIR") == os.environ.get("HERMES_SCRATCH_DIR"):
        inherited.pop("TMPDIR", None)
    # Hermes' own installer would finish a pending update in each child. See `child/installs.py`.
    if HOLDS_INSTALLS in os.environ or (sys.flags.isolated and _NO_INSTALLS not in inherited):
        inherited |= {_NO_INSTALLS: "1", HOLDS_INSTALLS: "1"}
    return {"PATH": os.defpath} | inherited | {"HERMES_HOME": str(home), "PYTHONUTF8": "1"}
