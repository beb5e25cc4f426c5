"""Measures what the client costs over its bare stubs: `python benchmark.py BINARY`.

The stubs pay for JSON in and out too, but send no request or stream id. The two sides take short
turns, and each figure is the median over pairs of turns, so other load weighs on both alike. CPU
time is that of this process, with all of gRPC's threads; wall time includes the server.
"""

import argparse
import asyncio
import json
import statistics
import subprocess
import tempfile
import time
from itertools import count

import grpc

import scened
from scened.v1.editor_service_pb2 import StreamEditorRequest
from scened.v1.editor_service_pb2_grpc import EditorServiceStub
from scened.v1.scene_pb2 import PATCH_MODE_MERGE_PATCH
from scened.v1.scene_service_pb2 import GetSceneRequest, PatchSceneRequest
from scened.v1.scene_service_pb2_grpc import SceneServiceStub

CALLS = 100
PATCH = {"title": "Rainfall by month", "note": "n" * 150, "row": 7}
CONTENT = {"rows": [{"month": month, "rain": month * 7.25, "dry": False} for month in range(24)]}
SESSIONS = (f"stream-{number}" for number in count())


def lines(records):
    yield '```ms-scene-v1\n{"op":"begin","schemaVersion":1,"scene":"Benchmark"}\n'
    for seq in range(1, records + 1):
        args = {"time": seq / 10, "label": f"Marker {seq}"}
        yield json.dumps({"op": "tool", "seq": seq, "tool": "addMarker", "args": args}) + "\n"
    yield f'{{"op":"end","lastSeq":{records}}}\n```\n'


RECORDS = list(lines(CALLS))
TEXT = "".join(lines(10))
TOKENS = [TEXT[at : at + 4] for at in range(0, len(TEXT), 4)]


def patch_request():
    return PatchSceneRequest(
        session_id="calls",
        agent_id="agent",
        scene_id="patched",
        mode=PATCH_MODE_MERGE_PATCH,
        patch_json=json.dumps(PATCH),
    )


def read_request():
    return GetSceneRequest(session_id="calls", scene_id="read", history_limit=0)


def stream_requests(deltas):
    yield StreamEditorRequest(session_id=next(SESSIONS), agent_id="agent")
    for delta in deltas:
        yield StreamEditorRequest(text=delta)


def stream(client, deltas):
    return client.session(next(SESSIONS), agent="agent").stream(deltas)


def response_result(response):
    if response.HasField("record"):
        record = response.record
        return record.seq, record.status, json.loads(record.result_json)
    return None


def event_result(event):
    return (event.seq, event.status, event.result) if isinstance(event, scened.Record) else None


def blocking_jobs(client, channel):
    """For each job: how many things a turn does, and a turn of the stubs and of the client."""
    scenes, editor = SceneServiceStub(channel), EditorServiceStub(channel)
    session = client.session("calls", agent="agent")

    def calls(call):
        return lambda: [call() and None for _ in range(CALLS)]

    def streams(deltas):
        return (
            len(deltas),
            lambda: [response_result(it) for it in editor.StreamEditor(stream_requests(deltas))],
            lambda: [event_result(it) for it in stream(client, (delta for delta in deltas))],
        )

    return {
        "patch": (
            CALLS,
            calls(lambda: scenes.PatchScene(patch_request()).handle.version),
            calls(lambda: session.patch("patched", PATCH, mode="merge_patch").version),
        ),
        "read": (
            CALLS,
            calls(lambda: json.loads(scenes.GetScene(read_request()).scene.content_json)),
            calls(lambda: session.get("read").content),
        ),
        "stream of tokens": streams(TOKENS),
        "stream of records": streams(RECORDS),
    }


def asyncio_jobs(client, channel, run):
    scenes, editor = SceneServiceStub(channel), EditorServiceStub(channel)
    session = client.session("calls", agent="agent")

    def calls(call, use):
        async def turn():
            for _ in range(CALLS):
                use(await call())

        return lambda: run(turn())

    def streams(deltas):
        async def arriving(items):
            for item in items:
                yield item

        async def bare():
            call = editor.StreamEditor(arriving(stream_requests(deltas)))
            return [response_result(it) async for it in call]

        async def layered():
            return [event_result(event) async for event in stream(client, arriving(deltas))]

        return len(deltas), lambda: run(bare()), lambda: run(layered())

    return {
        "patch": (
            CALLS,
            calls(lambda: scenes.PatchScene(patch_request()), lambda it: it.handle.version),
            calls(
                lambda: session.patch("patched", PATCH, mode="merge_patch"), lambda it: it.version
            ),
        ),
        "read": (
            CALLS,
            calls(
                lambda: scenes.GetScene(read_request()),
                lambda it: json.loads(it.scene.content_json),
            ),
            calls(lambda: session.get("read"), lambda it: it.content),
        ),
        "stream of tokens": streams(TOKENS),
        "stream of records": streams(RECORDS),
    }


def timed(turn):
    cpu, wall = time.process_time(), time.perf_counter()
    turn()
    return time.process_time() - cpu, time.perf_counter() - wall


def compare(kind, jobs, rounds):
    for name, (size, bare, layered) in jobs.items():
        bare()
        layered()
        # Each side goes first in every other pair.
        pairs = [
            (timed(bare), timed(layered)) if index % 2 else (timed(layered), timed(bare))[::-1]
            for index in range(rounds)
        ]
        row = f"{kind:9}{name:18}"
        for clock in (0, 1):
            each = statistics.median(stubs[clock] for stubs, _ in pairs) / size
            ratio = statistics.median(layer[clock] / stubs[clock] for stubs, layer in pairs)
            row += f"{each * 1e6:9.1f} µs{ratio - 1:+9.1%}"
        print(row, flush=True)


def measure(address, rounds):
    print(f"{'':27}{'stubs, CPU':>12}{'client':>9}{'stubs, wall':>12}{'client':>9}")
    with scened.Client(address) as client, grpc.insecure_channel(address) as channel:
        client.session("calls").create("doc", {}, scene_id="patched")
        client.session("calls").create("doc", CONTENT, scene_id="read")
        compare("blocking", blocking_jobs(client, channel), rounds)
    with asyncio.Runner() as runner:
        run = runner.get_loop().run_until_complete
        client, channel = scened.AsyncClient(address), grpc.aio.insecure_channel(address)
        compare("asyncio", asyncio_jobs(client, channel, run), rounds)
        run(client.close())
        run(channel.close())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="The client's cost over its bare stubs.")
    parser.add_argument("binary", help="a release build of scened")
    parser.add_argument("--rounds", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as data:
        command = [options.binary, "serve", "--listen", "127.0.0.1:0", "--data-dir", data]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env={}) as server:
            try:
                measure(server.stdout.readline().split()[-1], options.rounds)
            finally:
                server.terminate()
