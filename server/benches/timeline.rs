//! What editing a timeline costs at any size: `cargo bench --bench timeline`.
//!
//! Every tool is timed on a small and a large timeline in turn, so that both see the same
//! machine. Times are medians of whole calls: arguments, edit, checks, patch and result.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use scened::document::{Document, Draft, Json, Limits, PatchMode, Patcher};
use scened::timeline::{Change, Context, Timeline, Transaction, evaluate, tools};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SIZES: [usize; 2] = [100, 50_000];
const ROUNDS: usize = 1000;
const LONG_CURVE: usize = 10_000;

/// One call a line: a name for its result, the tool, and its arguments, in which
/// `@name.field` stands for a field of an earlier result.
const SCRIPT: &str = r##"
track createTrack {"type":"video","name":"Bench"}
_ renameTrack {"trackId":"@track.trackId","name":"Titles"}
_ setTrackMuted {"trackId":"@track.trackId","muted":true}
a createSolidClip {"trackId":"video-1","start":1,"duration":4,"color":"#1b2140","name":"Night sky"}
key addKeyframe {"clipId":"@a.clipId","property":"opacity","time":1,"value":0.5}
_ removeKeyframe {"keyframeId":"@key.keyframeId"}
_ moveClip {"clipId":"@a.clipId","newStartTime":2}
_ trimClip {"clipId":"@a.clipId","inPoint":0,"outPoint":6}
_ setClipSpeed {"clipId":"@a.clipId","speed":2}
_ setTransform {"clipId":"@a.clipId","x":100,"scaleAll":0.5}
cut splitClip {"clipId":"@a.clipId","splitTime":3}
_ addTransition {"clipAId":"@cut.leftClipId","clipBId":"@cut.rightClipId"}
_ removeTransition {"clipId":"@cut.leftClipId","edge":"out"}
_ deleteClip {"clipId":"@cut.rightClipId"}
text createTextClip {"trackId":"video-1","text":"Hello","fontSize":90}
_ updateTextProperties {"clipId":"@text.clipId","color":"gold"}
_ setTextBox {"clipId":"@text.clipId","y":80,"height":200}
_ addTextBoundsKeyframe {"clipId":"@text.clipId","time":1,"width":400}
fx addEffect {"clipId":"@text.clipId","effectType":"glow"}
_ updateEffect {"clipId":"@text.clipId","effectId":"@fx.effectId","params":{"radius":9}}
_ removeEffect {"clipId":"@text.clipId","effectId":"@fx.effectId"}
_ addRectangleMask {"clipId":"@text.clipId"}
_ addEllipseMask {"clipId":"@text.clipId"}
mask addMask {"clipId":"@text.clipId","vertices":[{"x":0,"y":0},{"x":1,"y":0}]}
_ updateMask {"clipId":"@text.clipId","maskId":"@mask.maskId","feather":4}
v addVertex {"clipId":"@text.clipId","maskId":"@mask.maskId","x":1,"y":1}
_ updateVertex {"clipId":"@text.clipId","maskId":"@mask.maskId","vertexId":"@v.vertexId","x":0}
_ addMaskPathKeyframe {"clipId":"@text.clipId","maskId":"@mask.maskId"}
_ removeMask {"clipId":"@text.clipId","maskId":"@mask.maskId"}
rig createRig {"trackId":"video-1","x":-200}
act addActionClip {"figure":"@rig.figure","action":"punch","start":1}
_ setActionTarget {"figure":"@rig.figure","actionId":"@act.actionId","targetFigure":"@rig.figure"}
s createMotionShapeClip {"trackId":"video-1","primitive":"star","fill":{"color":"#f59e0b"}}
_ updateMotionProperties {"clipId":"@s.clipId","updates":[{"path":"shape.star.points","value":7}]}
_ updateMotionAppearances {"clipId":"@s.clipId","stroke":{"width":3}}
_ configureMotionReplicator {"clipId":"@s.clipId","enabled":true}
_ editMotionModifier {"clipId":"@s.clipId","operation":"add","kind":"noise","targetPath":"replicator.offset.rotation","targetOperation":"add","targetAmount":20}
_ setMotionExpression {"clipId":"@s.clipId","operation":"set","path":"replicator.offset.opacity","source":"index/count"}
null createMotionNull {"trackId":"video-1"}
_ createMotionNullAndParent {"trackId":"video-1","clipIds":["@s.clipId"]}
_ setMotionParent {"operation":"set","childClipId":"@text.clipId","parentClipId":"@null.clipId"}
_ editMotionAdjustment {"operation":"create","trackId":"video-1","effects":[{"type":"invert"}]}
g createImageNodeGraph {"clipId":"@cut.leftClipId"}
_ editOperatorGraph {"clipId":"@g.clipId","effectId":"@g.effectId","action":"add","operatorId":"vector.split.rgba","inputs":["frame"]}
_ createMidiClip {"notes":[{"time":0,"pitch":60},{"time":0.5,"pitch":64}]}
_ addCompositionClip {"compositionId":"inner","startTime":5}
marker addMarker {"time":1,"label":"Hit"}
_ removeMarker {"markerId":"@marker.markerId"}
_ setTrackVisibility {"trackId":"@track.trackId","visible":false}
_ deleteTrack {"trackId":"@track.trackId"}
"##;

