"""Bot Mode for Hermes Agent, without Desktop."""

from typing import Any


def register(ctx: Any) -> None:
    """Hermes calls this to load the plugin. It adds `hermes retinue`, and nothing to the agent."""
    from .cli.main import DESCRIPTION, add_commands, run

    ctx.register_cli_command("retinue", help=DESCRIPTION, setup_fn=add_commands, handler_fn=run)
