"""Clients of both kinds behind one blocking interface, and a network that can be made to fail."""

import asyncio
import contextlib
import inspect
import socket
import threading
from collections.abc import Iterator

import pytest

import scened
from scened._io import Runs


class OnLoop:
    """Uses an asyncio object as its blocking twin is used, on a loop in another thread."""

    def __init__(self, inner, loop):
        self._inner, self._loop = inner, loop

    def _run(self, function, *args, **kwargs):
        async def run():
            result = function(*map(awaitable, args), **kwargs)
            return await result if inspect.isawaitable(result) else result

        result = asyncio.run_coroutine_threadsafe(run(), self._loop).result()
        return OnLoop(result, self._loop) if isinstance(result, Runs) else result

    def __getattr__(self, name):
        value = getattr(self._inner, name)
        return (lambda *a, **k: self._run(value, *a, **k)) if callable(value) else value

    def __iter__(self):
        return self._run(aiter, self._inner)

    def __next__(self):
        if (item := self._run(anext, self._inner, None)) is None:
            raise StopIteration
        return item

    def __enter__(self):
        return self._run(self._inner.__aenter__)

    def __exit__(self, *exception):
        self._run(self._inner.__aexit__, *exception)


def awaitable(value):
    """Turns an iterator, which may block, into an asynchronous one."""

    async def items():
        while (item := await asyncio.to_thread(next, value, end)) is not end:
            yield item

    end = object()
    return items() if isinstance(value, Iterator) and not isinstance(value, Runs) else value


@contextlib.contextmanager
def running_loop():
    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        thread = threading.Thread(target=loop.run_forever, daemon=True)
        thread.start()
        yield loop
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


@pytest.fixture(params=["blocking", "asyncio"])
def connect(request):
    """Makes clients of one kind, and closes them after the test."""
    with contextlib.ExitStack() as stack:
        loop = request.param == "asyncio" and stack.enter_context(running_loop())

        def connect(*args, **kwargs):
            if loop:
                return stack.enter_context(OnLoop(scened.AsyncClient(*args, **kwargs), loop))
            return stack.enter_context(scened.Client(*args, **kwargs))

        yield connect


@pytest.fixture
def client(server, connect):
    return connect(server.address)


@pytest.fixture
def session(client):
    return client.session("test", agent="tester")


class Relay:
    """Passes connections on to a server, until it is told to lose them."""

    def __init__(self, server):
        self._server = server
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.cuts = 0
        self._sockets = []
        self._fatal = None
        self._down = threading.Lock()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self.cuts += 1
        for end in list(self._sockets):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def cut_at(self, answer):
        """Loses the connection once, in place of the first answer that holds these bytes."""
        self._fatal = answer

    @contextlib.contextmanager
    def outage(self):
        with self._down:
            self.cut()
            yield

    def close(self):
        self._sockets.append(self._listener)
        self.cut()
        for end in self._sockets:
            end.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                with self._down:
                    far = socket.create_connection(self._server.address.split(":"))
                    self._sockets += [near, far]
                for ends in [(near, far, False), (far, near, True)]:
                    ends[1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, target, answers):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if answers and self._fatal and self._fatal in data:
                    self._fatal = None
                    self.cut()
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)


@pytest.fixture
def relay(server):
    with contextlib.closing(Relay(server)) as relay:
        yield relay


@pytest.fixture
def relayed(relay, connect):
    """The same session as `session`, through the relay."""
    return connect(relay.address).session("test", agent="tester")
