"""`stream`: any text, exactly once, whatever happens to the connection."""

import asyncio
import queue
import random
import threading

import pytest
from helpers import block, marker_times, markers, refused

import scened
from scened import BlockFinished, BlockStarted, Chat, Problem, Record, RunSummary, Started

TEXT = "".join(
    [
        "Voilà 😀, a first try.\n",
        *block(("addMarker", {"tme": 1}), ("nonsense", {}), scene="Bad"),
        "Between the blocks.\n",
        *block(*markers(30))[:-2],
        "```\nThat is all. 👋",
    ]
)


def outline(events):
    """What two runs of a text have in common, with the chat between other events joined."""
    lines = []
    for event in events:
        match event:
            case Chat(text) if isinstance(lines[-1], str):
                lines[-1] += text
            case Chat(text):
                lines.append(text)
            case Record():
                lines.append((event.block, event.seq, event.status))
            case Problem():
                lines.append((event.reason, event.line))
            case BlockStarted(it) | BlockFinished(it):
                lines.append((it.chat_line, it.executed, len(it.created.markers)))
            case RunSummary():
                lines.append((event.executed, event.failed, event.skipped, event.warning))
            case Started():
                lines.append(Started)
    return lines


@pytest.fixture
def undisturbed(client):
    return outline(client.session("undisturbed").stream(TEXT, echo_chat=True))


def test_events(session):
    events = list(session.stream(["Hi\n", *block(*markers(1))[:-2], "```\n"], echo_chat=True))
    kinds = [type(event) for event in events if not isinstance(event, Chat)]
    assert kinds == [Started, BlockStarted, Record, Problem, BlockFinished, RunSummary]
    assert (
        "".join(it.text for it in events if isinstance(it, Chat)) == 'Hi\n[Scene "Test": 1 step]\n'
    )
    assert events[0].step_id == events[-1].step_id != ""


def halves(text):
    data = text.encode("utf-16-le")
    return [data[at : at + 2].decode("utf-16-le", "surrogatepass") for at in range(0, len(data), 2)]


@pytest.mark.parametrize(
    "cut",
    [
        list,
        str.encode,
        halves,
        lambda text: (bytes([byte]) for byte in text.encode()),
        lambda text: (delta for line in text.splitlines(True) for delta in (None, line, "")),
    ],
    ids=["characters", "whole", "surrogates", "bytes", "gaps"],
)
def test_the_cut_does_not_matter(session, undisturbed, cut):
    assert outline(session.stream(cut(TEXT), echo_chat=True)) == undisturbed


def test_a_delta_may_pass_the_request_limit(start_server, connect):
    session = connect(start_server("--max-request-bytes", "100KB").address).session("s")
    assert session.stream("prose\n" * 50_000 + "".join(block(*markers(2)))).finish().executed == 2


def test_no_text(session):
    assert session.stream([]).finish().executed == 0


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_a_restart_while_the_model_is_silent(server, session, undisturbed, ending):
    """The server goes at the start, in prose and in a block, and each time more text follows."""
    deltas = queue.Queue()
    stream = session.stream(iter(deltas.get, None), echo_chat=True)
    events, sent = [], 0
    for end, last in [(0, Started), (9, Chat), (TEXT.index('"seq": 9'), Record)]:
        deltas.put(TEXT[sent:end])
        sent = end
        for event in stream:
            events.append(event)
            if isinstance(event, last) and getattr(event, "seq", 8) == 8:
                break
        getattr(server, ending)()
        server.restart()
    deltas.put(TEXT[sent:])
    deltas.put(None)
    events += stream

    assert outline(events) == undisturbed
    assert marker_times(session) == list(range(30))
    assert session.undo().step_id == events[0].step_id == events[-1].step_id


