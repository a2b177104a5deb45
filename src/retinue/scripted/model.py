"""An OpenAI-compatible server on loopback whose answers come from a Python function."""

from __future__ import annotations

import json
import re
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

MODEL = "scripted"
_USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
_TIME = re.compile(r"\s*\[\w+ \d{4}-\d\d-\d\d \d\d:\d\d \S+\]")


def text_of(message: dict[str, Any]) -> str:
    """Without the note of its time."""
    content = message.get("content") or ""
    text = content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)
    return _TIME.sub("", text)


@dataclass
class Request:
    """One chat completion request, as the model received it."""

    body: dict[str, Any]
    key: str
    at: float = field(default_factory=time.time)

    @property
    def messages(self) -> list[dict[str, Any]]:
        return list(self.body["messages"])

    @property
    def system(self) -> str:
        return "\n".join(text_of(m) for m in self.messages if m["role"] in ("system", "developer"))

    @property
    def prompt(self) -> str:
        """The newest user message."""
        return next((text_of(m) for m in reversed(self.messages) if m["role"] == "user"), "")

    @property
    def tool_result(self) -> str | None:
        """What a tool just returned, if this request continues a turn."""
        last = self.messages[-1]
        return text_of(last) if last["role"] == "tool" else None

    @property
    def tools(self) -> dict[str, dict[str, Any]]:
        return {tool["function"]["name"]: tool["function"] for tool in self.body.get("tools") or []}


@dataclass
class Reply:
    """Text (whole, or pieces to stream as they are produced) and tool calls as (name, arguments)."""

    text: str | Iterable[str] = ""
    calls: Sequence[tuple[str, dict[str, Any]]] = ()
    usage: dict[str, Any] = field(default_factory=lambda: _USAGE)


@dataclass
class Refusal:
    """An HTTP error in the OpenAI format."""

    status: int
    message: str
    code: str | None = None


Script = Callable[[Request], str | Reply | Refusal]


def _tool_calls(reply: Reply) -> list[dict[str, Any]]:
    return [
        {
            "index": index,
            "id": f"call_{uuid.uuid4().hex[:12]}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        for index, (name, arguments) in enumerate(reply.calls)
    ]


def _finish_reason(reply: Reply) -> str:
    return "tool_calls" if reply.calls else "stop"


def _chunks(reply: Reply) -> Iterator[dict[str, Any]]:
    for piece in [reply.text] if isinstance(reply.text, str) else reply.text:
        yield {"choices": [{"index": 0, "delta": {"role": "assistant", "content": piece}}]}
    if reply.calls:
        yield {"choices": [{"index": 0, "delta": {"tool_calls": _tool_calls(reply)}}]}
    yield {"choices": [{"index": 0, "delta": {}, "finish_reason": _finish_reason(reply)}]}
    yield {"choices": [], "usage": reply.usage}


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        if self.path.endswith("/v1/models"):
            self._json(200, {"object": "list", "data": [{"id": MODEL, "object": "model"}]})
        else:
            self._refuse(Refusal(404, "No such route"))

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.path.endswith("/chat/completions"):
            self._refuse(Refusal(404, "No such route"))
        elif not body.get("messages"):
            self._refuse(Refusal(400, "'messages' must not be empty"))
        else:
            request = Request(body, self.headers.get("Authorization", "").removeprefix("Bearer "))
            self.server.requests.append(request)
            with suppress(ConnectionError):  # Stop hangs up in mid-answer.
                self._answer(request, self.server.script(request))

    def _answer(self, request: Request, answer: str | Reply | Refusal) -> None:
        if isinstance(answer, Refusal):
            self._refuse(answer)
            return
        reply = Reply(answer) if isinstance(answer, str) else answer
        head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": 0, "model": request.body.get("model")}
        if not request.body.get("stream"):
            message = {"role": "assistant", "content": "".join(reply.text)}
            calls = {"tool_calls": _tool_calls(reply)} if reply.calls else {}
            choice = {"index": 0, "message": message | calls, "finish_reason": _finish_reason(reply)}
            self._json(200, head | {"object": "chat.completion", "choices": [choice], "usage": reply.usage})
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for chunk in _chunks(reply):
            event = json.dumps(head | {"object": "chat.completion.chunk"} | chunk)
            self.wfile.write(f"data: {event}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")

    def _refuse(self, refusal: Refusal) -> None:
        self._json(refusal.status, {"error": {"message": refusal.message, "code": refusal.code}})

    def _json(self, status: int, body: dict[str, Any]) -> None:
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class ScriptedModel(ThreadingHTTPServer):
    """Serves `script` inside a `with` block, and keeps every request."""

    request_queue_size = 64

    def __init__(self, script: Script) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests: list[Request] = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()
