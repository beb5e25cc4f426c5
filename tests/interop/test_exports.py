"""OpenTimelineIO and MIDI exports, read by the libraries that people use for them."""

import io
import itertools
import json
import random
import re

import mido
import opentimelineio as otio
import pytest

import scened

approx = pytest.approx

TICK = 1 / 1920


@pytest.fixture
def session(server):
    with scened.Client(server.address) as client:
        yield client.session("test")


def create(session, **timeline):
    session.create("scened.timeline.v1", timeline, scene_id="comp-1")


def clip(start, duration, track="v", **more):
    return {"trackId": track, "kind": "solid", "start": start, "duration": duration} | more


def read_otio(session, **options):
    return otio.adapters.read_from_string(session.export("otio", **options).data.decode())


def span(time_range):
    return time_range.start_time.to_seconds(), time_range.duration.to_seconds()


def places(timeline):
    """For each clip's id: the index of its track, its start and its duration."""
    return {
        item.metadata["scened"]["id"]: (index, *span(at))
        for index, track in enumerate(timeline.tracks)
        for item, at in track.range_of_all_children().items()
        if isinstance(item, otio.schema.Clip)
    }


def markers(timeline):
    return [(it.name, span(it.marked_range)[0]) for it in timeline.tracks.markers]


def read_midi(session, **options):
    return mido.MidiFile(file=io.BytesIO(session.export("midi", **options).data), charset="utf-8")


def events(file, kind):
    """The messages of a kind, each with its time in seconds."""
    times = itertools.accumulate(message.time for message in file)
    timed = zip(times, file, strict=True)
    return [(time, message) for time, message in timed if message.type == kind]


def notes(file, kind):
    return [(approx(time, abs=TICK), it.note) for time, it in events(file, kind)]


def test_otio_keeps_times_stacking_and_our_own_data(session):
    name = 'Ünï "quoted" \\ <b>\n'
    odd = {"id": "e", "type": "halftone", "params": {"OTIO_SCHEMA": 1}}
    create(
        session,
        name=name,
        frameRate=24,
        trackOrder=["top", "v", "m"],
        tracks={
            "top": {"type": "video", "name": "Top", "visible": False},
            "v": {"type": "video", "name": "Main"},
            "m": {"type": "midi", "name": "Music"},
        },
        clips={
            "under": clip(1, 4, order=1, name=name, color="teal", effects=[odd]),
            "over": clip(2.51, 1, order=2),
            "later": clip(5, 1, order=3, inPoint=2, speed=2),
            "title": clip(0.5, 1, "top"),
            "tune": clip(3, 2, "m", kind="midi"),
        },
        markers={"b": {"time": 9, "label": "Past the end"}, "a": {"time": 2.25, "color": "red"}},
    )
    timeline = read_otio(session)

    assert timeline.name == name
    assert timeline.metadata["scened"]["width"] == 1920
    assert timeline.duration() == otio.opentime.RationalTime(6 * 24, 24)
    assert [(it.name, it.kind, it.enabled) for it in timeline.tracks] == [
        ("Main", "Video", True),
        ("Main (2)", "Video", True),
        ("Top", "Video", False),
        ("Music", "Audio", True),
    ]
    assert places(timeline) == {
        "under": (0, 1, 4),
        "later": (0, 5, 1),
        "over": (1, approx(2.51), 1),
        "title": (2, 0.5, 1),
        "tune": (3, 3, 2),
    }
    under, later = timeline.tracks[0].find_clips()
    assert (under.name, under.metadata["scened"]["color"]) == (name, "teal")
    assert (span(later.source_range), later.effects[0].time_scalar) == ((2, 1), 2)
    assert markers(timeline) == [("", 2.25), ("Past the end", 9)]
    assert [it.color for it in timeline.tracks.markers] == ["RED", "BLUE"]


def test_otio_has_transitions_and_can_be_a_span(session):
    create(
        session,
        tracks={"v": {"type": "video"}},
        clips={"a": clip(0, 0.1 + 0.2), "b": clip(0.3, 2.7), "c": clip(3, 2), "d": clip(6, 1)},
        markers={"in": {"time": 2, "label": "In"}, "out": {"time": 4, "label": "Out"}},
    )
    session.call("addTransition", {"clipAId": "b", "clipBId": "c", "duration": 1})

    (track,) = read_otio(session).tracks
    assert [it.schema_name() for it in track] == [
        "Clip",
        "Clip",
        "Transition",
        "Clip",
        "Gap",
        "Clip",
    ]
    assert (track[2].transition_type, span(track[2].range_in_parent())) == (
        "SMPTE_Dissolve",
        (2.5, 1),
    )
    assert "Transition" not in session.export("otio", version=1).data.decode()

    part = read_otio(session, start=1, end=4)
    assert part.global_start_time.to_seconds() == 1
    assert places(part) == {"b": (0, 0, 2), "c": (0, 2, 1)}
    assert span(part.tracks[0][0].source_range) == (approx(0.7), 2)
    assert markers(part) == [("In", 1)]


def test_otio_keeps_or_names_reversals_and_loose_transitions(session):
    ramp = {"speed": [{"time": 0, "value": 1}, {"time": 1, "value": 2}]}
    create(
        session,
        tracks={"v": {"type": "video"}},
        clips={
            "a": clip(0, 1, inPoint=2, speed=2, reversed=True),
            "b": clip(1.00005, 0.99995),
            "c": clip(2, 1, keyframes=ramp),
            "d": clip(5, 4),
            "e": clip(8, 4),
        },
    )
    for first, second in ["ab", "bc", "de"]:
        session.call("addTransition", {"clipAId": first, "clipBId": second, "duration": 2})

    track = read_otio(session).tracks[0]
    assert (span(track[0].source_range), track[0].effects[0].time_scalar) == ((4, 1), -2)
    assert [span(track[index].range_in_parent()) for index in (1, 3)] == [(0.5, 1), (1.5, 1)]
    keyed, loose = session.export("otio").not_drawn
    assert keyed == 'clip "c": its speed keyframes'
    assert loose.startswith('clip "d": its transition')


