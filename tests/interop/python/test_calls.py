"""Unary calls: values, errors, pages and retries."""

import asyncio
import json
import pickle
import socket
import threading
from datetime import UTC, datetime, timedelta

import grpc
import pytest
from helpers import block, marker_times, markers, refused

import scened
from scened import Create, Delete, Handle, Patch


@pytest.mark.parametrize(
    "content",
    [
        {"z": 1, "a": {"y": [], "b": {}}, "": None, "😀\0\n": "é\u2028"},
        [2**64 - 1, -(2**63), 2**53 + 1, 0.1, 1.0, -0.0, 5e-324, 1.7976931348623157e308, True],
        None,
        "",
    ],
)
def test_content_comes_back_exactly(session, content):
    scene = session.get(session.create("any", content).id)
    assert json.dumps(scene.content) == json.dumps(content)


def test_what_json_cannot_hold_is_refused(session):
    loop = []
    loop.append(loop)
    for content, path, words in [
        ({"a/b": [1, float("nan")]}, "/a~1b/1", "at /a~1b/1 is nan"),
        (float("-inf"), "", "is -inf"),
        ({"tags": {"x"}}, "/tags", "of type set"),
        ({(1, 2): 3}, "", "keys must be"),
        (loop, "", "contains itself"),
    ]:
        with refused("INVALID_JSON") as caught:
            session.create("any", content)
        assert words in caught.value.message
        assert caught.value.metadata == {"path": path}
    with refused("NUMBER_NOT_EXACT"):
        session.create("any", 2**64 + 1)
    with pytest.raises(UnicodeEncodeError):
        session.create("any", "\ud83d")
    assert session.list() == []


def test_patch_modes_and_history(session):
    assert session.create("doc", {"a": {"b": 1}}, scene_id="d") == Handle("d", "doc", 1, 1)
    steps = [
        ("merge_patch", {"a": {"c": "x"}}, {"a": {"b": 1, "c": "x"}}),
        ("append", {"/a/c": "y"}, {"a": {"b": 1, "c": "xy"}}),
        ("json_patch", [{"op": "remove", "path": "/a/b"}], {"a": {"c": "xy"}}),
        (None, {"a": None}, {"a": None}),
        ("replace", None, None),
    ]
    for version, (mode, patch, content) in enumerate(steps, 2):
        assert session.patch("d", patch, mode=mode).version == version
        assert session.get("d").content == content
    with refused("UNKNOWN_ENUM_VALUE") as caught:
        session.patch("d", {}, mode="merge")
    assert "merge_patch" in caught.value.message

    first, *rest = session.history("d")
    assert (first.initial, first.mode, first.agent_id, first.origin) == (True, None, "tester", None)
    assert [(it.mode, it.patch) for it in rest] == [(m or "shallow_merge", p) for m, p, _ in steps]
    assert abs(first.timestamp - datetime.now(UTC)) < timedelta(minutes=10)
    assert session.history("d", after_sequence=4) == rest[3:]
    scene = session.get("d", version=3, history_limit=2)
    assert (scene.content, scene.history, scene.history_truncated) == (steps[1][2], rest[:2], True)
    assert (scene.created_at, scene.updated_at) == (first.timestamp, rest[1].timestamp)


def test_errors_carry_code_reason_and_metadata(client, session):
    session.create("doc", {}, scene_id="d")
    session.patch("d", {"title": "mine"})
    with refused("PATH_CONFLICT") as caught:
        client.session("test", agent="other").patch("d", {"title": "no, mine"}, base_version=1)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.code, error.metadata["path"]) == (grpc.StatusCode.ABORTED, "/title")
    assert str(error) == f"PATH_CONFLICT: {error.message}"
    with refused("VERSION_MISMATCH"):
        session.patch("d", {}, expected_version=0)
    with refused("VERSION_MISMATCH"):
        session.delete("d", expected_version=1)


def test_apply_is_one_commit(session):
    changes = [
        Create("doc", {"n": []}, scene_id="a"),
        Create("doc", scene_id="b"),
        Patch("a", {"/n": [1]}, mode="append", expected_version=1),
        Delete("b"),
    ]
    handles = session.apply(changes)
    assert [(it.id, it.version, it.revision) for it in handles] == [
        ("a", 1, 1),
        ("b", 1, 1),
        ("a", 2, 1),
        ("b", 2, 1),
    ]
    with refused("VERSION_MISMATCH"):
        session.apply([Patch("a", {"n": 0}), Delete("a", expected_version=1)])
    with pytest.raises(TypeError, match="Create, Patch or Delete"):
        session.apply([{"create": {}}])
    assert session.get("a").content == {"n": [1]}


def test_time_travel_and_sessions(client, session):
    session.create("doc", 1, scene_id="d")
    session.patch("d", 2)
    assert session.delete("d") == 3
    assert session.list(revision=2) == [Handle("d", "doc", 2, 2)]
    assert session.revert("d", 1) == Handle("d", "doc", 4, 4)
    assert session.revert_session(2) == 5
    assert session.get("d").content == 2
    assert session.fork("fork", revision=1) == 1
    assert client.session("fork").get("d").content == 1
    assert session.compact(before_revision=5) == 5
    with refused("HISTORY_COMPACTED"):
        session.get("d", version=1)
    listed = [(it.id, it.revision, it.scene_count) for it in client.sessions()]
    assert listed == [("fork", 1, 1), ("test", 5, 1)]
    assert [session.delete_session(), session.delete_session()] == [True, False]


