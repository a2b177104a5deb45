import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.hermes import wait_for
from tests.support.server import PASSWORD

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
        (own.profile("alice") / ".env").write_text(
            f"NTFY_TOPIC=bots\nNTFY_HOME_CHANNEL=bots\nNTFY_SERVER_URL=http://127.0.0.1:{server.server_port}\n"
        )
        yield received
        server.shutdown()


def test_a_connected_client_swallows_no_notice_and_a_routine_can_deliver_to_a_messenger(own, notices):
    assert (
        "Did you mean telegram?" in own.cli("config", "notices", "telegarm", RETINUE_PASSWORD=PASSWORD).stderr
    )
    own.configure(notices="ntfy", public_url="https://bots.example.org")
    with own.http.stream("GET", "/events"):
        own.send("alice", "run rm -rf BOT-WROTE-THIS")
        wait_for(lambda: notices)
    own.post("/chats/alice/stop")
    own.post("/notices/test")
    assert notices == [
        "Retinue: alice wants to run a command. https://bots.example.org/#/chat/alice",
        "Retinue: notices reach you here.",
    ]

    own.model.script = lambda _: "The news."
    routine = ("News", "every 1h", "Report.", "--deliver", "ntfy")
    assert "no account on 'ntfy'" in own.cli("routine", "new", "bob", *routine).stderr
    own.cli("routine", "new", "alice", *routine)
    assert own.cli("mute", "alice", "News").stdout == "News sends no notices.\n"
    own.cli("routine", "run", "alice", "News")
    wait_for(lambda: own.get("/bots/alice/routines/News")["last"]["delivery"] == "delivered")
    assert "The news." in notices[-1]
    assert not own.query("SELECT * FROM notifications")
