import asyncio

import pytest

from retinue.bots.endpoints import find_models, loaded_window
from retinue.errors import RetinueError
from retinue.hermes.documents import edit_yaml, read_env, read_yaml
from tests.support.providers import KEY, AnthropicMessages, ChatCompletions
from tests.support.providers.chat import error
from tests.support.server import echo

MODELS = {"/v1/models": {"data": [{"id": "local-model"}]}}
NEW_KEY, TOKEN = "sk-newer-0123456789", "sk-ant-oat01-0123456789"


@pytest.fixture
def server(team):
    return team


@pytest.fixture
def local_server():
    with ChatCompletions() as provider:
        provider.pages = dict(MODELS)
        yield provider


def refusal(server, **form):
    return server.http.put("/model", json=form).json()["error"]


def test_a_url_without_v1_is_completed(local_server):
    listing = asyncio.run(find_models(local_server.url.removesuffix("/v1"), KEY, must_list=True))
    assert (listing.url, listing.models) == (local_server.url, ["local-model"])


def test_a_wrong_key_and_a_closed_port_are_told_apart(local_server):
    local_server.not_found, local_server.pages = local_server.wrong_key, {}
    with pytest.raises(RetinueError, match="refused the key"):
        asyncio.run(find_models(local_server.url, "wrong", must_list=True))
    with ChatCompletions() as closed:
        pass
    with pytest.raises(RetinueError, match="could not be reached"):
        asyncio.run(find_models(closed.url, KEY, must_list=True))


@pytest.mark.parametrize(
    ("pages", "window"),
    [
        ({"/api/ps": {"models": [{"name": "local-model:latest", "context_length": 4096}]}}, 4096),
        ({"/props": {"default_generation_settings": {"n_ctx": 32768}}}, 32768),
        ({}, None),
    ],
    ids=["Ollama", "llama.cpp", "another"],
)
def test_a_local_server_says_with_what_window_it_has_loaded_the_model(local_server, pages, window):
    local_server.pages = pages
    assert asyncio.run(loaded_window(local_server.url, KEY, "local-model")) == window


@pytest.mark.hermes
def test_a_model_without_tools_or_room_is_not_connected(server, local_server):
    no_tools = error(400, "registry.ollama.ai/library/gemma:2b does not support tools", "api_error")
    local_server.script = lambda request: no_tools if request.tools else "ready"
    assert "cannot use tools" in refusal(server, base_url=local_server.url, key=KEY)
    assert local_server.requests[-1].body["stream"]
    local_server.script = echo
    local_server.pages["/api/ps"] = {"models": [{"name": "local-model", "context_length": 4096}]}
    assert "OLLAMA_CONTEXT_LENGTH" in refusal(server, base_url=local_server.url, key=KEY)
    assert server.get("/model")["base_url"] != local_server.url
    assert {"id": "bedrock", "login": "aws configure"}.items() <= next(
        known for known in server.get("/model")["providers"] if known["id"] == "bedrock"
    ).items()


@pytest.mark.hermes
def test_a_new_key_reaches_a_pinned_bot_and_a_new_name_needs_nothing_else(server, local_server):
    server.request("PUT", "/model", base_url=local_server.url, key=KEY, context_length=70_000)
    server.post("/bots", name="pinned", empty=True, model="its-own")
    server.settle()
    local_server.keys = {NEW_KEY}
    server.request("PUT", "/model", base_url=local_server.url, key=NEW_KEY)
    assert read_yaml(server.home / "config.yaml")["model"]["context_length"] == 70_000
    assert server.ask("pinned", "hi") == "echo: hi"
    assert local_server.requests[-1].body["model"] == "its-own"
    server.request("PUT", "/model", model="renamed")
    assert (local_server.requests[-1].body["model"], local_server.requests[-1].key) == ("renamed", NEW_KEY)
    local_server.keys = {KEY}
    assert server.cli("bot", "edit", "pinned", "--key", RETINUE_KEY=KEY).returncode == 0
    assert server.ask("pinned", "again") == "echo: again"
    assert read_yaml(server.home / "config.yaml")["model"]["api_key"] == NEW_KEY


@pytest.mark.hermes
def test_a_claude_subscription_takes_the_place_of_the_paid_key_in_every_bot(server):
    with AnthropicMessages() as claude:
        claude.keys = {KEY, TOKEN}
        with edit_yaml(server.home / "config.yaml") as config:
            config["model"] = {"provider": "anthropic", "default": claude.model, "base_url": claude.url}
        (server.home / ".env").write_text(f"ANTHROPIC_API_KEY={KEY}\n")
        server.post("/bots", name="older", empty=True)
        server.settle()
        assert claude.requests[-1].key == KEY
        server.request("PUT", "/model", provider="anthropic", key=TOKEN)
        claude.requests.clear()
        server.post("/bots", name="newer", empty=True)
        server.settle()
        server.ask("older", "hi")
        assert [request.key for request in claude.requests] == [TOKEN, TOKEN]
        assert KEY not in read_env(server.profile("older") / ".env").values()
