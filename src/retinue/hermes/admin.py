"""One-off calls into Hermes, each in a short-lived process that belongs to one profile."""

from __future__ import annotations

import asyncio
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import scratch
from ..errors import Conflict, HermesError
from . import launch
from .profiles import Profile
from .sessions import schema_version


async def call(
    home: Path, function: str, *, timeout: float = 180, move_to: str = "", **arguments: Any
) -> Any:
    """Run `module.function` of `child/` with `home` as the Hermes home."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *launch.command("once"),
        env=launch.environment(home),
        cwd=move_to or home,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
    )
    request = json.dumps({"function": function, "arguments": arguments, "move_to": move_to}).encode()
    try:
        async with asyncio.timeout(timeout):
            output, _ = await process.communicate(request)
    except TimeoutError:
        raise HermesError(f"Hermes did not answer in {timeout:.0f} s. Run `retinue doctor`.") from None
    finally:
        with suppress(ProcessLookupError):
            process.kill()
    if not output:
        raise HermesError(f"Hermes ended with code {process.returncode}. Run `hermes doctor`.")
    answer = json.loads(output)
    if "error" in answer:
        raise HermesError(answer["error"])
    return answer["result"]


async def call_in_empty_home(root: Path, function: str, **arguments: Any) -> Any:
    """The process starts in `root`, which under Hermes' own installer leads to the packages."""
    with scratch.folder() as empty:
        return await call(root, function, move_to=empty, **arguments)


async def about(root: Path) -> dict[str, Any]:
    """The installed Hermes: versions, providers and key names."""
    return dict(await call_in_empty_home(root, "management.about"))


def refuse_newer(profile: Profile, hermes: dict[str, Any]) -> None:
    """An old Hermes would rewrite a newer one's files in its own format."""
    config_version = profile.config.get("_config_version")
    newer_config = isinstance(config_version, int) and config_version > hermes["config_version"]
    if newer_config or schema_version(profile.home) > hermes["schema_version"]:
        raise Conflict(
            f"{profile.home} was written by a newer Hermes than this one ({hermes['version']}). "
            "Install Retinue as a plugin of that Hermes and run `hermes retinue up`."
        )
