import itertools

import pytest

from tests.support.providers import AnthropicMessages, ChatCompletions, Gemini, OpenAIResponses
from tests.support.server import echo

_numbers = itertools.count()


@pytest.fixture(scope="module", params=[AnthropicMessages, OpenAIResponses, Gemini, ChatCompletions])
def served(request, shared_server):
    """A provider, and the name of a bot of the shared server that uses it."""
    with request.param() as provider:
        provider.add_bot(shared_server, bot := f"via{next(_numbers)}")
        yield provider, bot
        shared_server.request("DELETE", f"/bots/{bot}")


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
