"""One connection to the fleet's NATS server, with every failure as one of our errors."""

from __future__ import annotations

import asyncio
import base64
import io
import json
import logging
import random
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

import nats.errors
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js import errors as jetstream
from nats.js.object_store import ObjectStore

from ...errors import RetinueError, StorageUnavailable
from ...hermes.documents import dig
from ..errors import AccessDenied, NotDelivered, Unreachable
from ..link import SECONDS_TO_ANSWER
from ..protocol import Json
from .membership import Server, shown
from .subjects import Stream

log = logging.getLogger(__name__)
T = TypeVar("T")
# The client's way of starting TLS has asyncio give this harmless warning at the end of each connection.
logging.getLogger("asyncio").addFilter(lambda record: "eof_received" not in str(record.msg))
CERTIFICATE_NAME = "hub.retinue.invalid"  # The hub's certificate is pinned, whatever its address.
_SECONDS_TO_CONNECT = 5
_SECONDS_BETWEEN_ADDRESSES = 0.1
_SECONDS_FOR_FILE = 600
_PAUSES = (0.05, 0.2, 0.5, 1)
_NO_RESPONDER = jetstream.NoStreamResponseError, nats.errors.NoRespondersError
_NO_OBJECT = jetstream.NotFoundError, jetstream.BadObjectMetaError, jetstream.DigestMismatchError
_STORE_FAILED, _NO_MESSAGE = 10077, 10037


class StoreFull(NotDelivered):
    """A stream has reached its size, and takes nothing new."""


@dataclass(frozen=True)
class Login:
    user: str
    password: str
    inbox: str


@dataclass(frozen=True)
class Stored:
    subject: str
    seq: int
    data: bytes


@contextmanager
def _our_errors() -> Iterator[None]:
    task = asyncio.current_task()
    assert task
    cancellations = task.cancelling()
    try:
        yield
    except _NO_RESPONDER:
        raise NotDelivered("The fleet's hub is not ready to store messages.") from None
    except jetstream.APIError as error:
        if error.err_code == _STORE_FAILED and "maximum" in (error.description or ""):
            raise StoreFull("The fleet's hub has no room for more.") from None
        said = error.description or "JetStream is off or not ready"
        raise Unreachable(f"The fleet's hub cannot store messages ({said}).") from None
    except TimeoutError:
        raise Unreachable("The fleet's hub does not answer.") from None
    except (nats.errors.Error, OSError):
        raise Unreachable("The fleet's hub cannot be reached (the connection broke).") from None
    finally:
        # The client waits with `asyncio.wait_for`, which on Python 3.11 can swallow a cancellation.
        if task.cancelling() > cancellations:
            raise asyncio.CancelledError


def _tls(server: Server, url: str) -> ssl.SSLContext | None:
    if not server.certificate:
        return ssl.create_default_context() if url.startswith("tls:") else None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=server.certificate)
    return context


def _refusal(url: str, error: Exception) -> RetinueError:
    hub = f"The fleet's hub at {shown(url)}"
    if "authorization violation" in str(error).lower():
        return AccessDenied(f"{hub} refuses this machine's login.")
    if isinstance(error, ssl.SSLCertVerificationError):
        return NotDelivered(
            f"{hub} has a certificate that this machine does not trust ({error.verify_message})."
        )
    said = error.strerror if isinstance(error, OSError) else str(error).removeprefix("nats: ")
    cause = "the connection was refused" if isinstance(error, ConnectionRefusedError) else said
    return NotDelivered(f"{hub} cannot be reached ({cause or 'no answer'}).")


