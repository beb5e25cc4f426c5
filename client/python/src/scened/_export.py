"""An export's pieces put together. After a lost connection it starts again, so they never mix."""

from collections.abc import Callable
from typing import Any

from ._feed import Feed
from ._io import IO
from ._link import Link
from ._values import Picture
from .v1.editor_service_pb2 import ExportTimelineRequest, ExportTimelineResponse


class Export(Feed[IO, Picture]):
    """Its first item is the whole file."""

    def __init__(
        self,
        link: Link[IO],
        request: ExportTimelineRequest,
        on_progress: Callable[[float], object] | None,
    ) -> None:
        super().__init__(link)
        self._request, self._on_progress = request, on_progress

    def _open(self) -> Any:
        self._data, self._not_drawn = bytearray(), list[str]()
        return self._link.editor.ExportTimeline(self._request, metadata=self._link.metadata)

    def _accept(self, message: ExportTimelineResponse) -> Picture | None:
        self._data += message.data
        self._not_drawn += message.not_drawn
        if self._on_progress:
            self._on_progress(message.progress)
        return Picture(bytes(self._data), self._not_drawn) if message.progress == 1 else None
