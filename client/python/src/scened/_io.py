"""The one place where the blocking and the asyncio client differ.

Invariant: all other logic is written once, as coroutines that await nothing but an `IO`.
`Blocking` blocks where `Asyncio` suspends, so on it a coroutine ends within its first `send`,
and needs no event loop.
"""

import asyncio
import functools
import threading
import time
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

import grpc

T = TypeVar("T")
P = ParamSpec("P")


class Blocking:
    grpc: Any = grpc
    Event: Any = threading.Event
    Lock: Any = threading.Lock
    iterate: Any = staticmethod(iter)

    def run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        try:
            coroutine.send(None)
        except StopIteration as end:
            result: T = end.value
            return result
        raise RuntimeError("a blocking client tried to await")

    async def result(self, outcome: Any) -> Any:
        """Takes what a call returned: its value here, and an awaitable of that on asyncio."""
        return outcome

    async def next(self, items: Any) -> Any:
        return next(items, None)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def wait(self, event: Any, seconds: float | None) -> None:
        if not event.wait(seconds):
            raise TimeoutError

    def spawn(self, coroutine: Coroutine[Any, Any, None]) -> object:
        thread = threading.Thread(target=self.run, args=[coroutine], daemon=True)
        thread.start()
        return thread

    def current_task(self) -> "asyncio.Task[Any] | None":
        return None


class Asyncio:
    grpc: Any = grpc.aio
    Event: Any = asyncio.Event
    Lock: Any = asyncio.Lock
    iterate: Any = staticmethod(aiter)

    def run(self, coroutine: Coroutine[Any, Any, T]) -> Coroutine[Any, Any, T]:
        return coroutine

    def result(self, outcome: Any) -> Any:
        return outcome

    def next(self, items: Any) -> Any:
        return anext(items, None)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def wait(self, event: Any, seconds: float | None) -> None:
        async with asyncio.timeout(seconds):
            await event.wait()

    def spawn(self, coroutine: Coroutine[Any, Any, None]) -> object:
        return asyncio.create_task(coroutine)

    def current_task(self) -> "asyncio.Task[Any] | None":
        return asyncio.current_task()


IO = TypeVar("IO", bound=Blocking | Asyncio)


class Runs(Generic[IO]):
    """An object whose methods block, or are awaited, as its `IO` has it."""

    _io: IO

    def _expect(self, kind: type[Blocking | Asyncio], instead: str) -> None:
        if not isinstance(self._io, kind):
            raise TypeError(f"this client is of the other kind: use `{instead}`")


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
        awaited = owner is not None and isinstance(owner._io, Asyncio)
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
        self._expect(Blocking, "async for")
        if (item := self._io.run(self._next())) is None:
            raise StopIteration
        return item

    def __aiter__(self: "Items[Asyncio, T]") -> "Items[Asyncio, T]":
        self._expect(Asyncio, "for")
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
        self._expect(Blocking, "async with")
        self._io.run(self._enter())
        return self

    def __exit__(self, *_: object) -> None:
        self._io.run(self._exit())

    async def __aenter__(self) -> Self:
        self._expect(Asyncio, "with")
        await self._enter()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._exit()
