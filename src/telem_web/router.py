"""Calls Telem's HTTP API. The SDK's client has no retries, total deadline or fetch options."""

from __future__ import annotations

import json
from typing import Any

import httpx

from . import retry
from .deadline import Deadline
from .errors import Failure, InvalidRequest
from .http_clients import pooled_client, shared
from .secrets import redact
from .settings import Credentials
from .text import one_line

_client = shared(pooled_client)


def call(credentials: Credentials, path: str, body: dict[str, Any] | None, deadline: Deadline) -> Any:
    """POST `body`, or GET without one, and return the JSON answer."""
    headers = {"Content-Type": "application/json", "User-Agent": "hermes-retinue-telem"}
    if credentials.key:
        headers["Authorization"] = f"Bearer {credentials.key}"
    method, content = ("POST", json.dumps(body)) if body else ("GET", None)

    def send() -> httpx.Response:
        url = credentials.base_url + path
        return _client().request(method, url, content=content, headers=headers, timeout=deadline.check())

    try:
        response = retry.while_busy(send, deadline)
    except httpx.TimeoutException:
        raise deadline.timeout_error() from None
    except (httpx.RequestError, httpx.InvalidURL) as error:
        raise Failure(f"Telem cannot be reached ({error}). Check the network and TELEM_BASE_URL.") from None

    try:
        answer = response.json()
    except ValueError:
        status = response.status_code
        advice = (
            retry.advice(response) if status >= 429 else "Check TELEM_BASE_URL and any firewall or proxy."
        )
        raise Failure(f"Telem's address answered HTTP {status}, but not in JSON. {advice}") from None
    if not response.is_success:
        raise _failure(response, answer, credentials)
    return answer


def _failure(response: httpx.Response, answer: Any, credentials: Credentials) -> Failure:
    status = response.status_code
    detail = describe(answer)
    if credentials.key:
        detail = detail.replace(credentials.key, "[redacted]")
    said = f"Telem answered HTTP {status}: {detail.rstrip('.')}."
    if status in (401, 403):
        return Failure(f"{said} Set a valid key from the Telem console as TELEM_API_KEY.")
    if status in (400, 422):
        return InvalidRequest(f"{said} `hermes telem doctor` shows the options in use.")
    if status == 404:
        return Failure(f"{said} Check TELEM_BASE_URL.")
    return Failure(f"{said} {retry.advice(response)}" if status >= 429 else said)


def describe(error: Any) -> str:
    """Return the message in any of Telem's error shapes, redacted."""
    if isinstance(error, list):
        return one_line("; ".join(map(describe, error)), 300)
    if isinstance(error, dict):
        keys = ("error", "detail", "message", "msg", "code", "type")
        return describe(next((error[key] for key in keys if error.get(key)), None))
    return one_line(redact(str(error or "no reason given")), 300)


def objects(value: Any) -> list[dict[str, Any]]:
    """Return the JSON objects in what should be a list of them."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def payload(run: dict[str, Any]) -> dict[str, Any]:
    return output if isinstance(output := run.get("output_payload"), dict) else {}
