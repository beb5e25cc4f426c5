//! Tracks, markers, plain clips, compositions and ownership.

use super::*;
use crate::timeline::tools::{CreateComposition, parse_args};

#[test]
fn the_first_composition() {
    let bench = Bench::new();
    assert_sound(&bench.timeline);
    let expected = json!({
        "name": "Comp 1", "width": 1920, "height": 1080, "frameRate": 30, "duration": 60,
        "background": "#000000", "trackOrder": ["video-2", "video-1", "audio-1"],
        "tracks": { "audio-1": { "type": "audio", "name": "Audio", "visible": true } },
    });
    assert_has(&bench.view(), expected);
}

#[test]
fn tracks() {
    let mut bench = Bench::new();
    let video = bench.call("createTrack", json!({ "type": "video", "name": " " }));
    let midi = bench.call(
        "createTrack",
        json!({ "type": "midi", "instrument": "sfx-click" }),
    );
    let (top, bottom) = (&video["trackId"], &midi["trackId"]);
    assert_has(
        &video,
        json!({ "trackName": "Video 3", "trackType": "video" }),
    );
    assert_has(
        &video["entities"],
        json!({ "created": [{ "kind": "track", "id": top }] }),
    );
    assert_eq!(
        bench.view()["trackOrder"],
        json!([top, "video-2", "video-1", "audio-1", bottom])
    );
    let synth = json!({ "waveform": "square", "decay": 0.018, "filter": "highpass" });
    let track = &bench.view()["tracks"][bottom.as_str().unwrap()];
    assert_has(
        track,
        json!({ "name": "MIDI 1", "instrument": { "synth": synth } }),
    );

    bench.call(
        "renameTrack",
        json!({ "trackId": "video-1", "name": " Sky " }),
    );
    bench.call(
        "setTrackVisibility",
        json!({ "trackId": "video-1", "visible": false }),
    );
    bench.call(
        "setTrackMuted",
        json!({ "trackId": "video-1", "muted": true }),
    );
    let expected = json!({ "name": "Sky", "visible": false, "muted": true });
    assert_has(&bench.view()["tracks"]["video-1"], expected);
    bench.call(
        "setTrackMuted",
        json!({ "trackId": "video-1", "muted": true }),
    );
    assert!(bench.last.is_empty());

    let clip = bench.solid(0.0, 1.0);
    bench.call("deleteTrack", json!({ "trackId": top }));
    assert_eq!(bench.last.removed.clips, [clip]);

    let error = bench.fails(
        "createTrack",
        json!({ "type": "vidoe" }),
        "UNKNOWN_OPTION args.type",
    );
    assert_eq!(error.detail("suggestion"), Some("video"));
    bench.fails("createTrack", json!({}), "MISSING_FIELD args.type");
    let args = json!({ "type": "video", "instrument": "pluck" });
    bench.fails("createTrack", args, "UNKNOWN_FIELD args.instrument");
    let args = json!({ "type": "midi", "instrument": "plcuk" });
    bench.fails("createTrack", args, "UNKNOWN_PRESET args.instrument");
    let args = json!({ "trackId": "video-1", "name": " " });
    bench.fails("renameTrack", args, "INVALID_VALUE args.name");
    let args = json!({ "trackId": "video-1", "visible": "no" });
    bench.fails("setTrackVisibility", args, "WRONG_TYPE args.visible");
    let args = json!({ "trackId": "nope", "muted": true });
    bench.fails("setTrackMuted", args, "TRACK_NOT_FOUND args.trackId");
    bench.fails(
        "deleteTrack",
        json!({ "trackId": top }),
        "TRACK_NOT_FOUND args.trackId",
    );
}

