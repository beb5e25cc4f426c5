"""A model's text on its way to StreamEditor, resumed after a lost connection.

Invariant: each delta is kept from the moment it is taken from the caller. A new call sends the
text from its start, the server answers as it did before, and what the caller has seen of those
answers is passed over.
"""

import asyncio
import codecs
import threading
from collections.abc import AsyncIterable, Iterable
from functools import partial
from typing import Any, TypeAlias

import grpc

from . import _convert as convert
from ._errors import Error
from ._feed import Feed
from ._io import IO, Asyncio, Blocking, Conversation, Write, either
from ._link import Link
from ._values import BlockFinished, BlockStarted, Chat, Started, StreamEvent
from .v1.editor_pb2 import RunSummary
from .v1.editor_service_pb2 import StreamEditorRequest, StreamEditorResponse

Delta: TypeAlias = str | bytes | None
Deltas: TypeAlias = str | bytes | Iterable[Delta] | AsyncIterable[Delta]

MESSAGE_BYTES = 64 << 10
END: Any = object()


class Text:
    """The caller's deltas as far as they have been taken, shared by all calls of one stream."""

    def __init__(self, io: Blocking | Asyncio, deltas: Deltas) -> None:
        self.failure: BaseException | None = None
        self._io = io
        self._data = bytearray()
        self._awaited = io.awaits and isinstance(deltas, AsyncIterable)
        source: Any = [deltas] if isinstance(deltas, str | bytes) else deltas
        # None once they have ended.
        self._deltas: Any = aiter(source) if self._awaited else iter(source)
        self._taking = threading.Lock()
        # Tokens that were decoded from JSON one by one can each hold half of a surrogate pair.
        self._pairs = codecs.getincrementaldecoder("utf-16-le")("replace")
        self._in_pair = False

    async def send(self, first: StreamEditorRequest, write: Write) -> None:
        """Sends one call the text from its start, and then each delta as it comes."""
        await write(first)
        # gRPC encodes a request before it takes the next, so one message serves for all.
        data, sent, request = self._data, 0, StreamEditorRequest()
        while self._deltas is not None or sent < len(data):
            if sent < len(data):
                request.data = piece = bytes(data[sent : sent + MESSAGE_BYTES])
                sent += len(piece)
                await write(request)
            elif self._taking.acquire(False):
                try:
                    if sent == len(data) and (deltas := self._deltas) is not None:
                        self._keep(await anext(deltas, END) if self._awaited else next(deltas, END))
                except GeneratorExit:
                    raise
                except BaseException as failure:
                    # A CancelledError may also be the deltas' own, from something that they await.
                    if isinstance(failure, asyncio.CancelledError) and self._io.cancelling():
                        raise
                    # The text ends here in good order, so that all of it runs and is reported.
                    self.failure, self._deltas = failure, None
                finally:
                    self._taking.release()
            else:
                # The sender of a lost call is still waiting for a delta, and will leave it here.
                await self._io.sleep(0.01)

    def abandon(self) -> None:
        """Lets go of the deltas, so that a generator's cleanup can stop the model."""
        self._deltas = None

    def _keep(self, delta: object) -> None:
        if isinstance(delta, str):
            if self._in_pair or not delta.isascii():
                delta = self._pairs.decode(delta.encode("utf-16-le", "surrogatepass"))
                self._in_pair = bool(self._pairs.getstate()[0])
            self._data += delta.encode()
        elif isinstance(delta, bytes | bytearray):
            self._data += delta
        elif delta is END:
            self._deltas = None
        elif delta is not None:
            raise TypeError(f"a delta is a str, bytes or None, not {type(delta).__name__}")


class BaseStream(Feed[IO, StreamEvent]):
    """The events of a running text, from `Started` to a `RunSummary`. It runs as it is read.

    Closing or dropping it cancels the run, and keeps what has run.
    """

    def __init__(self, link: Link[IO], first: StreamEditorRequest, text: Text) -> None:
        super().__init__(link)
        self._first, self._text = first, text
        self._conversations: list[Conversation] = []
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
        while self._conversations:
            if sender := self._conversations.pop().sender:
                sender.cancel()

    def _open(self) -> Any:
        self._events = self._chat = 0
        start = partial(self._link.editor.StreamEditor, metadata=self._link.metadata)
        conversation = self._io.converse(start, partial(self._text.send, self._first))
        self._conversations.append(conversation)
        self._endings = conversation.endings
        return conversation.call

    def _explain(self, failure: grpc.RpcError) -> Error:
        return super()._explain(self._endings[0] if self._endings else failure)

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
                if self._text.failure is not None:
                    raise self._text.failure
                self._summary = message.finished
                return self._summary
        return None


Stream: TypeAlias = BaseStream[Blocking]
AsyncStream: TypeAlias = BaseStream[Asyncio]
