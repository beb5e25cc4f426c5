"""`watch` and `mirror`: every commit, once and in order."""

import asyncio
import json
import random
import threading
from dataclasses import replace
from itertools import islice

import pytest
from helpers import block, markers, refused

import scened
from scened import Commit, Create, Handle, Snapshot


@pytest.mark.parametrize(
    ("options", "payload"),
    [
        ({}, {"/t": "b"}),
        ({"view": "content"}, {"t": "ab"}),
        ({"view": "delta"}, [{"op": "replace", "path": "/t", "value": "ab"}]),
        ({"view": "delta", "string_appends": True}, [{"op": "append", "path": "/t", "value": "b"}]),
    ],
)
def test_views(session, options, payload):
    session.create("doc", {"t": "a"}, scene_id="d")
    session.create("doc", scene_id="other")
    session.patch("d", {"/t": "b"}, mode="append")
    [event] = next(session.watch("d", after_revision=1, **options)).events
    assert (event.type, event.agent_id, event.payload) == ("scene.patched", "tester", payload)
    assert event.handle == Handle("d", "doc", 2, 3)


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_a_restart_in_mid_watch(server, session, ending):
    watch, revisions = session.watch(), []
    assert next(watch) == Snapshot(0, [])
    for _ in range(3):
        for _ in range(5):
            session.create("doc")
        revisions += (commit.revision for commit in islice(watch, 3))
        getattr(server, ending)()
        server.restart()
    session.create("doc")
    revisions += (commit.revision for commit in islice(watch, 7))
    assert revisions == list(range(1, 17))


def test_a_snapshot_in_parts_comes_whole_after_a_loss_among_them(session, relay, relayed):
    contents = [letter * (2 << 20) for letter in "abcd"]
    session.apply([Create("doc", content) for content in contents])
    relay.cut_at(b"dddd")
    snapshot = next(relayed.watch())
    assert [scene.content for scene in snapshot.scenes] == contents
    assert relay.cuts == 1


def test_a_watch_outlives_a_read_that_timed_out(server):
    async def main():
        async with scened.AsyncClient(server.address) as client:
            session = client.session("s")
            watch = session.watch(after_revision=0)
            for revision in (1, 2):
                with pytest.raises(TimeoutError):
                    await asyncio.wait_for(anext(watch), 0.1)
                await session.create("doc")
                assert (await anext(watch)).revision == revision

    asyncio.run(main())


def test_closing_ends_a_loop_elsewhere(session):
    watch = session.watch()
    threading.Timer(0.2, watch.close).start()
    assert not any(isinstance(update, Commit) for update in watch)


def test_a_mirror_follows_without_being_read(server, session):
    session.create("doc", {"text": "", "rows": [[]]}, scene_id="d")
    with session.mirror() as mirror:
        before = mirror.scenes
        for token in "abc":
            last = session.patch("d", {"/text": token, "/rows/0": [token]}, mode="append")
            server.restart()
        assert mirror.wait(last.revision) == {
            "d": replace(session.get("d"), history_truncated=False)
        }
        assert before["d"].content == {"text": "", "rows": [[]]}
        with pytest.raises(TimeoutError):
            mirror.wait(last.revision + 1, timeout=0.05)
    assert mirror.scenes["d"].content["text"] == "abc"
    with refused("MIRROR_CLOSED"):
        mirror.wait(last.revision + 1)


def test_a_mirror_copies_only_the_path_of_a_change(session):
    session.create("doc", {"big": [{"n": 1}], "small": {"n": 1}}, scene_id="d")
    with session.mirror("d") as mirror:
        before = next(mirror)["d"].content
        session.create("doc", scene_id="other")
        session.patch("d", {"small": {"n": 2}}, mode="merge_patch")
        scenes = next(mirror)
        assert list(scenes) == ["d"]
        assert scenes["d"].content["small"] == {"n": 2}
        assert scenes["d"].content["big"] is before["big"]
    assert list(mirror) == []


def test_a_mirror_of_some_scenes_reaches_the_revisions_of_others(session):
    with session.mirror("mine") as mirror:
        other = session.create("doc")
        # Less than the silence after which any watch gets a progress mark.
        assert mirror.wait(other.revision, timeout=25) == {}