#[test]
fn solid_clips() {
    let mut bench = Bench::new();
    bench.playhead = 2.0;
    let plain = bench.clip("createSolidClip", json!({ "name": null, "duration": null }));
    let expected = json!({
        "trackId": "video-2", "kind": "solid", "name": "Solid #ffffff", "start": 2, "duration": 5,
        "order": 0, "outPoint": 5, "color": "#ffffff", "keyframes": {}, "effects": [],
    });
    assert_has(&bench.json_of(&plain), expected);
    let args = json!({ "startTime": -1, "duration": 70, "color": "teal", "blank": true });
    let blank = bench.clip("createSolidClip", args);
    assert_has(
        &bench.json_of(&blank),
        json!({ "name": "Blank", "start": 0, "order": 1 }),
    );
    assert_eq!(bench.view()["duration"], 80);
    bench.call("deleteClip", json!({ "clipId": blank }));
    assert_eq!(bench.view()["duration"], 60);

    let error = bench.fails(
        "createSolidClip",
        json!({ "colour": "red" }),
        "UNKNOWN_FIELD args.colour",
    );
    assert_eq!(error.detail("suggestion"), Some("color"));
    bench.fails(
        "createSolidClip",
        json!({ "color": "reddish" }),
        "INVALID_VALUE args.color",
    );
    let error = bench.fails(
        "createSolidClip",
        json!({ "duration": 0 }),
        "OUT_OF_RANGE args.duration",
    );
    assert_eq!(
        error.message(),
        "args.duration: expected a number above 0, up to 1e9, not 0"
    );
    let args = json!({ "trackId": "audio-1" });
    bench.fails("createSolidClip", args, "WRONG_TRACK_TYPE args.trackId");
    bench.fails(
        "deleteClip",
        json!({ "clipId": blank }),
        "CLIP_NOT_FOUND args.clipId",
    );

    bench.merge(json!({ "tracks": { "video-2": { "locked": true } } }));
    assert_eq!(
        bench.call("createSolidClip", json!({}))["trackId"],
        "video-1"
    );
    bench.fails(
        "deleteClip",
        json!({ "clipId": plain }),
        "TRACK_LOCKED args.clipId",
    );
}

#[test]
fn midi_clips() {
    let mut bench = Bench::new();
    bench.fails("createMidiClip", json!({}), "NO_TRACK args.trackId");
    bench.call("createTrack", json!({ "type": "midi" }));
    let notes = json!([{ "time": 1.5, "pitch": 60.0 }, { "time": 0, "pitch": 1, "duration": 0 }]);
    let clip = bench.clip("createMidiClip", json!({ "notes": notes }));
    let notes = json!([{ "pitch": 60, "duration": 0.15, "velocity": 0.85 }, { "duration": 0.02 }]);
    assert_has(
        &bench.json_of(&clip),
        json!({ "duration": 1.75, "notes": notes }),
    );
    let args = json!({ "notes": [{ "time": 0, "pitch": 60 }, { "time": 0, "pitch": 60.5 }] });
    bench.fails("createMidiClip", args, "OUT_OF_RANGE args.notes[1].pitch");
}

#[test]
fn markers() {
    let mut bench = Bench::new();
    let id = &bench.call("addMarker", json!({ "time": 99, "label": "End" }))["markerId"];
    let expected = json!({ "time": 60, "label": "End", "color": "#2997E5" });
    assert_has(&bench.view()["markers"][id.as_str().unwrap()], expected);
    bench.call("removeMarker", json!({ "markerId": id }));
    bench.fails(
        "removeMarker",
        json!({ "markerId": id }),
        "MARKER_NOT_FOUND args.markerId",
    );
    bench.fails(
        "addMarker",
        json!({ "time": "soon" }),
        "WRONG_TYPE args.time",
    );
}

pub fn composition(args: Value) -> Timeline {
    let args: CreateComposition = parse_args(&to_json(&args)).unwrap();
    args.build("inner", 1).0
}

