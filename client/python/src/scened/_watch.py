"""A watch that outlasts its connections.

Invariant: its cursor is the last update handed to the caller, so none is skipped or repeated.
"""

from typing import Any, TypeAlias

from . import _convert as convert
from ._feed import Feed
from ._io import IO, Asyncio, Blocking
from ._link import Link
from ._values import Commit, Progress, Scene, Snapshot, Update
from .v1.scene_service_pb2 import WatchScenesRequest, WatchScenesResponse


class BaseWatch(Feed[IO, Update]):
    """A session's updates, in order. A snapshot comes whole, however many parts it was sent in."""

    def __init__(self, link: Link[IO], request: WatchScenesRequest) -> None:
        super().__init__(link)
        self._request = request
        self._parts: list[Scene] = []

    def _open(self) -> Any:
        self._parts = []
        return self._link.scenes.WatchScenes(self._request, metadata=self._link.metadata)

    def _interrupted(self) -> None:
        # The cursor is still good, so a read that timed out can simply be made again.
        self._hang_up()
        self._messages = None

    def _accept(self, message: WatchScenesResponse) -> Update | None:
        update: Update
        match message.WhichOneof("update"):
            case "commit":
                revision, events = message.commit.revision, message.commit.events
                update = Commit(revision, [convert.event(event, revision) for event in events])
            case "snapshot":
                part = message.snapshot
                self._parts += (convert.scene(scene, part.revision) for scene in part.scenes)
                if part.more:
                    return None
                update, self._parts = Snapshot(part.revision, self._parts), []
            case "progress":
                update = Progress(message.progress.revision)
            case _:
                return None
        self._request.after_revision = update.revision
        return update


Watch: TypeAlias = BaseWatch[Blocking]
AsyncWatch: TypeAlias = BaseWatch[Asyncio]
