"""What callers give and get. Messages that hold no JSON, time or enum are passed on as they are.

The comments in `proto/` describe every field of the same name.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from typing import Any, Literal, TypeAlias

from .v1.editor_pb2 import BlockSummary, Entities, Problem, RunSummary
from .v1.scene_pb2 import Origin

Mode: TypeAlias = Literal["shallow_merge", "merge_patch", "json_patch", "replace", "append"]
View: TypeAlias = Literal["patch", "delta", "content"]


@dataclass(slots=True)
class Create:
    schema: str
    content: Any = None
    _: KW_ONLY
    scene_id: str = ""


@dataclass(slots=True)
class Patch:
    scene_id: str
    patch: Any
    _: KW_ONLY
    mode: Mode | None = None
    expected_version: int | None = None
    base_version: int | None = None


@dataclass(slots=True)
class Delete:
    scene_id: str
    _: KW_ONLY
    expected_version: int | None = None


Change: TypeAlias = Create | Patch | Delete


@dataclass(slots=True)
class Handle:
    """A scene at one version, and a revision of its session at which it had that version."""

    id: str
    schema: str
    version: int
    revision: int


@dataclass(slots=True)
class HistoryEvent:
    """One change in a scene's history. The `patch` of an `initial` one is the whole content."""

    sequence: int
    revision: int
    timestamp: datetime
    agent_id: str
    patch: Any
    mode: Mode | None
    initial: bool
    deleted: bool
    origin: Origin | None


@dataclass(slots=True)
class Scene(Handle):
    content: Any
    created_at: datetime
    updated_at: datetime
    history: Sequence[HistoryEvent] = ()
    history_truncated: bool = False


@dataclass(slots=True)
class SessionSummary:
    """If the session cannot be opened, `problem` says why and the figures are empty."""

    id: str
    revision: int
    scene_count: int
    updated_at: datetime
    problem: str


@dataclass(slots=True)
class Event:
    """One change, as a watch sees it. The watch's view decides the `payload` of a patch."""

    type: Literal["scene.created", "scene.patched", "scene.deleted"]
    handle: Handle
    timestamp: datetime
    agent_id: str
    payload: Any
    mode: Mode | None
    origin: Origin | None


@dataclass(slots=True)
class Snapshot:
    """All the watched scenes. It replaces whatever the reader holds."""

    revision: int
    scenes: list[Scene]


@dataclass(slots=True)
class Commit:
    revision: int
    events: list[Event]


@dataclass(slots=True)
class Progress:
    """Nothing watched has changed up to this revision."""

    revision: int


Update: TypeAlias = Snapshot | Commit | Progress


@dataclass(slots=True)
class Started:
    step_id: str


@dataclass(slots=True)
class BlockStarted:
    block: BlockSummary


@dataclass(slots=True)
class Record:
    """What became of one tool record. It has a `result` if it was executed, or else a `problem`."""

    block: int
    seq: int
    ref: str
    tool: str
    status: Literal["executed", "failed", "skipped"]
    result: Any
    problem: Problem | None
    created: Entities
    revision: int


@dataclass(slots=True)
class BlockFinished:
    block: BlockSummary


@dataclass(slots=True)
class Chat:
    text: str


StreamEvent: TypeAlias = (
    Started | BlockStarted | Record | Problem | BlockFinished | Chat | RunSummary
)


@dataclass(slots=True)
class Report:
    """What became of a complete text. Unless it was `accepted`, nothing ran."""

    accepted: bool
    problems: list[Problem]
    records: list[Record]
    blocks: list[BlockSummary]
    summary: RunSummary
    records_truncated: bool
    truncated: bool


@dataclass(slots=True)
class ToolAnswer:
    result: Any
    revision: int
    step_id: str
    feedback: str


@dataclass(slots=True)
class Tool:
    name: str
    description: str
    input_schema: dict[str, Any]
    streamable: bool


@dataclass(slots=True)
class StreamProtocol:
    """A stream format: `prompt` for a system prompt, and `pointer` for every later turn."""

    contract: dict[str, Any]
    prompt: str
    pointer: str


@dataclass(slots=True)
class Picture:
    """The bytes of a frame or an export, and what of the timeline they leave out."""

    data: bytes
    not_drawn: list[str]