#[test]
fn nested_compositions() {
    let inner = composition(json!({ "width": 0, "height": 720, "duration": 4 }));
    assert_sound(&inner);
    assert_has(
        &view(&inner),
        json!({ "name": "Composition 2", "width": 1920, "height": 720 }),
    );
    let mut bench = Bench::new();
    bench.others.push(("inner", inner));
    let args = json!({ "compositionId": "inner" });
    let tracks = [(); 3].map(|()| bench.call("addCompositionClip", args.clone())["trackId"].take());
    assert_eq!(tracks[..2], ["video-2", "video-1"]);
    assert_eq!(
        bench.last.created.tracks.len(),
        2,
        "a video and an audio track"
    );
    assert_eq!(bench.timeline.nested_scenes(), ["inner"]);

    let args = json!({ "compositionId": "inner", "trackId": "video-1", "startTime": 3.9 });
    bench.fails("addCompositionClip", args, "TRACK_OCCUPIED args.trackId");
    let args = json!({ "compositionId": "inner", "trackId": "video-1", "startTime": 4 });
    let clip = bench.clip("addCompositionClip", args);
    bench.call("deleteClip", json!({ "clipId": clip }));
    assert_eq!(bench.last.removed.clips.len(), 2);

    let args = json!({ "compositionId": "nope" });
    bench.fails(
        "addCompositionClip",
        args,
        "COMPOSITION_NOT_FOUND args.compositionId",
    );
    let clip = json!({
        "trackId": "t", "kind": "composition", "start": 0, "duration": 1, "compositionId": "comp-1",
    });
    let outer = json!({ "tracks": { "t": { "type": "video" } }, "clips": { "c": clip } });
    bench
        .others
        .push(("outer", Timeline::open(&to_json(&outer)).unwrap()));
    for id in ["comp-1", "outer"] {
        bench.fails(
            "addCompositionClip",
            json!({ "compositionId": id }),
            "CYCLE args.compositionId",
        );
    }
}

#[test]
fn the_state_lists_everything_in_order() {
    let mut bench = Bench::new();
    let (late, early) = (bench.solid(5.0, 1.0), bench.solid(0.0, 3.0));
    bench.call("addMarker", json!({ "time": 1 }));
    let state = bench.call("getTimelineState", Value::Null);
    assert!(bench.last.is_empty());
    let clips = json!([{ "id": early, "endTime": 3 }, { "id": late, "sourceType": "solid" }]);
    let tracks = json!([{ "id": "video-2", "clips": clips }, { "clipCount": 0 }]);
    assert_has(
        &state,
        json!({ "totalClips": 2, "videoTracks": tracks, "markers": [{ "time": 1 }] }),
    );
    bench.fails(
        "getTimelineState",
        json!({ "all": true }),
        "UNKNOWN_FIELD args.all",
    );
}

#[test]
fn removing_what_an_owner_made_spares_the_rest() {
    let mut bench = Bench::new();
    bench.owner = Some("scene");
    bench.call("createTrack", json!({ "type": "video" }));
    let shared = bench.call("createTrack", json!({ "type": "video" }))["trackId"].take();
    let target = bench.call("createRig", json!({}))["figure"].take();
    bench.call("addMarker", json!({ "time": 1 }));
    bench.owner = None;
    let foreign = bench.clip("createRig", json!({}));
    let args = json!({ "figure": foreign, "action": "punch", "start": 0, "targetFigure": target });
    bench.call("addActionClip", args);

    bench.change(|tx| tx.remove_owned("scene"));
    assert_eq!(bench.last.updated.clips, [foreign.as_str()]);
    assert_eq!(
        bench.json_of(&foreign)["effects"][0]["actions"][0].get("target"),
        None
    );
    let left = json!({ "tracks": [shared], "clips": [], "markers": [] });
    assert_eq!(json!(bench.timeline.owned_by("scene")), left);
    bench.change(|tx| tx.release_owned("scene"));
    assert!(bench.timeline.owned_by("scene").is_empty());
}
