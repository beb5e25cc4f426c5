"""What differs between the blocking and the asyncio client.

Invariant: all other logic is written once, as coroutines that await only their `IO`, or
gRPC if that `awaits`. `Blocking` blocks where `Asyncio` suspends, so on it a coroutine ends within
its first `send`, and needs no event loop.
"""

import asyncio
import contextlib
import functools
import threading
import time
import types
from collections.abc import Awaitable, Callable, Coroutine, Generator
from typing import (
    Any,
    Concatenate,
    Generic,
    NamedTuple,
    ParamSpec,
    Self,
    TypeAlias,
    TypeVar,
    overload,
)

import grpc

T = TypeVar("T")
P = ParamSpec("P")

Write: TypeAlias = Callable[[Any], Awaitable[None]]
Sender: TypeAlias = Callable[[Write], Coroutine[Any, Any, None]]


class Conversation(NamedTuple):
    call: Any
    sender: asyncio.Task[None] | None
    endings: list[grpc.RpcError]
    """How the call ended. Where there is one, the first is truer than what the call raises."""


class Blocking:
    awaits = False
    grpc: Any = grpc
    Event: Any = threading.Event

    def run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        try:
            coroutine.send(None)
        except StopIteration as end:
            result: T = end.value
            return result
        raise RuntimeError("a blocking client tried to await")

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def wait(self, event: Any, seconds: float | None) -> None:
        if not event.wait(seconds):
            raise TimeoutError

    def spawn(self, coroutine: Coroutine[Any, Any, None]) -> object:
        thread = threading.Thread(target=self.run, args=[coroutine], daemon=True)
        thread.start()
        return thread

    def converse(self, start: Callable[..., Any], send: Sender) -> Conversation:
        """Starts a two-way call, for which `send` writes the requests."""

        @types.coroutine
        def write(request: Any) -> Generator[Any, None, None]:
            yield request

        # Seen from outside, the coroutine is an iterator of requests. gRPC gives it a thread.
        return Conversation(start(send(write).__await__()), None, [])

    def cancelling(self) -> bool:
        return False


class Asyncio:
    awaits = True
    grpc: Any = grpc.aio
    Event: Any = asyncio.Event

    def run(self, coroutine: Coroutine[Any, Any, T]) -> Coroutine[Any, Any, T]:
        return coroutine

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def wait(self, event: Any, seconds: float | None) -> None:
        async with asyncio.timeout(seconds):
            await event.wait()

    def spawn(self, coroutine: Coroutine[Any, Any, None]) -> object:
        return asyncio.create_task(coroutine)

    def converse(self, start: Callable[..., Any], send: Sender) -> Conversation:
        async def sender() -> None:
            # The call has ended, and its reader learns why.
            with contextlib.suppress(grpc.RpcError, asyncio.InvalidStateError):
                await send(call.write)
                await call.done_writing()

        # A write that the server's error cuts short goes on to replace that error with INTERNAL.
        def note_ending(call: Any) -> None:
            now = Blocking().run  # The status is there, so nothing suspends.
            code, details, trailers = map(
                now, (call.code(), call.details(), call.trailing_metadata())
            )
            endings.append(grpc.aio.AioRpcError(code, grpc.aio.Metadata(), trailers, details))

        call, endings = start(), list[grpc.RpcError]()
        call.add_done_callback(note_ending)
        return Conversation(call, asyncio.create_task(sender()), endings)

    def cancelling(self) -> bool:
        """Whether the running task has been cancelled."""
        task = asyncio.current_task()
        return task is not None and task.cancelling() > 0


IO = TypeVar("IO", bound=Blocking | Asyncio)


class Runs(Generic[IO]):
    """An object whose methods block, or are awaited, as its `IO` has it."""

    _io: IO


def wrong_kind(instead: str) -> TypeError:
    return TypeError(f"this client is of the other kind: use `{instead}`")


class either(Generic[P, T]):
    """Makes a coroutine method a plain one on a blocking object, for type checkers too."""

    def __init__(self, method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> None:
        @functools.wraps(method)
        def blocking(owner: Runs[Blocking], /, *args: P.args, **kwargs: P.kwargs) -> T:
            return owner._io.run(method(owner, *args, **kwargs))

        self._awaited, self._blocking = method, blocking

    @overload
    def __get__(self, owner: None, kind: type) -> Callable[..., Any]: ...
    @overload
    def __get__(self, owner: Runs[Blocking], kind: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, owner: Runs[Asyncio], kind: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, owner: Runs[Any] | None, kind: type) -> Any:
        awaited = owner is not None and owner._io.awaits
        method: Any = self._awaited if awaited else self._blocking
        return method.__get__(owner, kind)


class Items(Runs[IO], Generic[IO, T]):
    """An iterator for `for` or for `async for`."""

    async def _next(self) -> T | None:
        """The next item, or `None` at the end."""
        raise NotImplementedError

    def __iter__(self: "Items[Blocking, T]") -> "Items[Blocking, T]":
        return self

    def __next__(self: "Items[Blocking, T]") -> T:
        if self._io.awaits:
            raise wrong_kind("async for")
        if (item := self._io.run(self._next())) is None:
            raise StopIteration
        return item

    def __aiter__(self: "Items[Asyncio, T]") -> "Items[Asyncio, T]":
        if not self._io.awaits:
            raise wrong_kind("for")
        return self

    async def __anext__(self: "Items[Asyncio, T]") -> T:
        if (item := await self._next()) is None:
            raise StopAsyncIteration
        return item


class Resource(Runs[IO]):
    """A context manager for `with` or for `async with`."""

    async def _enter(self) -> None:
        pass

    async def _exit(self) -> None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        if self._io.awaits:
            raise wrong_kind("async with")
        self._io.run(self._enter())
        return self

    def __exit__(self, *_: object) -> None:
        self._io.run(self._exit())

    async def __aenter__(self) -> Self:
        if not self._io.awaits:
            raise wrong_kind("with")
        await self._enter()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._exit()
