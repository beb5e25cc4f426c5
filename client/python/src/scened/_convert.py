"""Between the values of `_values` and protobuf messages."""

from collections.abc import Callable
from datetime import UTC, datetime
from json import JSONDecoder
from typing import Any, cast

from google.protobuf.timestamp_pb2 import Timestamp

from . import _values as values
from ._errors import invalid
from ._json import to_json
from .v1 import editor_pb2, editor_service_pb2, scene_pb2, scene_service_pb2

# The server's JSON is compact and whole, so what `json.loads` does around this is not needed.
DECODE = JSONDecoder().raw_decode


class Names:
    """An enum's values by their short names, such as "append" for PATCH_MODE_APPEND."""

    def __init__(self, enum: Any, prefix: str) -> None:
        short = {name.removeprefix(prefix).lower(): number for name, number in enum.items()}
        self._numbers = {name: number for name, number in short.items() if number}
        self.name: Callable[[int], Any] = {n: name for name, n in self._numbers.items()}.get

    def number(self, name: str | None) -> Any:
        if name is None:
            return None
        if number := self._numbers.get(str(name).lower()):
            return number
        raise invalid("UNKNOWN_ENUM_VALUE", f"{name!r} is not one of {', '.join(self._numbers)}")


MODES = Names(scene_pb2.PatchMode, "PATCH_MODE_")
VIEWS = Names(scene_service_pb2.WatchView, "WATCH_VIEW_")
STATUSES = Names(editor_pb2.RecordStatus, "RECORD_STATUS_")
IMAGE_FORMATS = Names(editor_service_pb2.ImageFormat, "IMAGE_FORMAT_")
EXPORT_FORMATS = Names(editor_service_pb2.ExportFormat, "EXPORT_FORMAT_")


def parsed(text: str) -> Any:
    return DECODE(text)[0] if text else None


def time(stamp: Timestamp) -> datetime:
    # Several times as fast as ToDatetime, and a double holds today's times to the microsecond.
    return datetime.fromtimestamp(stamp.seconds + stamp.nanos / 1e9, UTC)


def change(it: values.Change) -> scene_service_pb2.Change:
    message = scene_service_pb2.Change
    match it:
        case values.Create():
            create = message.Create(
                schema=it.schema, content_json=to_json(it.content), scene_id=it.scene_id
            )
            return message(create=create)
        case values.Patch():
            patch = message.Patch(
                scene_id=it.scene_id,
                patch_json=to_json(it.patch),
                mode=MODES.number(it.mode),
                expected_version=it.expected_version,
                base_version=it.base_version,
            )
            return message(patch=patch)
        case values.Delete():
            delete = message.Delete(scene_id=it.scene_id, expected_version=it.expected_version)
            return message(delete=delete)
    raise TypeError(f"a change is a Create, Patch or Delete, not {type(it).__name__}")


def handle(it: scene_pb2.SceneHandle, revision: int) -> values.Handle:
    return values.Handle(it.id, it.schema, it.version, revision)


def scene(it: scene_pb2.Scene, revision: int) -> values.Scene:
    name, history = it.handle, it.history
    return values.Scene(
        name.id,
        name.schema,
        name.version,
        revision,
        parsed(it.content_json),
        time(it.created_at),
        time(it.updated_at),
        [history_event(event) for event in history] if history else (),
        it.history_truncated,
    )


def history_event(it: scene_pb2.SceneEvent) -> values.HistoryEvent:
    return values.HistoryEvent(
        it.sequence,
        it.revision,
        time(it.timestamp),
        it.agent_id,
        parsed(it.patch_json),
        MODES.name(it.mode),
        it.initial,
        it.deleted,
        it.origin if it.HasField("origin") else None,
    )


def event(it: scene_service_pb2.BusEvent, revision: int) -> values.Event:
    return values.Event(
        cast(Any, it.type),
        handle(it.handle, revision),
        time(it.timestamp),
        it.agent_id,
        parsed(it.payload_json),
        MODES.name(it.mode),
        it.origin if it.HasField("origin") else None,
    )


def record(it: editor_pb2.RecordResult) -> values.Record:
    return values.Record(
        it.block,
        it.seq,
        it.ref,
        it.tool,
        STATUSES.name(it.status),
        parsed(it.result_json),
        it.problem if it.HasField("problem") else None,
        it.created,
        it.revision,
    )


def report(it: editor_service_pb2.RunEditorStreamResponse) -> values.Report:
    return values.Report(
        it.accepted,
        list(it.problems),
        [record(result) for result in it.records],
        list(it.blocks),
        it.summary,
        it.records_truncated,
        it.truncated,
    )
