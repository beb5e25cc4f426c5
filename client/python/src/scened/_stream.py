"""A model's text on its way to StreamEditor, resumed after a lost connection.

Invariant: each delta is kept from the moment it is taken from the caller. A new call sends the
text from its start, the server answers as it did before, and what the caller has seen of those
answers is passed over.
"""

import asyncio
import codecs
from collections.abc import AsyncIterable, Iterable
from typing import Any, Generic, TypeAlias

import grpc

from . import _convert as convert
from ._errors import Error
from ._feed import Feed
from ._io import IO, Asyncio, Blocking, Items, either
from ._link import Link
from ._values import BlockFinished, BlockStarted, Chat, Started, StreamEvent
from .v1.editor_pb2 import RunSummary
from .v1.editor_service_pb2 import StreamEditorRequest, StreamEditorResponse

Delta: TypeAlias = str | bytes | None
Deltas: TypeAlias = str | bytes | Iterable[Delta] | AsyncIterable[Delta]

MESSAGE_BYTES = 64 << 10
END: Any = object()


class Text(Generic[IO]):
    """The caller's deltas as far as they have been taken, shared by all calls of one stream."""

    def __init__(self, io: IO, deltas: Deltas) -> None:
        self.data = bytearray()
        self.ended = False
        self.failure: BaseException | None = None
        self.senders: list[asyncio.Task[Any]] = []
        self._io = io
        self._awaited = isinstance(deltas, AsyncIterable) and isinstance(io, Asyncio)
        source: Any = [deltas] if isinstance(deltas, str | bytes) else deltas
        self._deltas: Any = aiter(source) if self._awaited else iter(source)
        # The sender of a lost call may still be waiting for a delta when the next one starts.
        self._taking = io.Lock()
        # Tokens that were decoded from JSON one by one can each hold half of a surrogate pair.
        self._pairs = codecs.getincrementaldecoder("utf-16-le")("replace")
        self._in_pair = False

    async def grow_past(self, size: int) -> None:
        """Takes deltas until there are more than `size` bytes, or no more deltas."""
        await self._io.result(self._taking.acquire())
        try:
            while len(self.data) <= size and not self.ended:
                delta = await anext(self._deltas, END) if self._awaited else next(self._deltas, END)
                if isinstance(delta, str):
                    self.data += self._encode(delta)
                elif isinstance(delta, bytes | bytearray):
                    self.data += delta
                elif delta is END:
                    self.ended = True
                elif delta is not None:
                    raise TypeError(f"a delta is a str, bytes or None, not {type(delta).__name__}")
        except (asyncio.CancelledError, GeneratorExit):
            raise
        except BaseException as failure:
            # The text ends here in good order, so that all of it runs and is reported.
            self.failure, self.ended = failure, True
        finally:
            self._taking.release()

    def abandon(self) -> None:
        """Lets go of the deltas, so that a generator's cleanup can stop the model."""
        self.ended, self._deltas = True, None
        for sender in self.senders:
            sender.cancel()

    def _encode(self, delta: str) -> bytes:
        if self._in_pair or not delta.isascii():
            delta = self._pairs.decode(delta.encode("utf-16-le", "surrogatepass"))
            self._in_pair = bool(self._pairs.getstate()[0])
        return delta.encode()


class Requests(Items[IO, StreamEditorRequest]):
    """The messages of one call, which gRPC reads on a thread or task of its own."""

    def __init__(self, io: IO, first: StreamEditorRequest, text: Text[IO]) -> None:
        self._io, self._text = io, text
        self._first: StreamEditorRequest | None = first
        self._sent = 0

    async def _next(self) -> StreamEditorRequest | None:
        text = self._text
        if self._first is not None:
            if task := self._io.current_task():
                text.senders.append(task)
            first, self._first = self._first, None
            return first
        # Without the lock where possible: the wait for a new delta must not hold up old ones.
        if self._sent == len(text.data):
            await text.grow_past(self._sent)
        data = bytes(text.data[self._sent : self._sent + MESSAGE_BYTES])
        self._sent += len(data)
        return StreamEditorRequest(data=data) if data else None


class BaseStream(Feed[IO, StreamEvent]):
    """The events of a running text, from `Started` to a `RunSummary`. It runs as it is read.

    Closing or dropping it cancels the run, and keeps what has run.
    """

    def __init__(self, link: Link[IO], first: StreamEditorRequest, text: Text[IO]) -> None:
        super().__init__(link)
        self._first, self._text = first, text
        self._summary: RunSummary | None = None
        # Chat is cut where the deltas were, which differs between calls, so it counts by character.
        self._events = self._events_seen = self._chat = self._chat_seen = 0

    @either
    async def finish(self) -> RunSummary:
        """Runs the text to its end, passing over the events that have not been read."""
        while await self._next() is not None:
            pass
        if self._summary is None:
            message = "the stream was closed before its end"
            raise Error(grpc.StatusCode.CANCELLED, "STREAM_CLOSED", message)
        return self._summary

    def close(self) -> None:
        super().close()
        self._text.abandon()

    def _open(self) -> Any:
        self._events = self._chat = 0
        requests: Any = Requests(self._io, self._first, self._text)
        return self._link.editor.StreamEditor(requests, metadata=self._link.metadata)

    def _accept(self, message: StreamEditorResponse) -> StreamEvent | None:
        kind = message.WhichOneof("event")
        if kind == "chat":
            unseen = message.chat[self._chat_seen - self._chat :]
            self._chat += len(message.chat)
            self._chat_seen += len(unseen)
            return Chat(unseen) if unseen else None
        self._events += 1
        if self._events <= self._events_seen and kind != "finished":
            return None
        self._events_seen = self._events
        match kind:
            case "record":
                return convert.record(message.record)
            case "started":
                # Until a record has run the server keeps nothing, and would pick another step.
                self._first.step_id = message.started.step_id
                return Started(message.started.step_id)
            case "block_started":
                return BlockStarted(message.block_started)
            case "block_finished":
                return BlockFinished(message.block_finished)
            case "problem":
                return message.problem
            case "finished":
                self.close()
                if self._text.failure is None:
                    self._summary = message.finished
                return self._summary
        return None

    async def _next(self) -> StreamEvent | None:
        event = await super()._next()
        if event is None and (failure := self._text.failure) is not None:
            self._text.failure = None
            raise failure
        return event


Stream: TypeAlias = BaseStream[Blocking]
AsyncStream: TypeAlias = BaseStream[Asyncio]