def test_otio_of_thousands_of_overlapping_clips(session):
    dice = random.Random(6)
    clips = {
        f"c{n}": clip(dice.uniform(0, 2000), dice.uniform(0.01, 3), order=n) for n in range(3000)
    }
    create(session, frameRate=29.97, tracks={"v": {"type": "video"}}, clips=clips)
    progress = []
    placed = places(read_otio(session, on_progress=progress.append))

    assert len(progress) > 2
    assert progress == sorted(set(progress))
    assert {id: at[1:] for id, at in placed.items()} == {
        id: approx((it["start"], it["duration"]), abs=1e-6) for id, it in clips.items()
    }
    stacked = (placed[id] for id in clips)
    for (low, start, length), (high, other, its_length) in itertools.combinations(stacked, 2):
        assert low < high or start + length < other + 1e-6 or other + its_length < start + 1e-6


def test_midi_keeps_notes_instruments_and_markers(session):
    def tune(start, duration, track, *played):
        listed = [{"time": at, "duration": length, "pitch": pitch} for at, length, pitch in played]
        return clip(start, duration, track, kind="midi", notes=listed)

    create(
        session,
        trackOrder=["keys", "drums", "off"],
        tracks={
            "keys": {"type": "midi", "name": "Flügel", "instrument": {"program": 5}},
            "drums": {"type": "midi", "name": "Drums", "instrument": {"isDrum": True}},
            "off": {"type": "midi", "muted": True},
        },
        clips={
            # The third note is cut by its clip's end, and the fourth lies past it.
            "a": tune(1, 2, "keys", (0, 0.5, 60), (0.5, 0.333, 60), (1.5, 9, 64), (2, 1, 65)),
            "b": tune(1.25, 3, "drums", (0, 0.1, 36)),
            "c": tune(0, 1, "off", (0, 1, 40)),
        },
        markers={"m": {"time": 2.5, "label": "Chorus"}},
    )
    file = read_midi(session)

    assert (file.type, file.length) == (1, approx(4.25))
    assert [it.name for it in file.tracks] == ["Composition", "Flügel", "Drums"]
    assert notes(file, "note_on") == [(1, 60), (1.25, 36), (1.5, 60), (2.5, 64)]
    assert notes(file, "note_off") == [(1.35, 36), (1.5, 60), (1.833, 60), (3, 64)]
    assert [it.type for it in file.tracks[1] if "note" in it.type] == ["note_on", "note_off"] * 3
    assert {(it.channel, it.velocity) for _, it in events(file, "note_on")} == {(0, 108), (9, 108)}
    assert [(it.channel, it.program) for _, it in events(file, "program_change")] == [
        (0, 5),
        (9, 0),
    ]
    assert [(time, it.text) for time, it in events(file, "marker")] == [(approx(2.5), "Chorus")]
    outside, omitted = session.export("midi").not_drawn
    assert outside == 'clip "a": 1 of its notes, for lying outside it'
    assert omitted.startswith('track "off"')

    part = read_midi(session, start=1.4, end=1.6)
    assert notes(part, "note_on") == [(0, 60), (0.1, 60)]
    assert notes(part, "note_off") == [(0.1, 60), (0.2, 60)]


def test_midi_releases_a_key_before_striking_it_again_and_names_retiming(session):
    played = [(0, 1.05), (1, 0.5), (1, 1)]
    listed = [{"time": at, "duration": length, "pitch": 60} for at, length in played]
    retimed = {"speed": 2, "reversed": True, "inPoint": 1}
    create(
        session,
        tracks={"m": {"type": "midi"}},
        clips={"a": clip(0, 3, "m", kind="midi", notes=listed, **retimed)},
    )
    file = read_midi(session)

    assert notes(file, "note_on") == [(0, 60), (1, 60)]
    assert notes(file, "note_off") == [(1, 60), (2, 60)]
    assert [it.type for it in file.tracks[1] if "note" in it.type] == ["note_on", "note_off"] * 2
    assert list(session.export("midi").not_drawn) == [
        f'clip "a": its {what}, which moves no notes' for what in ["speed", "reversal", "inPoint"]
    ]


def test_an_empty_timeline_makes_valid_files(session):
    assert len(read_otio(session).find_clips()) == 0
    assert read_midi(session).length == 0


def test_the_fight_has_its_written_times(session, fixtures):
    text = (fixtures / "streams" / "fight.md").read_text()
    session.run(text)
    calls = [json.loads(line)["args"] for line in re.findall(r'^\{"op":"tool".*', text, re.M)]

    clips = [it for it in calls if "trackId" in it]
    written = sorted((it.get("start", it.get("startTime")), it["duration"]) for it in clips)
    timeline = read_otio(session)
    assert sorted(at[1:] for at in places(timeline).values()) == [approx(it) for it in written]
    assert markers(timeline) == [(it["label"], approx(it["time"])) for it in calls if "label" in it]
    played = sorted((note["time"], note["pitch"]) for it in clips for note in it.get("notes", []))
    assert notes(read_midi(session), "note_on") == played
