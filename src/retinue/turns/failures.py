"""Why a turn failed, as one word and as advice."""

from __future__ import annotations

import re

from .states import Reason
from .turn import Ending

# By reason: Hermes' names for it, the words that tell it where Hermes gave no name, and the advice.
_REASONS: dict[Reason, tuple[tuple[str, ...], str, str]] = {
    Reason.DISK: (
        (),
        r"no space left|disk (is )?full|disk quota|disk I/O error",
        "The disk is full or cannot be written. Free some space, then retry.",
    ),
    Reason.MODEL: (
        ("model_not_found", "model_entitlement"),
        r"no \w+ provider|not connected|no model",
        "No usable model is set. Connect one with `retinue model`.",
    ),
    Reason.QUOTA: (
        ("billing",),
        r"\b402\b|quota|credits|billing",
        "The model provider reports no credit or quota left. Add some, or choose another model.",
    ),
    Reason.AUTH: (
        ("auth", "auth_permanent"),
        r"\b40[13]\b|api.?key|unauthori[sz]ed|credentials|not logged in",
        "The provider refused the key or login. Fix it with `retinue model` or `hermes -p {bot} model`.",
    ),
    Reason.RATE_LIMIT: (
        ("rate_limit", "upstream_rate_limit"),
        r"\b429\b|rate.?limit",
        "The model provider is limiting requests. Retry in a while.",
    ),
    Reason.CONTEXT: (
        ("context_overflow", "payload_too_large", "long_context_tier"),
        r"context (length|window)|too many tokens",
        "The chat no longer fits the model. Send /compact, then retry.",
    ),
    Reason.PROVIDER: (
        ("overloaded", "server_error"),
        r"\b5\d\d\b|overloaded",
        "The model provider had an error of its own. Retry in a while.",
    ),
    Reason.OFFLINE: (
        ("timeout", "ssl_cert_verification"),
        r"connect|timed? ?out",
        "The model could not be reached. Check the network or the model's address, then retry.",
    ),
}
MENDED_BY_RETRY = frozenset({Reason.RATE_LIMIT, Reason.PROVIDER, Reason.OFFLINE, Reason.CONTEXT})


def explain(bot: str, cause: str, message: str) -> Ending:
    """The ending for a turn that failed with this message. `cause` is Hermes' name for it, if any."""
    said = " ".join(message.split())[:300]
    named = [reason for reason, (causes, _, _) in _REASONS.items() if cause in causes]
    worded = [reason for reason, (_, words, _) in _REASONS.items() if re.search(words, said, re.IGNORECASE)]
    for reason in named + worded:
        return Ending.failed(reason, f"{_REASONS[reason][2].format(bot=bot)} ({said})")
    return Ending.failed(
        Reason.ERROR, f"Hermes could not finish the turn. Retry, or run `retinue doctor`. ({said})"
    )
