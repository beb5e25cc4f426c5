"""The two clients, and the calls that concern no one session."""

import os

from . import _convert as convert
from ._io import IO, Asyncio, Blocking, Resource, either
from ._link import Link
from ._session import BaseSession
from ._values import SessionSummary, StreamProtocol, Tool
from .v1.editor_service_pb2 import GetStreamProtocolRequest, ListToolsRequest
from .v1.scene_service_pb2 import ListSessionsRequest


class BaseClient(Resource[IO]):
    def __init__(
        self,
        server: str | None = None,
        *,
        token: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
        timeout: float | None = None,
        retry_for: float = 30,
    ) -> None:
        """Connects on first use.

        Args:
            server: `http://HOST:PORT`, `https://HOST:PORT` or `HOST:PORT`. By default
                `SCENED_SERVER`, or else `127.0.0.1:50051`.
            token: The server's secret, or a token made from it. By default `SCENED_TOKEN`.
            ca_file: Use TLS, and trust only this PEM file. By default `SCENED_CA_CERT`.
            timeout: The seconds that one attempt at a call may take. Streams, watches and exports
                have no limit.
            retry_for: The seconds to wait in all for a server that has become unavailable.
        """
        self._link = Link(self._io, server, token, ca_file, timeout, retry_for)

    def session(self, session_id: str, *, agent: str = "") -> BaseSession[IO]:
        """A session, which begins with its first write. History and watchers show `agent`."""
        return BaseSession(self._link, session_id, agent)

    @either
    async def sessions(self) -> list[SessionSummary]:
        """All sessions, in order of id."""
        return [
            SessionSummary(
                it.session_id, it.revision, it.scene_count, convert.time(it.updated_at), it.problem
            )
            async for page in self._link.pages(
                self._link.scenes.ListSessions, ListSessionsRequest()
            )
            for it in page.sessions
        ]

    @either
    async def tools(self) -> list[Tool]:
        """Every tool that `Session.call` can call."""
        response = await self._link.call(self._link.editor.ListTools, ListToolsRequest())
        return [
            Tool(it.name, it.description, convert.parsed(it.input_schema_json), it.streamable)
            for it in response.tools
        ]

    @either
    async def protocol(self, format: str = "ms-scene-v1") -> StreamProtocol:
        """Describes a stream format, for a model's prompt."""
        request = GetStreamProtocolRequest(format=format)
        it = await self._link.call(self._link.editor.GetStreamProtocol, request)
        return StreamProtocol(convert.parsed(it.contract_json), it.prompt, it.pointer)

    @either
    async def close(self) -> None:
        """Closes the connection, which ends its streams, watches and mirrors."""
        await self._exit()

    async def _exit(self) -> None:
        await self._link.close()


class Client(BaseClient[Blocking]):
    """A connection to a server, whose calls block. Threads may share it."""

    _io = Blocking()


class AsyncClient(BaseClient[Asyncio]):
    """A connection to a server, whose calls are awaited. It belongs to one event loop."""

    _io = Asyncio()
