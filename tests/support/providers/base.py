"""What the stand-ins share. Each turns its requests into the chat form, so that one script serves all."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from retinue.scripted.model import Reply, Request
from tests.support.server import echo, quiet_config

KEY = "sk-right-0123456789"
# What every call is billed. Reasoning is part of the output.
FRESH, CACHED, OUTPUT, REASONING = 100, 2000, 40, 30


@dataclass
class Answer(Reply):
    reasoning: str = ""
    has_usage: bool = True
    is_dropped: bool = False  # The connection ends before the answer does.


@dataclass
class Failure(Exception):
    """An HTTP error."""

    status: int
    body: dict
    headers: dict = field(default_factory=dict)


def check_calls_are_answered(messages, refuse):
    """Every provider wants each tool call followed by its result, and no result without a call."""
    unanswered = []
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in unanswered:
                raise refuse(f"No tool call found for the result with id {message['tool_call_id']}.")
            unanswered.remove(message["tool_call_id"])
        elif unanswered and not message.get("tool_calls"):
            break
        else:
            unanswered += [call["id"] for call in message.get("tool_calls") or []]
    if unanswered:
        raise refuse(f"No tool output found for the call {unanswered[0]}.")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self._serve(None)

    def do_POST(self):
        self._serve(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def _serve(self, body):
        provider, self.close_connection = self.server, True
        with suppress(ConnectionError):
            try:
                if self.path in provider.pages:
                    return self._json(200, provider.pages[self.path])
                if body is None or not self.path.startswith(provider.route):
                    raise provider.not_found
                return self._answer(provider, body)
            except Failure as failure:
                return self._json(failure.status, failure.body, failure.headers)

    def _answer(self, provider, body):
        key = self.headers.get(provider.key_header, "") or self.headers.get("Authorization", "")
        if (key := key.removeprefix("Bearer ")) not in provider.keys:
            raise provider.wrong_key
        request = Request(provider.as_chat(body), key)
        check_calls_are_answered(request.messages, provider.invalid)
        provider.requests.append(request)
        answer = provider.script(request)
        if isinstance(answer, Failure):
            raise Failure(answer.status, answer.body, answer.headers)
        answer = Answer(answer) if isinstance(answer, str) else Answer(**vars(answer))
        provider.billed += 1
        if not (body.get("stream") or "alt=sse" in self.path):
            self._json(200, provider.whole(answer))
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.send_header("Connection", "close")
        self.end_headers()
        for event in provider.events(answer):
            name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
            data = f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
            if answer.is_dropped and answer.text.encode() in data:
                return
        self.wfile.write(b"0\r\n\r\n")

    def _json(self, status, body, headers=()):
        data = json.dumps(body).encode()
        self.send_response(status)
        for name, value in dict(
            headers, **{"Content-Type": "application/json", "Connection": "close"}
        ).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class Provider(ThreadingHTTPServer):
    """Streams the answers of `script`, which may also return a `Failure`, inside a `with` block."""

    key_header = "Authorization"
    not_found = Failure(404, {"error": {"message": "File Not Found", "type": "not_found_error", "code": 404}})

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.keys, self.requests, self.billed = echo, {KEY}, [], 0
        self.pages = {}  # What its other routes answer, by path.
        self.url = f"http://127.0.0.1:{self.server_port}{self.base}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def add_bot(self, server, name, **config):
        """Make a profile that uses this provider."""
        model = {"provider": self.id, "default": self.model, "base_url": self.url, "context_length": 200_000}
        model |= {"api_key": KEY} if self.id == "custom" else {}
        keys = "".join(f"{name}={value}\n" for name, value in self.environment().items())
        server.add_profile(name, quiet_config(self.url) | {"model": model} | config, **{".env": keys})

    def whole(self, answer):
        raise self.invalid("This stand-in only streams.")

    def environment(self):
        return {}
