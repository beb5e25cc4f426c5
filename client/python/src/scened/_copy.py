"""A copy of a session, kept up to date from the DELTA view. It does no I/O.

Invariant: what `share` has handed out never changes. The first edit after it copies the dicts and
lists on its own path, one level deep, and later edits change those copies in place.
"""

from typing import Any

from ._values import Commit, Event, Scene, Snapshot, Update


class Copy:
    def __init__(self) -> None:
        self.revision = -1
        self._scenes: dict[str, Scene] = {}
        # The ids of containers made since the last `share`. Whatever takes over the id of one
        # that has been freed is as new, so the set needs no references.
        self._private: set[int] = set()

    def share(self) -> dict[str, Scene]:
        self._private.clear()
        return self._scenes

    def apply(self, update: Update) -> None:
        if isinstance(update, Snapshot):
            self._scenes = {scene.id: scene for scene in update.scenes}
        elif isinstance(update, Commit):
            self._scenes = self._own(self._scenes)
            for event in update.events:
                self._apply_event(event)
        self.revision = update.revision

    def _apply_event(self, event: Event) -> None:
        it, now = event.handle, event.timestamp
        if event.type == "scene.deleted":
            del self._scenes[it.id]
            return
        content, created = event.payload, now
        if event.type == "scene.patched":
            before = self._scenes[it.id]
            # As the one element of a list, the whole content is edited like any part of it.
            root, created = [before.content], before.created_at
            for operation in event.payload:
                self._edit(root, operation)
            [content] = root
        self._scenes[it.id] = Scene(
            it.id, it.schema, it.version, it.revision, content, created, now
        )

    def _edit(self, parent: Any, operation: dict[str, Any]) -> None:
        key: Any = 0
        for token in operation["path"].split("/")[1:]:
            child = parent[key] = self._own(parent[key])
            parent = child
            is_index = isinstance(parent, list)
            key = int(token) if is_index else token.replace("~1", "/").replace("~0", "~")
        match operation["op"]:
            case "add" if isinstance(parent, list):
                parent.insert(key, operation["value"])
            case "add" | "replace":
                parent[key] = operation["value"]
            case "remove":
                del parent[key]
            case "append":
                # CPython grows a string in place if nothing else refers to it.
                text, parent[key] = parent[key], None
                text += operation["value"]
                parent[key] = text
            case unknown:
                raise ValueError(f"the server sent the unknown operation {unknown!r}")

    def _own(self, container: Any) -> Any:
        if id(container) not in self._private:
            container = container.copy()
            self._private.add(id(container))
        return container
