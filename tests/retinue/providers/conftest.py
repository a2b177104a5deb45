import itertools

import pytest

from tests.support.providers import AnthropicMessages, ChatCompletions, Gemini, OpenAIResponses
from tests.support.server import echo, serving

_numbers = itertools.count()


@pytest.fixture(scope="package")
def shared_server(tmp_path_factory):
    """These tests leave many bots and failures behind, and change the main model."""
    with serving(tmp_path_factory.mktemp("providers"), "alice", "bob") as server:
        server.configure(awake_bots=4)
        yield server


@pytest.fixture(scope="module", params=[AnthropicMessages, OpenAIResponses, Gemini, ChatCompletions])
def served(request, shared_server):
    """A provider, and the name of a bot of the shared server that uses it."""
    with request.param() as provider:
        provider.add_bot(shared_server, bot := f"via{next(_numbers)}")
        yield provider, bot


@pytest.fixture(scope="module")
def chat_server():
    with ChatCompletions() as provider:
        yield provider


@pytest.fixture
def model(chat_server, team):
    """An OpenAI-compatible server that can do all the awkward things."""
    chat_server.script, chat_server.pages, chat_server.billed = echo, {}, 0
    chat_server.requests.clear()
    return chat_server
