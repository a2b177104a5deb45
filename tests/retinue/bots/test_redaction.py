import random
import shlex
import string

import pytest

from retinue.bots.redaction import Redactor
from retinue.hermes.secrets import Secrets

redactor = Redactor(Secrets(["a-known-plain-key"]), lambda _: "X")


@pytest.mark.parametrize(
    "command",
    [
        "npx -y @modelcontextprotocol/server-filesystem@2025.8.21 /home/ann/Documents2024",
        "docker run -i --rm -e GITHUB_TOKEN ghcr.io/github/github-mcp-server:v1.2",
        "uvx mcp-server-time==0.6 --local-timezone=Europe/Berlin --no-auth --port 80",
        "npx mcp-remote https://mcp.example.org/v1/sse --token ${TOKEN}",
    ],
)
def test_a_command_without_a_key_stays(command):
    assert redactor.command(command.split()) == command.split()


@pytest.mark.parametrize(
    "arguments",
    [
        "--api-key sesame",
        "--api-key=sesame",
        "-p sesame",
        "-e PIN=sesame",
        "--env=PIN=sesame",
        "-H 'X-Pin: sesame'",
        "--header=X-Pin:sesame",
        "ann:sesame",
        "ann:sesame@db",
        "postgres://ann:sesame@db/app",
        "postgres://ann:se/sa#me@sesame@db/app",
        "--url=https://a.test/?pin=sesame",
        "https://a.test/#pin=sesame",
        "https://a.test/?sesame",
        """--config '{"pin": "sesame"}'""",
        "-c 'PIN=sesame serve'",
        "'Server=db;Password=sesame'",
        "--token ${A}sesame",
        "--token ${A:-sesame}",
    ],
)
def test_a_key_in_an_argument_goes_however_plain_it_looks(arguments):
    assert "sesame" not in " ".join(redactor.command(["serve", *shlex.split(arguments)]))


@pytest.mark.parametrize(
    "letters",
    [
        string.hexdigits[:16],
        string.ascii_letters + string.digits,
        string.ascii_letters + string.digits + "-_",
    ],
)
def test_a_random_key_goes_wherever_it_stands(letters):
    chance = random.Random(1)
    for _ in range(500):
        key = "".join(chance.choices(letters, k=chance.randint(32, 64)))
        shown = [
            redactor.prose(f"Use ab_{key}."),
            redactor.url(f"https://a.test/s/{key}/mcp"),
            *redactor.command([key]),
        ]
        assert key[8:24] not in " ".join(shown)


def test_prose_keeps_its_words_and_links():
    text = "Read https://news.test/2027/01/internationalization-of-b2b?q=a, then call getElementsByTagName."
    assert redactor.prose(text) == text
    assert redactor.prose("a-known-plain-key, password: sesame, https://a.test/?token=b") == (
        "X, password: X https://a.test/?token=X"
    )
