"""A `Copy` that a thread or task of its own keeps up to date.

Invariant: readers see whole commits, and a mirror that has failed says so instead of going stale.
"""

import threading
import time
from collections.abc import Callable, Mapping
from typing import TypeAlias

from grpc import StatusCode

from ._copy import Copy
from ._errors import Error
from ._io import IO, Asyncio, Blocking, Items, Resource, either
from ._values import Progress, Scene
from ._watch import BaseWatch

Scenes: TypeAlias = Mapping[str, Scene]


class BaseMirror(Items[IO, Scenes], Resource[IO]):
    """A live copy of a session, until it or its client is closed.

    Iterating gives `scenes` now and after each change. A slow loop skips to the latest.
    """

    def __init__(self, watch: BaseWatch[IO]) -> None:
        self._io, self._watch = watch._io, watch
        self._copy = Copy()
        # Never held across an await, so it serves asyncio too.
        self._lock = threading.Lock()
        self._moved = self._io.Event()
        self._changes = self._changes_seen = 0
        self._ended = False
        self._failure: Exception | None = None
        self._follower = self._io.spawn(self._follow())

    @property
    def scenes(self) -> Scenes:
        """The scenes by id, oldest first. Later commits leave this value alone, and so must you."""
        if self._failure is not None:
            raise self._failure
        with self._lock:
            return self._copy.share()

    @property
    def revision(self) -> int:
        """The revision that has been reached, or -1 before the first snapshot."""
        return self._copy.revision

    @either
    async def wait(self, revision: int = 0, *, timeout: float | None = None) -> Scenes:
        """Returns `scenes` once they include `revision`, or raises `TimeoutError`."""
        if not await self._until(lambda: self.revision >= revision, timeout):
            message = f"the mirror was closed before it reached revision {revision}"
            raise Error(StatusCode.CANCELLED, "MIRROR_CLOSED", message)
        return self.scenes

    def close(self) -> None:
        """Stops following. `scenes` stays as it is."""
        self._watch.close()

    async def _follow(self) -> None:
        try:
            while (update := await self._watch._next()) is not None:
                with self._lock:
                    self._copy.apply(update)
                    self._changes += not isinstance(update, Progress)
                moved, self._moved = self._moved, self._io.Event()
                moved.set()
        except Exception as failure:
            if not self._watch._link.closed:
                self._failure = failure
        finally:
            self.close()
            self._ended = True
            self._moved.set()

    async def _until(self, reached: Callable[[], bool], timeout: float | None = None) -> bool:
        """False if the mirror was closed first."""
        start = time.monotonic()
        while True:
            # Taken before the checks, so that a change just after them is not missed.
            moved, ended = self._moved, self._ended
            if reached():
                return True
            if self._failure is not None:
                raise self._failure
            if ended:
                return False
            await self._io.wait(moved, timeout and timeout - (time.monotonic() - start))

    async def _next(self) -> Scenes | None:
        if not await self._until(lambda: self._changes > self._changes_seen):
            return None
        with self._lock:
            self._changes_seen = self._changes
            return self._copy.share()

    async def _enter(self) -> None:
        try:
            await self._until(lambda: self.revision >= 0)
        except BaseException:
            self.close()
            raise

    async def _exit(self) -> None:
        self.close()


Mirror: TypeAlias = BaseMirror[Blocking]
AsyncMirror: TypeAlias = BaseMirror[Asyncio]
