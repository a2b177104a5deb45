"""A real llama.cpp server. Set RETINUE_TEST_GGUF to a small chat model, with `llama-server` on the PATH."""

import os
import re
import socket
import subprocess
from contextlib import contextmanager, suppress

import httpx
import pytest

from retinue.hermes.documents import edit_yaml
from tests.support.hermes import wait_for

GGUF = os.environ.get("RETINUE_TEST_GGUF")
pytestmark = [
    pytest.mark.hermes,
    pytest.mark.skipif(not GGUF, reason="RETINUE_TEST_GGUF names no model"),
    pytest.mark.timeout(900),
]
KEY = "llama-key-0123456789"


def is_up(url):
    with suppress(httpx.HTTPError):
        return httpx.get(f"{url}/health").is_success


@contextmanager
def llama_server(window, *options):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # The server allows no more than the model was trained for.
    sizes = ["-c", str(window), "--override-kv", f"llama.context_length=int:{window}", "-np", "1", "-t", "2"]
    command = ["llama-server", "-m", GGUF, "--port", str(port), "--api-key", KEY, "--metrics", "--temp", "0"]
    with subprocess.Popen([*command, *sizes, *options], stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: is_up(f"http://127.0.0.1:{port}"))
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def billed(url):
    """The prompt tokens that the server has computed, and the tokens that it has written."""
    text = httpx.get(f"{url}/metrics", headers={"Authorization": f"Bearer {KEY}"}).text
    return [
        int(re.search(rf"^llamacpp:{name}_total (\d+)", text, re.M)[1])
        for name in ("prompt_tokens", "tokens_predicted")
    ]


@pytest.mark.parametrize(
    ("window", "option", "key", "words"),
    [
        (65536, "--no-jinja", KEY, "`--jinja`"),
        (32768, "--jinja", KEY, "64,000"),
        (65536, "--jinja", "wrong", "refused the key"),
    ],
)
def test_a_server_that_cannot_run_a_bot_is_refused_with_the_remedy(own, window, option, key, words):
    with llama_server(window, option) as url:
        assert words in own.cli("model", "--url", url, RETINUE_KEY=key).stderr


def test_a_bot_answers_and_its_usage_is_the_servers(own):
    with edit_yaml(own.home / "config.yaml") as config:
        config["platform_toolsets"] = {"cli": ["todo"]}  # A short prompt, for a small machine.
    with llama_server(65536, "--jinja") as url:
        connected = own.cli("model", "--url", url, RETINUE_KEY=KEY)
        assert "Connected" in connected.stdout, connected.stderr
        before = billed(url)
        turns = [own.send("default", text) for text in ("Say hello.", "Say goodbye.")]
        wait_for(lambda: own.get(f"/turns/{turns[-1]['id']}")["finished"], 800)
        assert all(own.until(turn)["reply"] for turn in turns)
        [used] = own.get("/usage")["usage"]
        computed, written = (now - then for now, then in zip(billed(url), before, strict=True))
    assert (used["fresh"], used["output"], used["estimated"]) == (computed, written, 0)
    assert used["cached"] > 0