class Connection:
    """It never reconnects. After a break its owner makes another, and looks at what it has missed."""

    def __init__(self) -> None:
        self._nats = Client()
        self.jetstream = self._nats.jetstream(timeout=SECONDS_TO_ANSWER)
        self.closed = asyncio.Event()
        self._waits: set[asyncio.Timeout] = set()

    @asynccontextmanager
    async def waiting(self) -> AsyncIterator[None]:
        """For each use of the client, which would wait out its timeout on a connection that has ended."""
        with _our_errors():
            try:
                async with asyncio.timeout(None) as wait:
                    self._waits.add(wait)
                    yield
            except TimeoutError:
                if self.closed.is_set():
                    raise nats.errors.ConnectionClosedError from None
                raise
            finally:
                self._waits.discard(wait)

    def end(self) -> None:
        """Have all who use it give up."""
        self.closed.set()
        while self._waits:
            self._waits.pop().reschedule(0)

    @classmethod
    async def open(cls, server: Server, login: Login) -> Connection:
        """One refusal proves nothing: a server that reloads its users refuses all who are logging in."""
        for pause in _PAUSES:
            with suppress(AccessDenied):
                return await cls._open_any(server, login)
            await asyncio.sleep(pause)
        return await cls._open_any(server, login)

    @classmethod
    async def _open_any(cls, server: Server, login: Login) -> Connection:
        """Dial the addresses in any order, each a moment after the last, and keep the first that answers."""
        urls = random.sample(server.urls, len(server.urls))
        connections = [cls() for _ in urls]
        attempts = [
            asyncio.create_task(connection._dial(server, url, login, number * _SECONDS_BETWEEN_ADDRESSES))
            for number, (connection, url) in enumerate(zip(connections, urls, strict=True))
        ]
        opened, refusals = None, []
        try:
            for attempt in asyncio.as_completed(attempts):
                try:
                    return (opened := await attempt)
                except RetinueError as refusal:
                    refusals.append(refusal)
        finally:
            for task in attempts:
                task.cancel()
            await asyncio.gather(*attempts, return_exceptions=True)
            await asyncio.gather(*(one.close() for one in connections if one is not opened))
        raise min(refusals, key=lambda refusal: (not isinstance(refusal, AccessDenied), str(refusal)))

    async def _dial(self, server: Server, url: str, login: Login, delay: float) -> Connection:
        await asyncio.sleep(delay)
        try:
            await self._connect(server, url, login)
        except (nats.errors.Error, OSError, ValueError) as error:
            raise _refusal(url, error) from None
        return self

    async def _connect(self, server: Server, url: str, login: Login) -> None:
        is_dialling = True

        async def on_error(error: Exception) -> None:
            if is_dialling:  # The client would otherwise dial again, and then hide the cause.
                raise error
            log.debug("NATS: %s", error)

        async def on_closed() -> None:
            self.end()

        await self._nats.connect(
            url,
            allow_reconnect=False,
            connect_timeout=_SECONDS_TO_CONNECT,
            error_cb=on_error,
            disconnected_cb=on_closed,
            closed_cb=on_closed,
            tls=_tls(server, url),
            tls_hostname=CERTIFICATE_NAME if server.is_ours else None,
            user=login.user if server.is_ours else None,
            password=login.password if server.is_ours else None,
            inbox_prefix=login.inbox,
        )
        is_dialling = False

    async def close(self) -> None:
        self.end()
        with suppress(nats.errors.Error, OSError):
            async with asyncio.timeout(1):
                await self._nats.close()

    async def subscribe(self, subject: str, receive: Callable[[Msg], object]) -> None:
        async def callback(message: Msg) -> None:
            try:
                receive(message)
            except StorageUnavailable:
                self.end()  # The next connection catches up with what could not be saved.
            except Exception:  # Whatever one member sends, the others must be heard.
                log.exception("Cannot use what came on %s", message.subject)

        async with self.waiting():
            await self._nats.subscribe(subject, cb=callback)

    async def publish(self, subject: str, data: bytes) -> None:
        async with self.waiting():
            await self._nats.publish(subject, data)

    async def _patiently(self, ask: Callable[[], Awaitable[T]]) -> T:
        """Nothing answers for a moment while the server reloads its users, or a cluster elects a leader."""
        async with self.waiting():
            for pause in _PAUSES:
                with suppress(*_NO_RESPONDER):
                    return await ask()
                await asyncio.sleep(pause)
            return await ask()

    async def request(self, subject: str, data: bytes) -> bytes:
        return (await self._patiently(lambda: self._nats.request(subject, data, SECONDS_TO_ANSWER))).data

    async def store(self, subject: str, data: bytes) -> None:
        await self._patiently(lambda: self.jetstream.publish(subject, data))

    async def _api(self, verb: str, **body: object) -> Json | None:
        """For options that the client's own methods lack. None means that there is no such message."""
        answer: Json = json.loads(await self.request(f"$JS.API.STREAM.{verb}", json.dumps(body).encode()))
        if dig(answer, "error", "err_code") == _NO_MESSAGE:
            return None
        if "error" in answer:
            raise Unreachable(
                f"The fleet's hub cannot store messages ({dig(answer, 'error', 'description')})."
            )
        return answer

    async def _get(self, stream: Stream, **which: object) -> Stored | None:
        if not (answer := await self._api(f"MSG.GET.{stream.name}", **which)):
            return None
        found = answer["message"]
        return Stored(found["subject"], found["seq"], base64.b64decode(found.get("data", "")))

    async def newest(self, stream: Stream, subject: str) -> Stored | None:
        return await self._get(stream, last_by_subj=subject)

    async def next_after(self, stream: Stream, seq: int) -> Stored | None:
        return await self._get(stream, seq=seq + 1, next_by_subj=stream.stored)

    async def delete(self, stream: Stream, seq: int) -> None:
        await self._api(f"MSG.DELETE.{stream.name}", seq=seq, no_erase=True)

    async def purge(self, stream: Stream, subject: str) -> None:
        await self._api(f"PURGE.{stream.name}", filter=subject)

    async def last_seq(self, stream: Stream) -> int:
        return int(dig(await self._api(f"INFO.{stream.name}"), "state", "last_seq"))

    async def stream_names(self) -> list[str]:
        names: list[str] = []
        while True:
            page = await self._api("NAMES", offset=len(names)) or {}
            names += page.get("streams") or []
            if not page.get("streams") or len(names) >= page["total"]:
                return names

    def _bucket(self, name: str) -> ObjectStore:
        return ObjectStore(name=name, stream=f"OBJ_{name}", js=self.jetstream)

    async def has_object(self, bucket: str, name: str) -> bool:
        async with self.waiting():
            with suppress(*_NO_OBJECT):
                return bool(await self._bucket(bucket).get_info(name))
        return False

    async def put_object(self, bucket: str, name: str, data: bytes) -> None:
        async with self.waiting():
            await self._bucket(bucket).put(name, data)

    async def get_object(self, bucket: str, name: str) -> bytes | None:
        async with self.waiting(), asyncio.timeout(_SECONDS_FOR_FILE):
            with suppress(*_NO_OBJECT):
                await self._bucket(bucket).get(name, content := io.BytesIO())
                if not self._nats.is_connected:  # The client takes that for the end of the object.
                    raise nats.errors.ConnectionClosedError
                return content.getvalue()
        return None

    async def delete_object(self, bucket: str, name: str) -> None:
        async with self.waiting():
            with suppress(*_NO_OBJECT):
                await self._bucket(bucket).delete(name)


class StreamReader:
    """Passes on each message of a stream as it is stored, and has `catch_up` run when some were missed."""

    def __init__(
        self,
        connection: Connection,
        stream: Stream,
        receive: Callable[[Stored], None],
        catch_up: Callable[[], Awaitable[None]],
    ) -> None:
        self._connection, self._stream = connection, stream
        self._receive, self._catch_up = receive, catch_up
        self._seq = -1  # Nothing up to here was missed.

    async def start(self) -> None:
        await self._connection.subscribe(self._stream.pushed, self._on_push)
        await self.check()

    def _on_push(self, message: Msg) -> None:
        headers = message.headers or {}
        seq = int(headers["Nats-Sequence"])
        self._seq += seq == self._seq + 1
        self._receive(Stored(headers["Nats-Subject"], seq, message.data))

    async def check(self) -> None:
        before, last = self._seq, await self._connection.last_seq(self._stream)
        if last < before:
            raise Unreachable("The fleet's hub has lost messages, which are being sent again.")
        await asyncio.sleep(0)  # Pushes that came with the answer are handled first.
        if last > self._seq:
            self._seq = last
            await self._catch_up()
