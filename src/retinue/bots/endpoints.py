"""What an OpenAI-compatible server says of itself, before and after its model is asked."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

import httpx

from ..errors import RetinueError
from ..hermes.model_calls import ModelFailure
from ..hermes.secrets import Secrets
from ..turns.failures import describe

_SECONDS_TO_ANSWER = 6
_NOT_SAID = (httpx.HTTPError, ValueError, LookupError, TypeError, AttributeError)


@dataclass(frozen=True)
class Listing:
    url: str
    models: list[str]  # Empty if the server lists none, which some do not.


def _client(key: str) -> httpx.AsyncClient:
    return httpx.AsyncClient(
        headers={"Authorization": f"Bearer {key}"} if key else {}, timeout=_SECONDS_TO_ANSWER
    )


async def _models(client: httpx.AsyncClient, url: str) -> list[str]:
    response = await client.get(f"{url}/models")
    if response.status_code == httpx.codes.UNAUTHORIZED:
        response.raise_for_status()
    with suppress(*_NOT_SAID):
        return [str(model["id"]) for model in response.json()["data"]]
    return []


async def find_models(url: str, key: str, *, must_list: bool) -> Listing:
    """The server's models, at this URL or with the /v1 that was left off it."""
    host = url.partition("://")[2].partition("/")[0].rpartition("@")[2]
    try:
        async with _client(key) as client:
            for candidate in dict.fromkeys([url, f"{url.removesuffix('/v1')}/v1"]):
                if models := await _models(client, candidate):
                    return Listing(candidate, models)
    except httpx.HTTPStatusError as error:
        # A key may be allowed to ask a model and not to list them.
        failure = ModelFailure(error.response.reason_phrase, "auth", error.response.status_code, host=host)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        said = Secrets([key]).hide(str(error) or type(error).__name__)
        failure = ModelFailure(
            said, "ssl_cert_verification" if "CERTIFICATE" in said else "timeout", host=host
        )
        must_list |= isinstance(error, httpx.ConnectTimeout)
    else:
        if must_list:
            raise RetinueError(f"{url} lists no model. Check the URL, or name the model.")
        return Listing(url, [])
    if must_list:
        raise RetinueError(describe(failure, next_step=""))
    return Listing(url, [])


async def loaded_window(url: str, key: str, model: str) -> int | None:
    """The context window with which a local server has loaded the model.

    It can be far less than the model's own, and Ollama then drops the start of each prompt without a word.
    """
    root = url.removesuffix("/v1")
    async with _client(key) as client:
        with suppress(*_NOT_SAID):
            for loaded in (await client.get(f"{root}/api/ps")).json()["models"]:
                if loaded["name"] in (model, f"{model}:latest"):
                    return int(loaded["context_length"])
        with suppress(*_NOT_SAID):
            return (
                int((await client.get(f"{root}/props")).json()["default_generation_settings"]["n_ctx"])
                or None
            )
    return None
