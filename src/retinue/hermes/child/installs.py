"""Lets Hermes install a provider's packages on demand again, once it has started."""

from __future__ import annotations

import os


def release_hold() -> None:
    """Undo `launch.environment`'s hold, which keeps Hermes from finishing an update as each child starts."""
    if os.environ.pop("RETINUE_HOLDS_INSTALLS", None):
        import hermes_bootstrap  # noqa: F401 - the step that the hold is for

        del os.environ["HERMES_DISABLE_LAZY_INSTALLS"]
