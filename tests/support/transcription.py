"""OpenAI's transcription API on loopback. It refuses what the real one refuses."""

import json
import threading
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-speech-0123456789"
# How a file of each format begins. The real service goes by the name, and then decodes the content.
_STARTS = {"wav": b"RIFF", "ogg": b"OggS", "webm": b"\x1aE\xdf\xa3", "mp3": b"ID3", "flac": b"fLaC"}
WAV = b"RIFF" + bytes(100)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
        parts = message_from_bytes(head + body, policy=policy.HTTP).iter_parts()
        form = {part.get_param("name", header="content-disposition"): part for part in parts}
        if self.path != "/v1/audio/transcriptions":
            return self._refuse(404, "Invalid URL")
        if (key := self.headers["Authorization"].removeprefix("Bearer ")) != KEY:
            return self._refuse(401, f"Incorrect API key provided: {key}")
        name, audio = form["file"].get_filename(), form["file"].get_payload(decode=True)
        if not audio.startswith(_STARTS.get(name.rpartition(".")[2], b"unknown")):
            return self._refuse(400, "The audio file could not be decoded or its format is not supported.")
        self.server.files.append(name)
        self.server.ready.wait(90)
        if form["response_format"].get_payload() == "text":
            return self._send(200, "text/plain; charset=utf-8", f"{self.server.text}\n")
        return self._send(200, "application/json", json.dumps({"text": self.server.text}))

    def _refuse(self, status, message):
        self._send(status, "application/json", json.dumps({"error": {"message": message}}))

    def _send(self, status, type, text):
        self.send_response(status)
        self.send_header("Content-Type", type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class Transcription(ThreadingHTTPServer):
    """Hears `text` in any file, once `ready` is set."""

    def __init__(self, text="Buy oat milk."):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.text, self.files, self.ready = text, [], threading.Event()
        self.ready.set()

    def config(self, key=KEY):
        """The settings of a profile that uses it."""
        url = f"http://127.0.0.1:{self.server_port}/v1"
        return {"stt": {"provider": "openai", "openai": {"api_key": key, "base_url": url}}}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.ready.set()
        self.shutdown()
        self.server_close()
