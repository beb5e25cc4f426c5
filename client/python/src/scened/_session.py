"""One agent's calls on one session: each builds a request and converts the answer."""

import builtins
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Literal, TypeAlias, TypedDict, Unpack

from grpc import UnaryUnaryMultiCallable

from . import _convert as convert
from ._export import Export
from ._io import IO, Asyncio, Blocking, Runs, either
from ._json import to_json
from ._link import Link, Response, new_id
from ._mirror import BaseMirror
from ._stream import BaseStream, Deltas, Text
from ._values import Change, Handle, HistoryEvent, Mode, Picture, Report, Scene, ToolAnswer, View
from ._watch import BaseWatch
from .v1 import editor_service_pb2 as editor
from .v1 import scene_service_pb2 as scenes
from .v1.editor_pb2 import SceneStream


class Scope(TypedDict, total=False):
    """Where tools run, and which may."""

    composition_id: str
    """The active composition. By default "comp-1", which is made on first use."""
    playhead: float
    """The time in seconds that tools use where they are given none."""
    allowed_tools: list[str] | tuple[str, ...]
    """If not empty, any other tool is refused."""
    step_id: str
    """The undo step to add to. By default a new one."""


class BaseSession(Runs[IO]):
    """Every write gets a `request_id`, so that a retry cannot apply it twice. Give your own to
    extend that to repeats of yours, as after a crash.
    """

    def __init__(self, link: Link[IO], session_id: str, agent: str) -> None:
        self._io, self._link = link.io, link
        self.id, self.agent = session_id, agent

    def _write(
        self, method: "UnaryUnaryMultiCallable[Any, Response]", request: Any, request_id: str
    ) -> Awaitable[Response]:
        request.session_id, request.agent_id = self.id, self.agent
        request.request_id = request_id or new_id()
        return self._link.call(method, request)

    @either
    async def create(
        self, schema: str, content: Any = None, *, scene_id: str = "", request_id: str = ""
    ) -> Handle:
        """Creates a scene. `schema` is a label; without `scene_id`, the server makes one up."""
        request = scenes.CreateSceneRequest(
            schema=schema, content_json=to_json(content), scene_id=scene_id
        )
        response = await self._write(self._link.scenes.CreateScene, request, request_id)
        return convert.handle(response.handle, response.revision)

    @either
    async def patch(
        self,
        scene_id: str,
        patch: Any,
        *,
        mode: Mode | None = None,
        expected_version: int | None = None,
        base_version: int | None = None,
        request_id: str = "",
    ) -> Handle:
        """Patches a scene, by default with a shallow merge.

        `expected_version` refuses if the scene has moved at all, and `base_version` only if
        another agent has since touched a path that this patch touches.
        """
        request = scenes.PatchSceneRequest(
            scene_id=scene_id,
            patch_json=to_json(patch),
            mode=convert.MODES.number(mode),
            expected_version=expected_version,
            base_version=base_version,
        )
        response = await self._write(self._link.scenes.PatchScene, request, request_id)
        return convert.handle(response.handle, response.revision)

    @either
    async def get(
        self, scene_id: str, *, version: int | None = None, history_limit: int = 0
    ) -> Scene:
        """Reads a scene as it is, or as it was at `version`, with its last few events if asked."""
        request = scenes.GetSceneRequest(
            session_id=self.id, scene_id=scene_id, version=version, history_limit=history_limit
        )
        response = await self._link.call(self._link.scenes.GetScene, request)
        return convert.scene(response.scene, response.revision)

    @either
    async def list(self, *, schema: str = "", revision: int | None = None) -> list[Handle]:
        """All scenes, or those of one schema, as of one revision and oldest first."""
        request = scenes.ListScenesRequest(session_id=self.id, schema=schema, revision=revision)
        handles: list[Handle] = []
        async for page in self._link.pages(self._link.scenes.ListScenes, request):
            handles += (convert.handle(handle, page.revision) for handle in page.handles)
            request.revision = page.revision
        return handles

    @either
    async def delete(
        self, scene_id: str, *, expected_version: int | None = None, request_id: str = ""
    ) -> int:
        """Deletes a scene, which `revert` can bring back. Returns the commit's revision."""
        request = scenes.DeleteSceneRequest(scene_id=scene_id, expected_version=expected_version)
        return (await self._write(self._link.scenes.DeleteScene, request, request_id)).revision

    @either
    async def apply(
        self, changes: Iterable[Change], *, request_id: str = ""
    ) -> builtins.list[Handle]:
        """Makes all the changes in one commit, or none of them."""
        request = scenes.ApplyChangesRequest(changes=[convert.change(it) for it in changes])
        response = await self._write(self._link.scenes.ApplyChanges, request, request_id)
        return [convert.handle(handle, response.revision) for handle in response.handles]

    @either
    async def history(
        self, scene_id: str, *, after_sequence: int = 0
    ) -> builtins.list[HistoryEvent]:
        """All of a scene's events that are kept, oldest first."""
        request = scenes.ListSceneEventsRequest(
            session_id=self.id, scene_id=scene_id, after_sequence=after_sequence
        )
        pages = self._link.pages(self._link.scenes.ListSceneEvents, request)
        return [convert.history_event(event) async for page in pages for event in page.events]

    @either
    async def revert(self, scene_id: str, version: int, *, request_id: str = "") -> Handle:
        """Restores the content of an earlier version as a new one."""
        request = scenes.RevertSceneRequest(scene_id=scene_id, version=version)
        response = await self._write(self._link.scenes.RevertScene, request, request_id)
        return convert.handle(response.handle, response.revision)

    @either
    async def revert_session(self, revision: int, *, request_id: str = "") -> int:
        """Puts every scene back as it was at `revision`, and returns the new revision."""
        request = scenes.RevertSessionRequest(revision=revision)
        return (await self._write(self._link.scenes.RevertSession, request, request_id)).revision

    @either
    async def fork(
        self, new_session_id: str, *, revision: int | None = None, request_id: str = ""
    ) -> int:
        """Copies the session as it is, or was at `revision`. Returns the copy's revision."""
        request = scenes.ForkSessionRequest(new_session_id=new_session_id, revision=revision)
        return (await self._write(self._link.scenes.ForkSession, request, request_id)).revision

    @either
    async def compact(self, *, before_revision: int | None = None, request_id: str = "") -> int:
        """Drops the history before a revision, or all of it. Returns the latest revision."""
        request = scenes.CompactSessionRequest(before_revision=before_revision)
        return (await self._write(self._link.scenes.CompactSession, request, request_id)).revision

    @either
    async def delete_session(self, *, request_id: str = "") -> bool:
        """Removes the session's data for good. False if there was no such session."""
        request = scenes.DeleteSessionRequest()
        return (await self._write(self._link.scenes.DeleteSession, request, request_id)).deleted

    def watch(
        self,
        *scene_ids: str,
        after_revision: int | None = None,
        view: View = "patch",
        string_appends: bool = False,
        prompt_progress: bool = False,
    ) -> BaseWatch[IO]:
        """Follows these scenes or all, from a snapshot or from after a revision."""
        request = scenes.WatchScenesRequest(
            session_id=self.id,
            scene_ids=scene_ids,
            after_revision=after_revision,
            view=convert.VIEWS.number(view),
            string_appends=string_appends,
            prompt_progress=prompt_progress,
        )
        return BaseWatch(self._link, request)

    def mirror(self, *scene_ids: str) -> BaseMirror[IO]:
        """Keeps a live copy of these scenes or all. Entering it waits until it is filled."""
        deltas = self.watch(*scene_ids, view="delta", string_appends=True, prompt_progress=True)
        return BaseMirror(deltas)

    def stream(
        self,
        deltas: Deltas,
        *,
        echo_chat: bool = False,
        stream_id: str = "",
        **scope: Unpack[Scope],
    ) -> BaseStream[IO]:
        """Runs a model's text as it is generated. Iterate over the result, or `finish` it.

        The deltas may be cut anywhere, and `None` counts as empty. If they raise an exception,
        the text up to there runs, and the exception comes in place of the summary.
        """
        first = editor.StreamEditorRequest(
            session_id=self.id,
            agent_id=self.agent,
            stream_id=stream_id or new_id(),
            echo_chat=echo_chat,
            **scope,
        )
        return BaseStream(self._link, first, Text(self._io, deltas))

    @either
    async def run(
        self,
        text: str | None = None,
        *,
        scene: str | None = None,
        dry_run: bool = False,
        request_id: str = "",
        **scope: Unpack[Scope],
    ) -> Report:
        """Checks a complete text, or the stored one of `scene`, and runs it if it is sound."""
        if (text is None) == (scene is None):
            raise TypeError("give either `text` or `scene`")
        source: dict[str, Any] = {"text": text, "scene": scene}
        request = editor.RunEditorStreamRequest(dry_run=dry_run, **source, **scope)
        response = await self._write(self._link.editor.RunEditorStream, request, request_id)
        return convert.report(response)

    @either
    async def call(
        self,
        tool: str,
        args: dict[str, Any] | None = None,
        *,
        request_id: str = "",
        **scope: Unpack[Scope],
    ) -> ToolAnswer:
        """Calls one tool. A failure raises `Error`, and changes nothing."""
        args_json = to_json({} if args is None else args)
        request = editor.CallToolRequest(tool=tool, args_json=args_json, **scope)
        it = await self._write(self._link.editor.CallTool, request, request_id)
        return ToolAnswer(convert.parsed(it.result_json), it.revision, it.step_id, it.feedback)

    @either
    async def streams(self) -> builtins.list[SceneStream]:
        """The stored scene streams, oldest first."""
        request = editor.ListSceneStreamsRequest(session_id=self.id)
        pages = self._link.pages(self._link.editor.ListSceneStreams, request)
        return [stream async for page in pages for stream in page.streams]

    @either
    async def undo(
        self, step_id: str = "", *, force: bool = False, request_id: str = ""
    ) -> editor.UndoResponse:
        """Takes a step back, by default this agent's latest, and keeps the changes made since."""
        request = editor.UndoRequest(step_id=step_id, force=force)
        return await self._write(self._link.editor.Undo, request, request_id)

    @either
    async def redo(
        self, step_id: str = "", *, force: bool = False, request_id: str = ""
    ) -> editor.RedoResponse:
        """Brings a step back, by default the one of this agent's that was undone last."""
        request = editor.RedoRequest(step_id=step_id, force=force)
        return await self._write(self._link.editor.Redo, request, request_id)

    @either
    async def render(
        self,
        time: float = 0,
        *,
        format: Literal["png", "svg"] = "png",
        width: int = 0,
        composition_id: str = "",
        version: int | None = None,
    ) -> Picture:
        """Draws a composition at a time in seconds, by default at its own width."""
        request = editor.RenderFrameRequest(
            session_id=self.id,
            composition_id=composition_id,
            time=time,
            version=version,
            format=convert.IMAGE_FORMATS.number(format),
            width=width,
        )
        response = await self._link.call(self._link.editor.RenderFrame, request)
        return Picture(response.image, list(response.not_drawn))

    @either
    async def export(
        self,
        format: Literal["otio", "midi", "gif"],
        *,
        start: float = 0,
        end: float | None = None,
        width: int = 0,
        fps: float = 0,
        composition_id: str = "",
        version: int | None = None,
        on_progress: Callable[[float], object] | None = None,
    ) -> Picture:
        """A composition as a file. `on_progress` is called with numbers from 0 to 1."""
        request = editor.ExportTimelineRequest(
            session_id=self.id,
            composition_id=composition_id,
            version=version,
            format=convert.EXPORT_FORMATS.number(format),
            width=width,
            fps=fps,
            start=start,
            end=end,
        )
        picture = await Export(self._link, request, on_progress)._next()
        assert picture is not None, "only `close` ends a feed, and nobody else holds this one"
        return picture


Session: TypeAlias = BaseSession[Blocking]
AsyncSession: TypeAlias = BaseSession[Asyncio]
