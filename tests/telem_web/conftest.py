import json
import os
import socket
import uuid
from pathlib import Path

import pytest

from telem_web import tools
from tests.telem_web.servers import KEY, Site, Telem

FAKE_PACKAGES = Path(__file__).parent / "fake_packages"
# Should ddgs' real HTTP client ever run in the fake's place, it gets no further than this closed port.
DDGS_DEAD_END = "http://127.0.0.1:9"


class User:
    """Someone with their own home folder, Hermes profile and project, who calls the tools."""

    def __init__(self, folder, environment):
        self.folder, self.home, self.project = folder, folder / "hermes", folder / "project"
        self.home.mkdir()
        self.project.mkdir()
        self.setenv, self.delenv = environment.setenv, environment.delenv
        self._config, self._padding = {}, ""

    def configure(self, **sections):
        from tools import url_safety

        self._config |= sections
        # JSON is YAML. Hermes rereads the file when its size or time changes.
        self._padding += "\n" * 500
        (self.home / "config.yaml").write_text(json.dumps(self._config) + self._padding)
        url_safety._reset_allow_private_cache()

    def set(self, **settings):
        self.configure(plugins={"entries": {"telem": {"settings": settings}}})

    def write(self, folder, content, name="telem.json"):
        (folder / ".telem").mkdir(exist_ok=True)
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        (folder / ".telem" / name).write_bytes(content)

    def session(self, context_length=200_000, history=()):
        """The id of a session in which the model has just been called."""
        from telem_web import sessions

        self.configure(model={"default": "m", "context_length": context_length})
        session_id = uuid.uuid4().hex
        sessions.on_request(session_id=session_id, model="m", conversation_history=list(history))
        return session_id

    def search(self, *queries, session=None, **arguments):
        return tools.telem_search({"queries": list(queries)} | arguments, session_id=session)

    def fetch(self, *urls, session=None, **arguments):
        return tools.telem_fetch({"urls": list(urls)} | arguments, session_id=session)


@pytest.fixture
def user(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.upper().startswith("TELEM_") or name.upper().endswith(("_PROXY", "_API_KEY")):
            monkeypatch.delenv(name)
    someone = User(tmp_path, monkeypatch)
    monkeypatch.setenv("HOME", str(someone.folder))
    monkeypatch.setenv("HERMES_HOME", str(someone.home))
    monkeypatch.setenv("TERMINAL_CWD", str(someone.project))
    monkeypatch.setenv("DDGS_PROXY", DDGS_DEAD_END)
    monkeypatch.syspath_prepend(FAKE_PACKAGES)
    someone.configure(agent={"disabled_toolsets": ["browser"]})
    yield someone
    someone.configure(security={})


@pytest.fixture
def telem(user):
    with Telem() as server:
        user.setenv("TELEM_API_KEY", KEY)
        user.setenv("TELEM_BASE_URL", server.url)
        yield server


@pytest.fixture
def site(user):
    user.configure(security={"allow_private_urls": True})
    with Site() as server:
        yield server


@pytest.fixture
def names(monkeypatch):
    """The resolver's answers: an address, or a list of successive ones. Other names do not resolve."""
    answers = {"example.org": "93.184.215.14"}
    resolve = socket.getaddrinfo

    def getaddrinfo(host, port, *arguments, **options):
        answer = answers.get(host, host)
        if isinstance(answer, list):
            answer = answer.pop(0) if len(answer) > 1 else answer[0]
        return resolve(answer, port, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return answers


@pytest.fixture
def dialled(monkeypatch):
    """Opens no socket, and lists the addresses that something tried to reach."""
    attempts = []

    def create_connection(address, *_, **__):
        attempts.append(address[0])
        raise ConnectionRefusedError("No socket is opened in this test")

    monkeypatch.setattr(socket, "create_connection", create_connection)
    return attempts
