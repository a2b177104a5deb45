"""Machines on loopback, and a link between them that a test can cut."""

import importlib.util
import socket
import threading
from contextlib import suppress

from tests.support.hermes import wait_for
from tests.support.server import PASSWORD, bot_of, dm


def connect(server, name, url, known_as, **more):
    return server.post("/machines", name=name, url=url, password=PASSWORD, known_as=known_as, **more)


def machine(server, name):
    return next(row for row in server.get("/machines")["machines"] if row["name"] == name)


def online(server, name):
    wait_for(lambda: machine(server, name)["state"] == "online")


def roster(server):
    return {row["name"]: row for row in server.get("/bots")["bots"]}


def grant(server, name, scope="message"):
    return server.request("POST", "/keys", owner=True, name=name, scope=scope)["key"]


def prompts(server, bot=None):
    """What began each of the bot's turns."""
    asked = [request for request in server.model.requests if request.tool_result is None]
    return [request.prompt for request in asked if bot in (None, bot_of(request))]


def quoted(request):
    return "\n".join(line[2:] for line in request.prompt.splitlines() if line.startswith("> "))


def asking(request):
    """`ask TARGET TEXT`, from anyone, sends TEXT to TARGET."""
    words = (quoted(request) or request.prompt).split(maxsplit=2)
    if request.tool_result is None and words[0] == "ask":
        return dm(words[1], words[2].partition("\n")[0])
    return "noted"


def has_peer_command():
    return bool(importlib.util.find_spec("hermes_cli.subcommands.peer"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Cable:
    """A TCP relay. `swallow` is the start of a request that gets through, and whose answer cuts the link."""

    def __init__(self, url):
        self._target = ("127.0.0.1", int(url.rpartition(":")[2]))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self._sockets = []
        self.is_cut = False
        self.swallow = None

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.cut()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def cut(self):
        self.is_cut = True
        while self._sockets:
            with suppress(OSError):
                self._sockets.pop().shutdown(socket.SHUT_RDWR)

    def mend(self):
        self.is_cut, self.swallow = False, None

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True).start()

    def _serve(self, near):
        with near, suppress(OSError), socket.create_connection(self._target) as far:
            self._sockets += [near, far]
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            doomed = threading.Event()
            threading.Thread(target=self._answers, args=(far, near, doomed), daemon=True).start()
            while not self.is_cut and (data := near.recv(65536)):
                if self.swallow and data.startswith(self.swallow):
                    doomed.set()
                    self.swallow = None
                far.sendall(data)
            far.shutdown(socket.SHUT_RDWR)

    def _answers(self, far, near, doomed):
        with suppress(OSError):
            while (data := far.recv(65536)) and not doomed.is_set():
                near.sendall(data)
        if doomed.is_set():
            self.cut()
        with suppress(OSError):
            near.shutdown(socket.SHUT_RDWR)