def test_a_mirror_starts_over_when_its_commits_are_gone(session, relay, relayed):
    session.create("doc", scene_id="old")
    with relayed.mirror() as mirror:
        with relay.outage():
            session.delete("old")
            new = session.create("doc", scene_id="new")
            session.compact()
        assert list(mirror.wait(new.revision)) == ["new"]


def test_a_failed_mirror_does_not_go_stale(session):
    session.create("doc")
    with session.mirror() as mirror:
        session.delete_session()
        with refused("SESSION_DELETED"):
            list(mirror)
        with refused("SESSION_DELETED"):
            _ = mirror.scenes


def test_closing_the_client_ends_its_mirrors(client, session):
    with session.mirror() as mirror:
        client.close()
        assert list(mirror) == [{}]


KEYS = ["a", "b", "0", "1", "", "-", "x/y", "~0", "~1", "é😀"]


def any_value(chance, depth=3):
    match chance.randrange(5 if depth else 3):
        case 0:
            return chance.choice([None, True, 2**64 - 1, -(2**63), 0, 1.0, chance.random()])
        case 1 | 2:
            return chance.choice(KEYS)
        case 3:
            return [any_value(chance, depth - 1) for _ in range(chance.randrange(4))]
    return {key: any_value(chance, depth - 1) for key in chance.sample(KEYS, chance.randrange(5))}


def parts(value, path=""):
    yield path, value
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from parts(child, f"{path}/{str(key).replace('~', '~0').replace('/', '~1')}")


def any_patch(chance, content):
    def place():
        return chance.choice(paths)[0] + chance.choice(["", "", "/0", "/-", "/new", "/~01"])

    paths = list(parts(content))
    mode = chance.choice(["shallow_merge", "merge_patch", "append", "append", *["json_patch"] * 4])
    if mode == "append":
        path, value = chance.choice(paths)
        return mode, {path: [any_value(chance)] if isinstance(value, list) else "+é"}
    if mode == "json_patch":
        ops = chance.choices(["add", "remove", "replace", "move", "copy"], k=chance.randint(1, 2))
        source, value = chance.choice(paths)[0], any_value(chance)
        return mode, [{"op": op, "path": place(), "from": source, "value": value} for op in ops]
    return mode, {key: any_value(chance) for key in chance.sample(KEYS, 2)}


def change_anything(chance, session, scenes, revision):
    scene_id = chance.choice("xyz")
    match chance.randrange(24):
        case 0:
            session.delete(scene_id)
        case 1:
            session.revert(scene_id, chance.randint(1, 20))
        case 2:
            session.revert_session(max(0, revision - chance.randint(1, 5)))
        case 3:
            clip = ("createTextClip", {"text": chance.choice(KEYS), "duration": 2})
            session.stream(block(clip, *markers(chance.randrange(3)))).finish()
        case 4:
            chance.choice([session.undo, session.redo])()
        case 5 if chance.random() < 0.2:
            session.compact()
        case _ if scene_id not in scenes:
            session.create("any", any_value(chance), scene_id=scene_id)
        case _:
            mode, patch = any_patch(chance, scenes[scene_id].content)
            session.patch(scene_id, patch, mode=mode)


def text_of(scenes):
    return json.dumps([(it.id, it.schema, it.version, it.content) for it in scenes.values()])


@pytest.mark.parametrize("seed", range(2))
def test_a_mirror_equals_the_server(client, session, relay, relayed, seed):
    chance, scenes, revision, kept = random.Random(seed), {}, 0, []
    with relayed.mirror() as mirror:
        for _ in range(300):
            try:
                change_anything(chance, session, scenes, revision)
            except scened.Error:
                continue
            if chance.random() < 0.03:
                relay.cut()
            scenes = {it.id: session.get(it.id) for it in session.list()}
            revision = sum(it.revision for it in client.sessions())
            # Not each time, so that some edits are made in place.
            if chance.random() < 0.4:
                kept.append((mirror.wait(revision), text_of(scenes)))
                assert text_of(kept[-1][0]) == kept[-1][1]
    assert revision > 100
    assert relay.cuts > 0
    assert [text_of(copy) for copy, _ in kept] == [text for _, text in kept]
