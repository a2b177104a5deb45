"""Asking a profile's model for one word."""

from __future__ import annotations

from ..errors import HermesError, RetinueError
from ..hermes import admin
from ..hermes.profiles import MAIN, Profile
from ..turns.failures import explain


async def try_model(profile: Profile) -> str:
    """What the main profile's model, or a trial of one, answers; or an error that says why it does not."""
    try:
        result = await admin.call(profile.home, "management.try_model", timeout=120)
    except HermesError as error:
        result = {"error": str(error)}
    if result["error"]:
        raise RetinueError(explain(MAIN, "", profile.secrets.hide(result["error"]))[1])
    return profile.secrets.hide(result["reply"])
