"""The connection to a server, and what is tried again on it.

Invariant: a request is only ever repeated as it was, so under the same `request_id`.
"""

import asyncio
import os
import random
import re
import ssl
import threading
from collections.abc import AsyncIterator
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar
from weakref import WeakSet

import grpc
from grpc import StatusCode

from ._errors import Error, from_rpc, invalid
from ._io import IO
from .v1.editor_service_pb2_grpc import EditorServiceStub
from .v1.scene_service_pb2_grpc import SceneServiceStub

Request = TypeVar("Request")
Response = TypeVar("Response")

# Not a bare number: resolvers read it as an IP address, though a port was meant.
URL = re.compile(r"(?i)(?:(https?)://)?(?!\d+/?$)(\[[0-9a-f:.]+\]|[\w.-]+)(?::(\d+))?/?")
FIRST_PAUSE, LONGEST_PAUSE = 0.05, 1.0
OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    # Both cost every call some time. Retries are made here.
    ("grpc.enable_retries", 0),
    ("grpc.enable_channelz", 0),
    # Finds a connection that died without a word, which a watch would wait on for ever.
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.http2.max_pings_without_data", 0),
    # By default gRPC waits up to two minutes to dial again, and shares that wait among clients.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.use_local_subchannel_pool", 1),
]
# What gRPC makes of a broken connection, depending on what it was doing at the time.
BROKEN = {StatusCode.CANCELLED, StatusCode.INTERNAL, StatusCode.UNKNOWN}
# Only by its words does gRPC tell a connection that was never made from one that was lost.
NEVER_CONNECTED = re.compile("failed to connect|errors resolving|DNS resolution failed")
UNTRUSTED = re.compile("handshake|verification|peer name", re.IGNORECASE)


def new_id() -> str:
    return os.urandom(12).hex()


class Stubs(NamedTuple):
    """Made together, since making a stub on a closed channel crashes the interpreter."""

    channel: Any
    scenes: SceneServiceStub
    editor: EditorServiceStub


class Link(Generic[IO]):
    def __init__(
        self,
        io: IO,
        server: str | None,
        token: str | None,
        ca_file: str | os.PathLike[str] | None,
        timeout: float | None,
        retry_for: float,
    ) -> None:
        self.io, self.timeout, self.retry_for = io, timeout, retry_for
        self.reached = self.closed = False
        self._stubs: Stubs | None = None
        self._streaming: WeakSet[Any] = WeakSet()
        self._lock = threading.Lock()

        self.url = (server or os.environ.get("SCENED_SERVER") or "127.0.0.1:50051").strip()
        if not (parts := URL.fullmatch(self.url)):
            message = f"{self.url!r} is not a server's address; write http(s)://HOST:PORT"
            raise invalid("INVALID_URL", message)
        scheme, host, port = parts.groups("")
        ca_file = ca_file or os.environ.get("SCENED_CA_CERT")
        secure = scheme.lower() == "https" if scheme else bool(ca_file)
        if ca_file and not secure:
            message = f"{self.url!r} is not encrypted, but a CA file is given; use https"
            raise invalid("INVALID_URL", message)
        self._target = f"dns:///{host}:{port or (443 if secure else 80)}"
        self._tls = None
        if secure:
            roots = ca_file or ssl.get_default_verify_paths().cafile
            pem = Path(roots).read_bytes() if roots else None
            if pem is not None and b"CERTIFICATE-----" not in pem:
                raise invalid("INVALID_CA_FILE", f"{roots} holds no certificate in PEM form")
            self._tls = grpc.ssl_channel_credentials(pem)

        token = (os.environ.get("SCENED_TOKEN", "") if token is None else token).strip()
        if not (token.isascii() and token.isprintable()):
            raise invalid("INVALID_TOKEN", "the token must be one line of printable ASCII")
        self.metadata = (("authorization", f"Bearer {token}"),) if token else None

    def open(self) -> Stubs:
        # Not before the first use, since an asyncio channel belongs to the loop that runs then.
        with self._lock:
            if self._stubs is None:
                if self._tls:
                    channel = self.io.grpc.secure_channel(self._target, self._tls, OPTIONS)
                else:
                    channel = self.io.grpc.insecure_channel(self._target, OPTIONS)
                self._stubs = Stubs(channel, SceneServiceStub(channel), EditorServiceStub(channel))
            return self._stubs

    @cached_property
    def scenes(self) -> SceneServiceStub:
        return self.open().scenes

    @cached_property
    def editor(self) -> EditorServiceStub:
        return self.open().editor

    def track(self, call: Any) -> None:
        """Has `close` cancel a streaming call, which some versions of gRPC's own leave waiting."""
        with self._lock:
            self._streaming.add(call)

    async def close(self) -> None:
        self.closed = True
        with self._lock:
            for call in self._streaming:
                call.cancel()
        closing = self.open().channel.close()
        if self.io.awaits:
            await closing

    def check_open(self) -> None:
        if self.closed:
            raise Error(StatusCode.CANCELLED, "CLIENT_CLOSED", "the client has been closed")

    async def call(
        self, method: "grpc.UnaryUnaryMultiCallable[Request, Response]", request: Request
    ) -> Response:
        waited = 0.0
        while True:
            self.check_open()
            try:
                outcome: Any = method(request, timeout=self.timeout, metadata=self.metadata)
                response: Response = await outcome if self.io.awaits else outcome
            except grpc.RpcError as failure:
                error = from_rpc(failure)
            except asyncio.CancelledError:
                # This is also how an asyncio call tells that its channel was closed.
                if not self.io.cancelling():
                    self.check_open()
                raise
            else:
                self.reached = True
                return response
            waited = await self.pause(error, waited)

    async def pages(
        self, method: "grpc.UnaryUnaryMultiCallable[Any, Response]", request: Any
    ) -> AsyncIterator[Response]:
        while True:
            page: Any = await self.call(method, request)
            yield page
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    async def pause(self, error: Error, waited: float) -> float:
        """Waits for the next attempt and returns the total wait, or raises if there is none."""
        self.check_open()
        if not self.reached and not error.reason and NEVER_CONNECTED.search(error.message):
            if self._tls and UNTRUSTED.search(error.message):
                message = (
                    f"no trusted TLS connection to {self.url}; check the host name and `ca_file`, "
                    f"and that the server has a certificate ({error.message})"
                )
                raise Error(StatusCode.UNAVAILABLE, "SERVER_UNTRUSTED", message)
            message = (
                f"no server answers at {self.url}; start one with `scened serve`, "
                f"or set SCENED_SERVER to its address ({error.message})"
            )
            raise Error(StatusCode.UNAVAILABLE, "SERVER_UNREACHABLE", message)
        self.reached = True
        passing = error.code == StatusCode.UNAVAILABLE or (
            error.code in BROKEN and not error.reason
        )
        if not passing or waited >= self.retry_for:
            raise error
        # Waiting as long again as so far doubles the pause; jitter spreads a crowd of clients.
        pause = min(max(waited, FIRST_PAUSE), LONGEST_PAUSE) * random.uniform(0.5, 1)
        await self.io.sleep(pause)
        return waited + pause
