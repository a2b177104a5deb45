"""Why a turn failed, as one word and as advice."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ..hermes.model_calls import ModelFailure
from ..text import one_line
from .states import Reason
from .turn import Ending

SMALLEST_CONTEXT = 64_000  # Hermes refuses a model with less.
_LATER = "Retry in a while."
_ELSEWHERE = "Change it in Settings or with `retinue model`, or in the bot's settings if it has its own."


@dataclass(frozen=True)
class Diagnosis:
    reason: Reason
    problem: str  # With the remedy, if that is the same wherever it is read.
    next_step: str = _ELSEWHERE  # For whoever reads it in a chat, and is not connecting a model just now.
    causes: tuple[str, ...] = ()  # Hermes' names for it.
    words: str = ""  # What tells it when Hermes has given no name.
    proof: str = ""  # What tells it even when Hermes has given another name.


SMALL_WINDOW = Diagnosis(
    Reason.MODEL,
    f"The model's context window is too small: Hermes needs {SMALLEST_CONTEXT:,} tokens. Choose another "
    "model, or start the server with more: OLLAMA_CONTEXT_LENGTH=65536 for Ollama, `-c 65536` for llama.cpp.",
    causes=("ollama_runtime_context_too_small",),
    proof=r"below the minimum|at least 64K context|Ollama runtime context",
)
_DIAGNOSES = (
    Diagnosis(
        Reason.DISK,
        "The disk is full or cannot be written.",
        "Free some space, then retry.",
        words=r"no space left|disk (is )?full|disk quota|disk I/O error",
    ),
    Diagnosis(
        Reason.EMPTY,
        "The model gave an empty answer, or only its reasoning.",
        "Retry, or choose another model.",
        ("empty",),
    ),
    Diagnosis(Reason.OFFLINE, "The connection to {host} broke in mid-answer.", "Retry.", ("dropped",)),
    Diagnosis(
        Reason.MODEL,
        "The model's server does not support tools, which every bot needs. Start llama.cpp with "
        "`--jinja`, or vLLM with `--enable-auto-tool-choice` and a `--tool-call-parser`.",
        proof=r"--jinja|--enable-auto-tool-choice",
    ),
    Diagnosis(
        Reason.MODEL,
        "The model cannot use tools, which every bot needs. Choose one that can.",
        proof=r"(not|that) support (tool|function)"
        r"|(tools?|function)( use| call(ing|s))? (is |are )?not (supported|enabled)",
    ),
    SMALL_WINDOW,
    Diagnosis(
        Reason.PROFILE,
        "The routine's result goes to a messenger that the bot is not in.",
        "Connect the bot to it, or change where the routine delivers.",
        words=r"delivery platform .* no gateway credentials",
    ),
    Diagnosis(Reason.MODEL, "No usable model is set.", words=r"no \w+ provider|not connected|no model"),
    Diagnosis(
        Reason.MODEL,
        "{host} has no model {model}. Check the model's name.",
        causes=("model_not_found", "model_entitlement"),
        proof=r"^HTTP 404: .*\bmodels?\b",
    ),
    Diagnosis(
        Reason.MODEL,
        "{host} has no model API at that URL. Check the URL, which often ends in /v1.",
        words=r"^HTTP 40[45]\b",
    ),
    Diagnosis(
        Reason.QUOTA,
        "The model provider reports no credit or quota left. Add some, or choose another model.",
        "",
        ("billing",),
        r"\b402\b|quota|credits|billing",
        r"insufficient_quota|credit balance is too low|credits are depleted",
    ),
    Diagnosis(
        Reason.AUTH,
        "The provider refused the key or login.",
        causes=("auth", "auth_permanent"),
        words=r"\b40[13]\b|api.?key|unauthori[sz]ed|credentials|not logged in",
        proof=r"API key not valid|API key expired",
    ),
    Diagnosis(
        Reason.RATE_LIMIT,
        "{host} is limiting requests.",
        _LATER,
        ("rate_limit", "upstream_rate_limit"),
        r"\b429\b|rate.?limit",
        # Gemini words a limit for each minute as a spent quota.
        r"quota.* retry in \d",
    ),
    Diagnosis(
        Reason.CONTEXT,
        "The chat no longer fits the model.",
        "Send /compact, then retry.",
        ("context_overflow", "payload_too_large", "long_context_tier"),
        r"context (length|window|size)|too many tokens",
    ),
    Diagnosis(
        Reason.PROVIDER,
        "{host} had an internal error.",
        _LATER,
        ("overloaded", "server_error"),
        r"\b5\d\d\b|overloaded",
    ),
    Diagnosis(
        Reason.MODEL,
        "The certificate of {host} is not trusted. Set HERMES_CA_BUNDLE to the file of its "
        "certificate authority.",
        "",
        ("ssl_cert_verification",),
    ),
    Diagnosis(
        Reason.OFFLINE,
        "{host} could not be reached. Check the network, the address, and that the server runs.",
        "",
        ("timeout",),
        r"connect|timed? ?out",
    ),
    Diagnosis(Reason.ERROR, "{host} refused the request.", "", words=r"^HTTP 4\d\d"),
)
_UNKNOWN = Diagnosis(Reason.ERROR, "Hermes could not finish the turn.", "Retry, or run `retinue doctor`.")
# How llama.cpp, vLLM and LM Studio name the size of their window.
_WINDOW = re.compile(r"(?:available context size \(|maximum context length is |context length of only )(\d+)")
MENDED_BY_RETRY = frozenset({Reason.RATE_LIMIT, Reason.PROVIDER, Reason.OFFLINE, Reason.CONTEXT})


def _said(failure: ModelFailure) -> str:
    status = f"HTTP {failure.status}: " if failure.status else ""
    return one_line(f"{status}{failure.message}")


def diagnose(failure: ModelFailure) -> Diagnosis:
    said = _said(failure)
    if (window := _WINDOW.search(said)) and int(window[1]) < SMALLEST_CONTEXT:
        return SMALL_WINDOW
    fitting = (
        *(one for one in _DIAGNOSES if one.proof and re.search(one.proof, said, re.IGNORECASE)),
        *(one for one in _DIAGNOSES if failure.cause in one.causes),
        *(one for one in _DIAGNOSES if one.words and re.search(one.words, said, re.IGNORECASE)),
    )
    return next(iter(fitting), _UNKNOWN)


def describe(failure: ModelFailure, next_step: str | None = None) -> str:
    """The problem, what to do next, and the provider's own words."""
    found, said = diagnose(failure), _said(failure)[:300]
    problem = found.problem.replace("{host}", failure.host or "the model provider").replace(
        "{model}", failure.model or "of that name"
    )
    problem = problem if failure.host else problem[0].upper() + problem[1:]
    return " ".join(
        filter(None, [problem, found.next_step if next_step is None else next_step, said and f"({said})"])
    )


def ending_for(failure: ModelFailure) -> Ending:
    return Ending.failed(diagnose(failure).reason, describe(failure))
