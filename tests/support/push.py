"""A push service on loopback. It checks VAPID (RFC 8292) and decrypts as a browser does (RFC 8291)."""

import base64
import json
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat


def _text(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def _point(data):
    return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), data)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(self.server.take(self.headers, body))
        self.end_headers()

    def log_message(self, *_):
        pass


class PushService(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin, self.messages, self.refusal = f"http://127.0.0.1:{self.server_port}", [], None
        self._key, self._auth = ec.generate_private_key(ec.SECP256R1()), os.urandom(16)
        self._public = self._key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def subscribe(self, server_key):
        self._server_key = server_key
        return {
            "endpoint": f"{self.origin}/push",
            "keys": {"p256dh": _text(self._public), "auth": _text(self._auth)},
        }

    def take(self, headers, body):
        token, key = re.fullmatch(r"vapid t=(\S+?), ?k=(\S+)", headers["Authorization"]).groups()
        if key != self._server_key:
            return 403
        signer = _point(base64.urlsafe_b64decode(f"{key}=="))
        jwt.decode(token, signer, ["ES256"], audience=self.origin, options={"require": ["exp", "sub"]})
        if not headers["TTL"] or headers["Content-Encoding"] != "aes128gcm" or len(body) > 4096:
            return 400
        if not self.refusal:
            self.messages.append(json.loads(self._decrypt(body)))
        return self.refusal or 201

    def _decrypt(self, body):
        salt, sender, sealed = body[:16], body[21:86], body[86:]
        shared = self._key.exchange(ec.ECDH(), _point(sender))
        secret = HKDF(SHA256(), 32, self._auth, b"WebPush: info\0" + self._public + sender).derive(shared)
        key = HKDF(SHA256(), 16, salt, b"Content-Encoding: aes128gcm\0").derive(secret)
        nonce = HKDF(SHA256(), 12, salt, b"Content-Encoding: nonce\0").derive(secret)
        return AESGCM(key).decrypt(nonce, sealed, None).rstrip(b"\0").removesuffix(b"\2")
