"""A stock Hermes gateway whose chats are answered by Retinue's queue, and not by an agent of its own."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from . import patches
from .gateway_link import Link


def _install(link: Link) -> None:
    """Without one of the patches, a message could reach a model past the budgets."""
    if missing := patches.missing(in_gateway=True):
        sys.exit(f"Retinue does not know this release's gateway. Update Retinue. ({missing[0].target})")
    from .gateway_adapters import Adapters
    from .gateway_inbound import Inbound
    from .gateway_outbound import Outbound

    adapters = Adapters(link)
    inbound, outbound = Inbound(link, adapters), Outbound(link, adapters)
    link.methods |= {"pause": inbound.pause, "send": outbound.send, "typing": outbound.typing}
    link.methods["close_prompt"] = outbound.close_prompt


def main() -> None:
    link = Link()
    del sys.argv[1]  # The name by which Hermes knows the command line for a gateway's.
    from hermes_cli import main as hermes

    # Importing the gateway reads the profile, so it must wait until Hermes has chosen that.
    @patches.GATEWAY_START.apply
    def start(stock: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        _install(link)
        return stock(*arguments, **options)

    if patches.GATEWAY_START.is_missing():
        _install(link)
    sys.exit(hermes.main())
