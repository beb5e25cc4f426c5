"""A stream of answers that opens itself again when its connection is lost."""

import asyncio
from typing import Any, TypeVar

import grpc

from ._errors import Error, from_rpc
from ._io import IO, Items, Resource
from ._link import Link

T = TypeVar("T")


class Feed(Items[IO, T], Resource[IO]):
    """Opens its call on the first read. Closing or dropping it cancels the call."""

    def __init__(self, link: Link[IO]) -> None:
        self._io, self._link = link.io, link
        self._call: Any = None
        self._messages: Any = None
        self._closed = False

    def _open(self) -> Any:
        """Starts a call that goes on from where the last one stopped."""
        raise NotImplementedError

    def _accept(self, message: Any) -> T | None:
        """What a message adds for the caller, if anything."""
        raise NotImplementedError

    def _explain(self, failure: grpc.RpcError) -> Error:
        return from_rpc(failure)

    def _interrupted(self) -> None:
        """Follows a read that failed or was cancelled."""
        self.close()

    async def _next(self) -> T | None:
        awaits = self._io.awaits
        try:
            # Only a new item ends an outage, so a call that fails again and again is given up.
            waited = 0.0
            while not self._closed:
                try:
                    if self._messages is None:
                        self._link.check_open()
                        self._call = self._open()
                        self._link.track(self._call)
                        self._messages = aiter(self._call) if awaits else self._call
                        if self._closed:  # By another thread, too early to cancel this call.
                            self._hang_up()
                    messages = self._messages
                    message = await anext(messages, None) if awaits else next(messages, None)
                except grpc.RpcError as failure:
                    error = self._explain(failure)
                except asyncio.CancelledError:
                    # This is also how an asyncio call tells that it, or its channel, was closed.
                    if self._io.cancelling():
                        raise
                    error = Error(grpc.StatusCode.CANCELLED, "", "the call was cancelled")
                else:
                    if message is not None:
                        self._link.reached = True
                        if (item := self._accept(message)) is not None:
                            return item
                        continue
                    error = Error(grpc.StatusCode.UNAVAILABLE, "", "the call ended early")
                self._messages = None
                if not self._closed:
                    waited = await self._link.pause(error, waited)
        except BaseException:
            self._interrupted()
            raise
        return None

    def close(self) -> None:
        """Cancels the call, and ends a loop that is reading it, also in another thread or task."""
        self._closed = True
        self._hang_up()

    def _hang_up(self) -> None:
        if self._call is not None:
            self._call.cancel()

    async def _exit(self) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()
