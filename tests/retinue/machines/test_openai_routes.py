import base64
import threading

import httpx
import openai
import pytest

from retinue.scripted.model import Refusal
from tests.support.server import bot_of, dm, echo

pytestmark = pytest.mark.hermes


@pytest.fixture
def client(team, request):
    key = team.request("POST", "/keys", owner=True, name=f"app{len(team.get('/keys')['keys'])}")["key"]
    with openai.OpenAI(base_url=f"{team.url}/v1", api_key=key) as client:
        yield client


def asking(text, *before):
    return {"model": "alice", "messages": [*before, {"role": "user", "content": text}]}


def test_health_is_open_and_the_bots_are_not(team, client):
    assert httpx.get(f"{team.url}/health", headers={"host": "10.0.0.5"}).json() == {"status": "ok"}
    assert {"alice", "bob"} <= {model.id for model in client.models.list()}
    with pytest.raises(openai.AuthenticationError, match="retinue key grant"):
        client.with_options(api_key="wrong").models.list()
    with pytest.raises(openai.NotFoundError, match="no bot 'gpt-5'"):
        client.chat.completions.create(**asking("hi") | {"model": "gpt-5"})


def test_the_answer_is_the_finished_one_streamed_or_not(team, client):
    def script(request):
        if bot_of(request) == "bob":
            return "42"
        return "Bob says 42." if request.prompt.startswith("Reply") else dm("bob", "6 x 7?")

    team.model.script = script
    earlier = [{"role": "user", "content": "OLD"}, {"role": "assistant", "content": "old"}]
    whole = client.chat.completions.create(**asking("Ask Bob.", *earlier))
    assert (whole.choices[0].message.content, whole.usage.total_tokens) == ("Bob says 42.", 330)
    assert "OLD" not in team.model.requests[0].prompt
    *chunks, last = client.chat.completions.create(
        **asking("Again."), stream=True, stream_options={"include_usage": True}
    )
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "Bob says 42."
    assert (chunks[-1].choices[0].finish_reason, last.usage.total_tokens) == ("stop", 330)


def test_a_clients_own_retries_run_nothing_twice(team, client):
    release = threading.Event()
    team.model.script = lambda _: release.wait(60) and "Slow."
    with pytest.raises(openai.APITimeoutError):
        client.with_options(timeout=1, max_retries=1).chat.completions.create(**asking("Take your time."))
    release.set()
    team.settle()
    assert len(team.model.requests) == 1
    team.model.script = lambda _: Refusal(401, "Incorrect API key provided", "invalid_api_key")
    for stream in (False, True):
        with pytest.raises(openai.APIError, match="auth: "):
            list(client.chat.completions.create(**asking("Fail."), stream=stream))
    assert [text for _, text in team.said("alice")].count("Fail.") == 2


def test_an_image_comes_as_data_and_is_never_fetched(team, client):
    def parts(url):
        return [{"type": "text", "text": "Look."}, {"type": "image_url", "image_url": {"url": url}}]

    team.model.script = echo
    gif = base64.b64encode(b"GIF89a\x01\x00\x01\x00\x00\x00\x00;").decode()
    client.chat.completions.create(**asking(parts(f"data:image/gif;base64,{gif}")))
    [*_, sent] = (entry for entry in team.entries("alice") if entry["role"] == "user")
    assert [file["name"] for file in sent["data"]["attachments"]] == ["image.gif"]
    with pytest.raises(openai.BadRequestError, match="data:"):
        client.chat.completions.create(**asking(parts("https://example.org/a.png")))
