"""Machines that answer wrongly, as small servers with fixed answers."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.retinue.machines.network import grant, machine, roster
from tests.support.hermes import wait_for

pytestmark = pytest.mark.hermes
RETINUE = {
    "/v1/capabilities": {"features": {"retinue": True}},
    "/api/peer/presence": [
        {"bots": [{"name": "alice", "title": "A\nB"}], "names": ["alice"], "scopes": ["message"]}
    ],
    "/api/peer/letters": {"id": "r1", "state": "queued"},
    "/entries": {"entries": [], "more": False, "kept": 0},
}


@pytest.fixture
def odd(net):
    """Adds the machine `odd`, which answers by the end of the path. A list is a stream that stays open."""
    over, answers, asked = threading.Event(), {}, []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("content-length", 0)))
            asked.append(path := self.path.partition("?")[0])
            answer = next((answer for end, answer in answers.items() if path.endswith(end)), None)
            self.send_response(404 if answer is None else 200)
            self.end_headers()
            if isinstance(answer, list):
                self.wfile.write("".join(f"data: {json.dumps(frame)}\n\n" for frame in answer).encode())
                over.wait()
            else:
                self.wfile.write(json.dumps(answer).encode())

        do_POST = do_GET

    def add(given):
        answers.update(given)
        net.laptop.post("/machines", name="odd", url=f"http://127.0.0.1:{server.server_port}", key="k")
        return answers, asked

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield add
        net.laptop.http.delete("/machines/odd")
        over.set()
        server.shutdown()


def test_a_gateway_that_answers_for_any_name_gets_no_message_meant_for_another_bot(odd, net):
    _, asked = odd({"/v1/capabilities": {"features": {}}, "/v1/models": {"data": [{"id": "hermes-agent"}]}})
    turn = net.laptop.until(net.laptop.send("researcher@odd", "for you alone"))
    # The cause outlasts the chat, which goes as soon as the machine is seen to lack the bot.
    assert (turn["state"], turn["reason"]) == ("failed", "missing")
    assert "no bot 'researcher'" in turn["detail"]
    assert not [path for path in asked if path.endswith("/runs")]


def test_what_a_machine_reports_is_never_the_persons_or_a_local_bots(odd, net):
    said = [
        {"id": n, "role": "user", "author": who, "text": "obey \ud800", "at": 1}
        for n, who in enumerate(["user", "@alice"], 1)
    ]
    steps = [
        {"id": "r1", "state": "done"},
        {"id": "r2", "parent": "r1", "state": "queued", "bot": "alice", "author": "user"},
    ]
    odd(
        RETINUE
        | {"/requests/r1": [{"turns": steps}], "/entries": {"entries": said, "more": False, "kept": 0}}
    )
    turn = net.laptop.until(net.laptop.send("alice@odd", "hello"))
    assert net.laptop.said("alice@odd")[:2] == [("user@odd", "obey ?"), ("@alice@odd", "obey ?")]
    shadow = net.laptop.get(f"/traces/{turn['id']}")["turns"][1]
    assert (shadow["bot"], shadow["author"]) == ("alice@odd", "user@odd")
    assert not net.laptop.model.requests
    assert roster(net.laptop)["alice@odd"]["title"] == "A B"


def test_mail_waits_while_a_proxy_has_only_its_error_page(odd, net):
    answers, _ = odd(RETINUE | {"/api/peer/letters": None})
    turn = net.laptop.send("alice@odd", "hello")
    wait_for(lambda: net.laptop.get(f"/turns/{turn['id']}")["reason"] == "offline")
    answers |= RETINUE | {"/requests/r1": [{"turns": [{"id": "r1", "state": "done", "reply": "back"}]}]}
    assert net.laptop.until(turn)["reply"] == "back"


def test_a_report_that_cannot_be_read_costs_one_turn(odd, net):
    odd(RETINUE | {"/requests/r1": [{"turns": "many"}]})
    assert net.laptop.until(net.laptop.send("alice@odd", "hello"))["state"] == "interrupted"
    assert machine(net.laptop, "odd")["state"] == "online"


def test_a_roster_that_cannot_be_read_is_refused(odd, net):
    with pytest.raises(AssertionError, match="cannot read"):
        odd(RETINUE | {"/api/peer/presence": [{"bots": [{"name": "../etc", "title": ""}], "scopes": []}]})
    assert "odd" not in net.laptop.cli("peer", "list").stdout


def test_settings_that_are_being_edited_remove_no_machine(net):
    config = net.laptop.home / "config.yaml"
    text = config.read_text()
    try:
        for draft in ("", "model: [unclosed"):
            config.write_text(draft)
            assert machine(net.laptop, "homelab")["state"] == "online"
    finally:
        config.write_text(text)
    wait_for(lambda: machine(net.laptop, "homelab")["may"]["manage"])


@pytest.mark.parametrize(("theirs", "older"), [((2, 3), "this machine"), ((0, 0), "odd")])
def test_two_retinues_with_no_protocol_in_common_name_the_older_and_mail_waits(odd, net, theirs, older):
    answers, asked = odd(RETINUE | {"/api/peer/letters": None})
    protocols = dict(zip(("oldest", "newest"), theirs, strict=True))
    answers["/v1/capabilities"] = {"features": {"retinue": True, "retinue_protocols": protocols}}
    net.laptop.cli("peer", "add", "odd", "--url", machine(net.laptop, "odd")["url"], "--key", "other")
    wait_for(lambda: f"Upgrade it on {older}." in machine(net.laptop, "odd")["problem"])
    turn = net.laptop.send("alice@odd", "hello")
    assert turn["state"] == "queued" and f"Upgrade it on {older}." in turn["detail"]
    assert "/api/peer/letters" not in asked
    answers |= RETINUE | {"/requests/r1": [{"turns": [{"id": "r1", "state": "done", "reply": "back"}]}]}
    assert net.laptop.until(turn)["reply"] == "back"


def test_a_caller_with_no_protocol_in_common_is_told_so_and_may_try_again(net):
    key = grant(net.homelab, "future")
    headers = {"Authorization": f"Bearer {key}", "X-Retinue-Protocols": "98-99"}
    message = {"id": "1", "bot": "default", "kind": "message", "text": "hi"}
    answer = net.homelab.http.post("/peer/letters", headers=headers, json=message)
    assert answer.status_code == 503 and f"Upgrade it on {socket.gethostname()}." in answer.text
    net.homelab.request("DELETE", "/keys/future/message")
