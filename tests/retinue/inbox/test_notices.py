import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.hermes import wait_for

pytestmark = pytest.mark.hermes


@pytest.fixture
def notices(own):
    """What an ntfy server on loopback is sent."""
    received = []

    class Ntfy(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Ntfy) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        (own.home / ".env").write_text(
            f"NTFY_TOPIC=bots\nNTFY_SERVER_URL=http://127.0.0.1:{server.server_port}\n"
        )
        yield received
        server.shutdown()


def test_only_with_no_client_watching_an_item_sends_one_notice_in_our_own_words(own, notices):
    own.configure(notices="ntfy", public_url="https://bots.example.org")
    own.send("alice", "run rm -rf BOT-WROTE-THIS")
    wait_for(lambda: notices)
    own.post("/chats/alice/stop")
    with own.http.stream("GET", "/events"):
        own.send("alice", "run rm -rf watched")
        own.open_ask()
    own.post("/notices/test")
    assert notices == [
        "Retinue: alice wants to run a command. https://bots.example.org/#/chat/alice",
        "Retinue: notices reach you here.",
    ]
    own.configure(notices="nowhere")
    assert "hermes send --list" in own.http.post("/notices/test").json()["error"]
