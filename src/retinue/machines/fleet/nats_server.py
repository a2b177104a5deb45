"""The hub's own `nats-server`: its certificate, its settings and its process."""

from __future__ import annotations

import asyncio
import json
import logging
import os
import shutil
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from ...errors import Conflict
from ...paths import write_private
from ...waiting import Backoff, set_within
from ...workers.orphans import MARK, Marks
from .connection import CERTIFICATE_NAME
from .membership import MembershipStore
from .subjects import Permissions

log = logging.getLogger(__name__)
_SECONDS_TO_RELOAD = _SECONDS_TO_END = 5
# A service's PATH often lacks the folders that packages put it in.
_FOLDERS = ["/usr/sbin", "/usr/local/sbin", "/usr/local/bin", "/opt/homebrew/bin"]


@dataclass(frozen=True)
class User:
    user: str
    password: str
    permissions: Permissions | None  # None allows everything.


def find_program() -> str:
    if found := shutil.which("nats-server", path=os.pathsep.join([*os.get_exec_path(), *_FOLDERS])):
        return found
    raise Conflict(
        "A hub needs nats-server 2.9 or later, which is not installed. Install it with "
        "`apt install nats-server` or `brew install nats-server`, or from https://nats.io/download."
    )


def new_certificate() -> tuple[str, str]:
    """A certificate and its key. Members pin it and their clocks may be wrong, so any date is valid."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Retinue")])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(datetime(1970, 1, 1, tzinfo=UTC))
        .not_valid_after(datetime(9999, 12, 31, tzinfo=UTC))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(CERTIFICATE_NAME)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem).decode(), private.decode()


class NatsServer:
    """All in its folder but the stored messages is written anew from the database at each start."""

    def __init__(
        self, folder: Path, store: MembershipStore, marks: Marks, users: Callable[[], Sequence[User]]
    ) -> None:
        self._folder, self._store, self._marks, self._users = folder, store, marks, users
        self._process: asyncio.subprocess.Process | None = None
        self._reloaded, self._reloading = asyncio.Event(), asyncio.Lock()
        self._is_ready = False
        self._written = ""
        self.problem = ""

    def _settings(self) -> str:
        hosting = self._store.now.hosting
        assert hosting
        settings = {
            "host": hosting.listen,
            "port": hosting.port,
            "logtime": False,
            "ping_interval": "30s",
            "tls": {"cert_file": "certificate.pem", "key_file": "key.pem", "timeout": 10},
            # Each stream has its own limit. This one only caps their sum.
            "jetstream": {"store_dir": "store", "max_file_store": 1 << 40, "max_memory_store": 1 << 20},
            "authorization": {
                "timeout": 10,
                "users": [
                    {name: value for name, value in vars(user).items() if value} for user in self._users()
                ],
            },
        }
        return json.dumps(settings, default=vars, indent=1)

    def _write_files(self) -> None:
        membership = self._store.now
        assert membership.hosting
        self._folder.mkdir(mode=0o700, exist_ok=True)
        write_private(self._folder / "certificate.pem", membership.server.certificate)
        write_private(self._folder / "key.pem", membership.hosting.tls_key)
        write_private(self._folder / "nats.conf", settings := self._settings())
        self._written = settings

    async def update_users(self) -> None:
        """The server drops the connections of those who are no longer among them."""
        async with self._reloading:
            if self._process and self._is_ready and self._settings() != self._written:
                self._write_files()
                self._reloaded.clear()
                with suppress(ProcessLookupError):
                    self._process.send_signal(signal.SIGHUP)
                await set_within(self._reloaded, _SECONDS_TO_RELOAD)

    async def run(self) -> None:
        backoff = Backoff(0.25, 20)
        async with self._marks.recorded() as mark:
            while True:
                try:
                    await self._run_once(mark, backoff)
                except (Conflict, OSError) as error:
                    self.problem = str(error)
                await asyncio.sleep(backoff.next())

    async def _run_once(self, mark: str, backoff: Backoff) -> None:
        self._write_files()
        self._process = process = await asyncio.create_subprocess_exec(
            *(find_program(), "--config", "nats.conf"),
            cwd=self._folder,
            env={MARK: mark},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.PIPE,
            start_new_session=True,  # Ctrl-C must not end it before the members have been told.
        )
        assert process.stderr
        last_error = "it gave no reason"
        try:
            async for raw in process.stderr:
                line = raw.decode(errors="replace").strip()
                if "Server is ready" in line:
                    self._is_ready, self.problem = True, ""
                    backoff.reset()
                elif "Reloaded server configuration" in line:
                    self._reloaded.set()
                elif "[INF]" not in line and "Plaintext passwords" not in line:
                    log.info("nats-server: %s", last_error := line.rpartition("] ")[2][:300])
            self.problem = f"The hub's nats-server has ended ({last_error}). It is being started again."
        finally:
            self._process, self._is_ready = None, False
            await self._end(process)

    @staticmethod
    async def _end(process: asyncio.subprocess.Process) -> None:
        with suppress(ProcessLookupError):
            process.terminate()
            try:
                async with asyncio.timeout(_SECONDS_TO_END):
                    await process.communicate()
            except TimeoutError:
                process.kill()
                await process.wait()
