"""Installing a plugin from git, with Hermes' own installer and its scanner."""

from __future__ import annotations


def install(address: str, revision: str) -> str:
    """Returns what went wrong, if anything."""
    from hermes_cli.plugins_cmd import dashboard_install_plugin

    outcome = dashboard_install_plugin(address, force=False, enable=False, ref=revision)
    return " ".join(str(outcome.get("error") or "").split())
