"""A reverse proxy on loopback that ends TLS, and whose link a test can cut."""

import datetime
import select
import socket
import ssl
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.retinue.web.browser import PUBLIC_HOST


def _tls(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name.from_rfc4514_string(f"CN={PUBLIC_HOST}")
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1).not_valid_before(now)
    certificate = certificate.not_valid_after(now + datetime.timedelta(1)).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "proxy.pem").write_bytes(private + certificate.public_bytes(pem))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "proxy.pem")
    return context


class _Relay(BaseRequestHandler):
    def handle(self):
        proxy = self.server
        with (
            suppress(OSError),
            proxy.tls.wrap_socket(self.request, server_side=True) as client,
            socket.create_connection(proxy.target) as upstream,
        ):
            while not proxy.cut:
                for source in select.select([client, upstream], [], [], 0.05)[0]:
                    if not (data := source.recv(1 << 16)):
                        return
                    if source is upstream and proxy.cut_at and proxy.cut_at in data:
                        proxy.cut, proxy.cut_at = True, None
                    if not proxy.cut:
                        (upstream if source is client else client).sendall(data)


class Proxy(ThreadingTCPServer):
    """While `cut`, nothing passes. It cuts itself just before it would pass on the bytes `cut_at`."""

    daemon_threads = True
    request_queue_size = 64
    cut = False
    cut_at = None

    def __init__(self, server, folder):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.tls, self.target = _tls(folder), ("127.0.0.1", int(server.url.rpartition(":")[2]))
        self.url = f"https://{PUBLIC_HOST}:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.cut = True
        self.shutdown()
        self.server_close()