@pytest.mark.parametrize("seed", range(3))
def test_connections_lost_at_random(relay, relayed, undisturbed, seed):
    def deltas():
        for at in range(0, len(TEXT), 7):
            if chance.random() < 0.01:
                relay.cut()
            yield TEXT[at : at + 7]

    chance = random.Random(seed)
    relay.cut_at(chance.choice([b"Between", b"addMarker", b"That is"]))
    assert outline(relayed.stream(deltas(), echo_chat=True)) == undisturbed
    assert marker_times(relayed) == list(range(30))
    assert relay.cuts > 1


def test_a_crash_under_full_load(server, session):
    seqs = []
    for event in session.stream(block(*markers(3000))):
        if isinstance(event, Record):
            seqs.append(event.seq)
            if event.seq in (100, 1500):
                server.restart()
    assert seqs == list(range(1, 3001))
    assert len(marker_times(session)) == 3000


def test_a_given_stream_id_resumes_another_run(session):
    first = session.stream(block(*markers(2)), stream_id="turn").finish()
    assert session.stream(block(*markers(2)), stream_id="turn").finish() == first
    with refused("STREAM_DIFFERS"):
        session.stream(block(*markers(3)[1:]), stream_id="turn").finish()


def test_an_exception_from_the_deltas_is_passed_on(session):
    def deltas():
        yield from block(*markers(5))[:4]
        raise failure

    failure, events = ConnectionError("the model went away"), []
    with pytest.raises(ConnectionError) as caught:
        events += session.stream(deltas())
    assert caught.value is failure
    assert [it.seq for it in events if isinstance(it, Record)] == [1, 2]
    assert not events[-1].block.complete
    assert marker_times(session) == [0, 1]
    with pytest.raises(TypeError, match="not dict"):
        session.stream([{"content": "Hi"}]).finish()


def test_deltas_that_await_something_cancelled_end_the_text(server):
    async def deltas():
        yield "".join(block(*markers(1))[:3])
        model = asyncio.Future()
        model.cancel()
        yield await model

    async def main():
        async with scened.AsyncClient(server.address) as client, asyncio.timeout(20):
            with pytest.raises(asyncio.CancelledError):
                await client.session("s").stream(deltas()).finish()
            assert not asyncio.current_task().cancelling()
            assert len((await client.session("s").get("comp-1")).content["markers"]) == 1

    asyncio.run(main())


def test_a_refusal_needs_no_second_attempt(connect, server):
    session = connect(server.address, retry_for=0).session("not an id")
    for _ in range(20):
        with refused("INVALID_ID"):
            session.stream(list(TEXT)).finish()


def test_closing_keeps_what_ran_and_lets_go_of_the_deltas(session):
    def endless():
        try:
            yield from block(*markers(1))[:3]
            while True:
                yield " "
        finally:
            released.set()

    released = threading.Event()
    with session.stream(endless()) as stream:
        next(event for event in stream if isinstance(event, Record))
    with refused("STREAM_CLOSED"):
        stream.finish()
    assert released.wait(60)
    assert marker_times(session) == [0]


@pytest.mark.parametrize("how", ["cancel", "drop"])
def test_asyncio_interrupts_a_silent_model_also_after_a_reconnect(relay, how):
    async def silent():
        try:
            yield "".join(block(*markers(1))[:3])
            await asyncio.Event().wait()
        finally:
            interrupted.set()

    async def read(client):
        async for event in client.session("s").stream(silent()):
            if isinstance(event, Record):
                ran.set()
                if how == "drop":
                    return

    async def main():
        async with scened.AsyncClient(relay.address) as client:
            relay.cut_at(b"addMarker")
            reading = asyncio.create_task(read(client))
            await ran.wait()
            assert reading.cancel() == (how == "cancel")
            await asyncio.wait_for(interrupted.wait(), 60)
            await asyncio.wait([reading])
            assert (reading.cancelled(), relay.cuts) == (how == "cancel", 1)

    ran, interrupted = asyncio.Event(), asyncio.Event()
    asyncio.run(main())