def test_pages_are_followed(session):
    ids = [f"s{n}" for n in range(2100)]
    session.apply([Create("odd" if n % 2 else "even", scene_id=it) for n, it in enumerate(ids)])
    session.apply([Patch("s0", n) for n in range(1100)])
    assert [it.id for it in session.list()] == ids
    assert [it.id for it in session.list(schema="odd")] == ids[1::2]
    assert [it.patch for it in session.history("s0")] == [None, *range(1100)]


def test_a_scene_may_pass_the_default_message_limit(session):
    text = "x" * (5 << 20)
    assert session.get(session.create("doc", text).id).content == text


def test_tools_and_undo(client, session):
    tools = {tool.name: tool for tool in client.tools()}
    assert "time" in tools["addMarker"].input_schema["properties"]
    assert (tools["addMarker"].streamable, tools["undo"].streamable) == (True, False)
    assert client.protocol("scened-v1").contract["allowedTools"] == ["scene_create", "scene_patch"]

    first = session.call("addMarker", {"time": 2.5})
    second = session.call("addMarker", {"time": 4}, step_id=first.step_id)
    assert second.result["markerId"] in session.get("comp-1").content["markers"]
    assert marker_times(session) == [2.5, 4]
    assert session.history("comp-1")[-1].origin.tool == "addMarker"
    assert session.undo().step_id == first.step_id
    assert session.redo(first.step_id).revision == second.revision + 2
    assert marker_times(session) == [2.5, 4]
    with refused("TOOL_NOT_ALLOWED"):
        session.call("getTimelineState", allowed_tools=["createTrack"])


def test_complete_texts(client, session):
    assert session.run(client.protocol().contract["example"], dry_run=True).summary.executed > 0
    assert session.list() == []
    report = session.run("no block")
    assert (report.accepted, report.problems[0].fatal) == (False, True)

    report = session.run("".join(block(*markers(1), ("addMarker", {"tme": 1}))))
    good, bad = report.records
    assert (good.status, good.problem) == ("executed", None)
    assert good.created.markers == [good.result["markerId"]]
    assert (bad.status, bad.result, bad.problem.seq) == ("failed", None, 2)
    assert [(it.scene, it.markers, it.failed) for it in session.streams()] == [("Test", 1, 1)]
    assert session.run(scene="Test").blocks[0].removed == good.created
    with pytest.raises(TypeError, match="either"):
        session.run("text", scene="Test")


def test_a_write_whose_answer_is_lost_applies_once(relay, relayed):
    relayed.create("log", [], scene_id="the-log")
    relay.cut_at(b"the-log")
    assert relayed.patch("the-log", {"": [1]}, mode="append").version == 2
    assert (relay.cuts, relayed.get("the-log").content) == (1, [1])


def test_even_the_first_call_is_retried_once_it_has_connected(relay, relayed):
    relay.cut_at(b"the-schema")
    created = relayed.create("the-schema")
    assert (relay.cuts, relayed.list()) == (1, [created])


def test_a_given_request_id_is_kept(session):
    assert session.create("doc", request_id="once") == session.create("doc", request_id="once")


def test_calls_wait_for_a_restart(server, session):
    session.create("doc", 1, scene_id="d")
    server.kill()
    restart = threading.Timer(0.5, server.restart)
    restart.start()
    assert session.patch("d", 2).version == 2
    restart.join()


def test_retries_end(server, connect):
    client = connect(server.address, retry_for=0.3)
    client.tools()
    server.kill()
    with refused("") as caught:
        client.tools()
    assert caught.value.code == grpc.StatusCode.UNAVAILABLE


def test_no_server_is_reported_without_retries(connect):
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        session = connect(f"127.0.0.1:{taken.getsockname()[1]}", retry_for=1e9).session("s")
        for use in [session.list, session.stream("text").finish, lambda: next(session.watch())]:
            with refused("SERVER_UNREACHABLE") as caught:
                use()
            assert "scened serve" in caught.value.message
        with refused("SERVER_UNREACHABLE"), session.mirror():
            pass


def test_timeout(connect):
    with socket.create_server(("127.0.0.1", 0)) as silent, refused("") as caught:
        connect(f"127.0.0.1:{silent.getsockname()[1]}", timeout=0.2).tools()
    assert caught.value.code == grpc.StatusCode.DEADLINE_EXCEEDED


def test_addresses(server, connect, monkeypatch):
    monkeypatch.setenv("SCENED_SERVER", f"HTTP://{server.address}/\n")
    assert connect().sessions() == []
    for address in [f"ftp://{server.address}", f"http://{server.address}/path", "a b", "50051"]:
        with refused("INVALID_URL"):
            connect(address)


def test_a_closed_client_says_so(client, session):
    client.close()
    with refused("CLIENT_CLOSED"):
        session.list()
    with refused("CLIENT_CLOSED"):
        next(session.watch())


def test_closing_the_client_fails_a_call_under_way(connect):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        client = connect(f"127.0.0.1:{silent.getsockname()[1]}")
        closing = threading.Timer(0.2, client.close)
        closing.start()
        with refused("CLIENT_CLOSED"):
            client.tools()
        closing.join()


def test_clients_may_be_made_outside_a_loop_or_block_inside_one(server):
    client = scened.AsyncClient(server.address)

    async def main():
        with scened.Client(server.address) as blocking:
            created = blocking.session("s").create("doc")
            assert blocking.session("s").list() == [created]
            with pytest.raises(TypeError, match="use `for`"):
                aiter(blocking.session("s").watch())
        async with client:
            assert await client.session("s").list() == [created]
            with pytest.raises(TypeError, match="use `async for`"):
                list(client.session("s").watch())

    asyncio.run(main())