struct Scene {
    timeline: Timeline,
    inner: Timeline,
    revision: u64,
}

impl Scene {
    /// Clips of a second each, one after another, each with a fade.
    fn with_clips(count: usize) -> Self {
        let mut scene = Self {
            timeline: Timeline::first(),
            inner: Timeline::first(),
            revision: 1,
        };
        scene.call("base", "createTrack", r#"{"type":"midi"}"#);
        for start in 0..count {
            let args = format!(r#"{{"trackId":"video-1","start":{start},"duration":1}}"#);
            let (clip, ..) = scene.call("base", "createSolidClip", &args);
            let args = r#"{"clipId":"@.clipId","keys":{"opacity":[[0,0],[0.4,1]]}}"#;
            scene.call("base", "addKeyframe", &resolve(args, &[("", clip)].into()));
        }
        scene
    }

    fn edit<T>(
        &mut self,
        owner: &str,
        change: impl FnOnce(&mut Transaction) -> scened::error::Result<T>,
    ) -> (T, Change, Duration) {
        let context = Context {
            owner: Some(owner),
            revision: self.revision,
            compositions: &|_| Some(&self.inner),
            ..Context::default()
        };
        let (edited, time) = timed(|| self.timeline.edit(context, change));
        let (value, change) = edited.unwrap();
        assert!(!change.is_empty());
        self.revision += 1;
        (value, change, time)
    }

    fn call(&mut self, owner: &str, tool: &str, args: &str) -> (Json, Change, Duration) {
        let (tool, args) = (tools::find(tool).unwrap(), Json::parse(args).unwrap());
        self.edit(owner, |tx| (tool.run)(tx, &args))
    }

    fn remove_owned(&mut self, owner: &str) -> ((), Change, Duration) {
        self.edit(owner, |tx| {
            tx.remove_owned(owner);
            Ok(())
        })
    }

    /// As the journal and undo do.
    fn replay(&mut self, patch: &str) -> Duration {
        let patch = Json::parse(patch).unwrap();
        let apply = |draft: &mut Draft| PatchMode::JsonPatch.patch(draft, &patch);
        timed(|| Draft::run(&mut self.timeline, Limits::default(), apply).unwrap()).1
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let start = Instant::now();
    (std::hint::black_box(work()), start.elapsed())
}

fn resolve(args: &str, results: &HashMap<&str, Json>) -> String {
    let words = args.split('"').map(|word| {
        let reference = word.strip_prefix('@').and_then(|rest| rest.split_once('.'));
        reference.map_or(word, |(name, field)| {
            results[name].child(field).unwrap().as_str().unwrap()
        })
    });
    words.collect::<Vec<_>>().join("\"")
}

/// Timings by name, for each of two sizes.
#[derive(Default)]
struct Report(Vec<(&'static str, [Vec<Duration>; 2], usize)>);

impl Report {
    fn add(&mut self, name: &'static str, side: usize, time: Duration, bytes: usize) {
        let known = self.0.iter().position(|row| row.0 == name);
        let index = known.unwrap_or(self.0.len());
        self.0
            .extend(known.is_none().then(|| (name, Default::default(), 0)));
        self.0[index].1[side].push(time);
        self.0[index].2 = bytes;
    }

    fn print(self, small: &str, large: &str) {
        println!(
            "\n{:<28}{small:>14}{large:>14}{:>8}{:>14}",
            "µs", "ratio", "patch bytes"
        );
        for (name, times, bytes) in self.0 {
            let [small, large] = times.map(|mut times| {
                times.sort();
                times[times.len() / 2].as_secs_f64() * 1e6
            });
            println!(
                "{name:<28}{small:>14.2}{large:>14.2}{:>8.2}{bytes:>14}",
                large / small
            );
        }
    }
}

fn every_tool(scenes: &mut [Scene; 2]) {
    let mut report = Report::default();
    for side in (0..2 * ROUNDS).map(|round| round / 50 % 2) {
        let (scene, mut results) = (&mut scenes[side], HashMap::new());
        for line in SCRIPT.trim().lines() {
            let [name, tool, args] = line.splitn(3, ' ').collect::<Vec<_>>().try_into().unwrap();
            let (result, change, time) = scene.call("round", tool, &resolve(args, &results));
            report.add(tool, side, time, change.patch.len());
            results.insert(name, result);
        }
        let (_, change, time) = scene.remove_owned("round");
        report.add("(removing all that)", side, time, change.patch.len());
        let frame = timed(|| evaluate(&scene.timeline, 50.2, &|_| None).unwrap());
        report.add("(evaluating a frame)", side, frame.1, 0);
    }
    // getTimelineState answers with the whole timeline, so it alone grows with it.
    let mut missed = tools::TOOLS
        .iter()
        .filter(|tool| !SCRIPT.contains(&format!(" {} ", tool.name)));
    assert!(missed.all(|tool| tool.name == "getTimelineState"));
    report.print("100 clips", "50,000 clips");
}

/// As in a long stream, where the code of these two stays in the processor's caches.
fn two_tools_over_and_over(scenes: &mut [Scene; 2]) {
    let mut report = Report::default();
    for side in (0..40).map(|batch| batch % 2) {
        let scene = &mut scenes[side];
        for _ in 0..50 {
            let args = r##"{"trackId":"video-1","start":1,"duration":4,"color":"#1b2140"}"##;
            let (clip, change, time) = scene.call("batch", "createSolidClip", args);
            report.add("createSolidClip", side, time, change.patch.len());
            let args = r#"{"clipId":"@.clipId","property":"opacity","time":1,"value":0.5}"#;
            let args = resolve(args, &[("", clip)].into());
            let (_, change, time) = scene.call("batch", "addKeyframe", &args);
            report.add("addKeyframe", side, time, change.patch.len());
        }
        scene.remove_owned("batch");
    }
    report.print("100 clips", "50,000 clips");
}

fn long_curves() {
    let mut report = Report::default();
    for (side, keys) in [10, LONG_CURVE].into_iter().enumerate() {
        let mut scene = Scene::with_clips(0);
        let (clip, ..) = scene.call("base", "createSolidClip", r#"{"duration":20000}"#);
        let results = [("", clip)].into();
        let key = |time: f64| {
            let args =
                format!(r#"{{"clipId":"@.clipId","property":"opacity","time":{time},"value":1}}"#);
            resolve(&args, &results)
        };
        (0..keys).for_each(|time| _ = scene.call("base", "addKeyframe", &key(time as f64)));
        for round in 0..ROUNDS {
            let time = (round * 7 % keys) as f64 + 0.5;
            let (_, change, time) = scene.call("base", "addKeyframe", &key(time));
            report.add("addKeyframe", side, time, change.patch.len());
            report.add(
                "(undoing it)",
                side,
                scene.replay(&change.inverse),
                change.inverse.len(),
            );
            report.add(
                "(replaying it)",
                side,
                scene.replay(&change.patch),
                change.patch.len(),
            );
            scene.replay(&change.inverse);
        }
    }
    report.print("10 keys", "10,000 keys");
}

fn whole_timeline(mut scene: Scene) {
    println!("\nAll {} clips", scene.timeline.clips.len());
    let (text, time) = timed(|| scene.timeline.to_text());
    println!(
        "writing {:.1} MB of JSON: {time:.0?}",
        text.len() as f64 / 1e6
    );
    let content = Json::parse(&text).unwrap();
    println!(
        "opening it: {:.0?}",
        timed(|| Timeline::open(&content).unwrap()).1
    );
    let (_, change, time) = scene.remove_owned("base");
    println!("removing them for a re-run: {time:.0?}");
    println!("undoing that: {:.0?}", scene.replay(&change.inverse));
    println!("replaying it: {:.0?}", scene.replay(&change.patch));
}

fn main() {
    let scenes = SIZES.map(|count| timed(|| Scene::with_clips(count)));
    let each = scenes[1].1 / (2 * SIZES[1]) as u32;
    println!(
        "Building 50,000 clips of two keys each: {each:.1?} a call, with writing its arguments"
    );
    // Only Linux has this file.
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    println!(
        "Peak memory of the process by then: {}",
        peak.unwrap_or("unknown").trim()
    );
    let mut scenes = scenes.map(|(scene, _)| scene);
    every_tool(&mut scenes);
    two_tools_over_and_over(&mut scenes);
    long_curves();
    let [_, large] = scenes;
    whole_timeline(large);
}
