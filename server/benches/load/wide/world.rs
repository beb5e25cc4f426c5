//! A server that holds what a day's work leaves, or some multiple of that.

use std::collections::HashMap;
use std::fmt::Write;

use fastrand::Rng;
use futures_util::future::try_join_all;
use hyper_util::client::legacy::{Client as Http, connect::HttpConnector};
use hyper_util::rt::TokioExecutor;
use scened_client::proto::{GetSceneRequest, PatchMode};
use scened_client::{Client, Session};
use serde_json::{Value, json};

use crate::daemon::Daemon;
use crate::measure::{SCENE, seed};
use crate::throughput::block;

// What is usual. All but the other sessions is in one session.
const SESSIONS: usize = 20;
/// Of about 1 KB each.
const SCENES: usize = 50;
/// The rows of the scene `report`, which make about 50 KB.
const ROWS: usize = 500;
/// Patches to that scene.
const HISTORY: usize = 500;
/// Of a video, each with two keyframes.
const CLIPS: usize = 200;
const TRACKS: usize = 8;
const STORED_STREAMS: usize = 10;
/// On one clip each: keyframes, graph nodes, mask vertices, actions and notes.
const PARTS: usize = 50;
const EFFECTS: usize = 4;
/// Of one reply of a model, in one block or in many.
const RECORDS: usize = 200;
const BLOCKS: usize = 40;

pub const MAIN: &str = "main";
/// That of the subcommands, so that one kind of step can undo another.
pub const AGENT: &str = "cli";

pub struct World {
    pub daemon: Daemon,
    pub client: Client,
    pub http: Http<HttpConnector, String>,
    /// What the words of a step that start with `$` stand for.
    pub values: HashMap<String, String>,
    /// In bytes, the inputs that a cost may follow.
    sizes: HashMap<&'static str, usize>,
}

/// A block in the making.
struct Block(String, usize);

/// The name of a record's result.
struct Reference(String);

impl Reference {
    fn to(self, field: &str) -> Value {
        json!({"$ref": self.0, "field": field})
    }
}

impl Block {
    fn new(format: &str, mut begin: Value) -> Self {
        (begin["op"], begin["schemaVersion"]) = ("begin".into(), 1.into());
        Self(format!("```{format}\n{begin}\n"), 0)
    }

    fn scene(name: &str, replace: bool) -> Self {
        Self::new("ms-scene-v1", json!({"scene": name, "replace": replace}))
    }

    fn add(&mut self, name: &str, tool: &str, args: Value) -> Reference {
        self.1 += 1;
        let (seq, unnamed) = (self.1, format!("s{}", self.1));
        let name = if name.is_empty() { &unnamed } else { name }.to_owned();
        let record = json!({"op": "tool", "seq": seq, "ref": name, "tool": tool, "args": args});
        writeln!(self.0, "{record}").unwrap();
        Reference(name)
    }

    fn end(self) -> String {
        self.0 + "{\"op\":\"end\"}\n```\n"
    }

    /// Clips of mixed kinds, about five of which show at a time.
    fn shots(mut self, rng: &mut Rng, tracks: usize, clips: usize) -> String {
        let track = |_| {
            self.add("", "createTrack", json!({"type": "video"}))
                .to("trackId")
        };
        let tracks = Vec::from_iter((0..tracks).map(track));
        for n in 0..clips {
            let color = format!("#{:06x}", rng.u32(..1 << 24));
            let (tool, mut args) = match rng.u8(..8) {
                0 => ("createSolidClip", json!({"color": color})),
                1 => (
                    "createRig",
                    json!({"color": color, "x": rng.i32(-600..600)}),
                ),
                2..5 => ("createTextClip", json!({"text": words(rng, 4)})),
                _ => ("createMotionShapeClip", json!({"fill": {"color": color}})),
            };
            args["trackId"] = rng.choice(&tracks).cloned().unwrap_or("video-1".into());
            args["start"] = (n as f64 / 2.0).into();
            args["duration"] = (1.0 + 3.0 * rng.f64()).into();
            let clip = self.add("", tool, args).to("clipId");
            let keys = json!({"opacity": [[0, 0, "ease-out"], [rng.f64() + 0.1, 1]]});
            self.add("", "addKeyframe", json!({"clipId": clip, "keys": keys}));
        }
        self.end()
    }

    /// A graph in which each sum takes the last one and any earlier node.
    fn graph(&mut self, rng: &mut Rng, nodes: usize) {
        let clip = self
            .add("", "createSolidClip", json!({"start": 20}))
            .to("clipId");
        let effect = self
            .add("graph", "createImageNodeGraph", json!({"clipId": clip}))
            .to("effectId");
        let mut edit = |mut args: Value| {
            (args["clipId"], args["effectId"]) = (clip.clone(), effect.clone());
            self.add("", "editOperatorGraph", args);
        };
        for n in 0..nodes {
            let mut args = json!({"action": "add", "nodeId": format!("n{n}")});
            let (operator, sources) = match n {
                _ if n + 1 == nodes => ("convert.vec4-to-image", vec![n - 1]),
                _ if n + 2 == nodes => ("convert.scalar-to-vec4", vec![n - 1]),
                _ if n % 3 == 0 => ("values.number", vec![]),
                _ => ("math.add.scalar", vec![n - 1, rng.usize(..n)]),
            };
            args["operatorId"] = operator.into();
            if !sources.is_empty() {
                args["inputs"] = sources.iter().map(|n| format!("n{n}")).collect();
            }
            edit(args);
        }
        let last = format!("n{}", nodes - 1);
        edit(json!({"action": "connect", "fromNodeId": last, "toNodeId": "output"}));
    }
}

fn words(rng: &mut Rng, count: usize) -> String {
    let all = ["rain", "März", "over", "the", "\"hills\"", "quietly", "日"];
    Vec::from_iter((0..count).map(|_| all[rng.usize(..all.len())])).join(" ")
}

fn table(rng: &mut Rng, rows: usize) -> Value {
    let row = |id| json!({"id": id, "value": rng.f64(), "note": words(rng, 8), "seen": rng.bool()});
    json!({"title": "Rain", "body": "", "meta": {}, "rows": Vec::from_iter((0..rows).map(row))})
}

/// The clips that have much of one thing.
fn details(rng: &mut Rng, times: usize) -> String {
    let (mut block, parts) = (Block::scene("Details", true), 0..PARTS * times);
    let long = json!({"start": 20, "duration": parts.end});
    let clip = block
        .add("hero", "createMotionShapeClip", long.clone())
        .to("clipId");
    let keys = Value::from_iter(parts.clone().map(|n| json!([n, rng.i32(-900..900)])));
    let keys = json!({"clipId": clip, "keys": {"position.x": keys}});
    block.add("", "addKeyframe", keys);
    let vertex = |n| json!({"id": format!("v{n}"), "x": rng.f64(), "y": rng.f64()});
    let vertices = Value::from_iter(parts.clone().map(vertex));
    let mask = json!({"clipId": clip, "vertices": vertices});
    block.add("mask", "addMask", mask);
    for _ in 0..EFFECTS * times {
        let kind = rng.choice(["glow", "vignette", "brightness", "contrast"]);
        block.add("", "addEffect", json!({"clipId": clip, "effectType": kind}));
    }
    let figure = block.add("rig", "createRig", long).to("figure");
    for start in parts.clone() {
        let action = rng.choice(["walk", "jump", "duck", "kick"]);
        let args = json!({"figure": figure, "action": action, "start": start});
        block.add("", "addActionClip", args);
    }
    block.add("", "createTrack", json!({"type": "midi"}));
    let notes = Value::from_iter(parts.map(|n| json!({"time": n, "pitch": rng.u8(30..90)})));
    block.add("", "createMidiClip", json!({"notes": notes}));
    block.graph(rng, PARTS * times);
    block.end()
}

/// Replies of a model, by name.
fn replies(rng: &mut Rng, times: usize) -> [(&'static str, String); 7] {
    let mut graph = Block::scene("Graph", true);
    graph.graph(rng, PARTS * times);
    let mut appends = Block::new("scened-v1", json!({}));
    let id = appends
        .add("", "scene_create", json!({"schema": "doc", "content": {}}))
        .to("id");
    for _ in 0..RECORDS * times {
        let args = json!({"scene_id": id, "mode": "append", "patch": {"/body": words(rng, 9)}});
        appends.add("", "scene_patch", args);
    }
    let mut blocks = |count, name: fn(usize) -> String, replace| {
        let block = |n| Block::scene(&name(n), replace).shots(rng, 0, RECORDS / BLOCKS / 2);
        (0..count).map(block).collect()
    };
    [
        ("adding", blocks(BLOCKS * times, |_| "A".into(), false)),
        ("scenes", blocks(BLOCKS * times, |n| format!("A{n}"), true)),
        ("encore", blocks(1, |_| "Film".into(), false)),
        ("block", block(RECORDS * times).concat()),
        ("nodes", graph.end()),
        ("appends", appends.end()),
        ("prose", words(rng, 10 * RECORDS * times)),
    ]
}

impl World {
    /// With nothing but one tiny scene.
    pub async fn plain() -> Self {
        let daemon = Daemon::start_on_files();
        let client = daemon.client().await;
        let main = client.session(MAIN);
        main.create_as(SCENE, "bench", &json!({})).await.unwrap();
        Self {
            daemon,
            client,
            http: Http::builder(TokioExecutor::new()).build_http(),
            values: HashMap::new(),
            sizes: HashMap::new(),
        }
    }

    pub async fn usual_times(times: usize) -> Self {
        let (mut world, rng) = (Self::plain().await, &mut Rng::with_seed(7));
        let main = world.client.session(MAIN).agent(AGENT);
        seed(&world.client, "other", SESSIONS * times, &table(rng, 10)).await;
        let report = table(rng, ROWS * times);
        main.create_as("report", "doc", &report).await.unwrap();
        let charts = Vec::from_iter((0..SCENES * times).map(|_| table(rng, 10)));
        let scenes = charts[0].to_string().len() * charts.len();
        let creations = charts.iter().map(|chart| main.create("chart", chart));
        try_join_all(creations).await.unwrap();
        let film = Block::scene("Film", true).shots(rng, TRACKS * times, CLIPS * times);
        let cards = (0..STORED_STREAMS * times)
            .map(|n| Block::scene(&format!("Card {n}"), true).shots(rng, 0, 1));
        world.run(&main, cards.collect()).await;
        world.run(&main, details(rng, times)).await;
        let film_step = world.run(&main, film.clone()).await;

        let args = json!({"scene_id": "report", "patch": {"title": "Rainfall"}});
        let early = main.call::<Value>("scene_patch", &args).await.unwrap();
        let edit = |n| match (n % 3, rng.usize(..ROWS * times)) {
            (0, _) => (PatchMode::Append, json!({"/body": words(rng, 3)})),
            (1, _) => (PatchMode::MergePatch, json!({"meta": {"round": n}})),
            (_, row) => {
                let path = format!("/rows/{row}/value");
                let operation = json!({"op": "replace", "path": path, "value": n});
                (PatchMode::JsonPatch, json!([operation]))
            }
        };
        let (edits, editor) = (
            Vec::from_iter((0..HISTORY * times).map(edit)),
            main.clone().agent("editor"),
        );
        for batch in edits.chunks(64) {
            let patches = batch
                .iter()
                .map(|(mode, it)| editor.patch("report", *mode, it));
            try_join_all(patches).await.unwrap();
        }
        let edits = edits.iter().map(|(_, it)| it.to_string().len()).sum();

        let timeline = GetSceneRequest {
            scene_id: "comp-1".into(),
            history_limit: Some(0),
            ..Default::default()
        };
        let timeline = main.send(timeline).await.unwrap().scene.unwrap();
        let (timeline, report) = (timeline.content_json().to_owned(), report.to_string());
        world.daemon.restart().await;
        world.client = world.daemon.client().await;
        let journal = std::fs::metadata(world.daemon.session_file(MAIN, "scenes.jsonl"));
        world.sizes = HashMap::from([
            ("constant", 0),
            ("messages", 0),
            ("report", report.len()),
            ("patches", edits),
            ("timeline", timeline.len()),
            ("session", report.len() + scenes + timeline.len()),
            ("journal", journal.unwrap().len() as usize),
            ("pixels", 960 * 540),
            ("frames", 2 * times * 320 * 180),
        ]);
        let halfway = HISTORY * times / 2;
        let replies = replies(rng, times);
        let values = [
            ("quoted", json!({"text": replies[3].1}).to_string()),
            ("halfway", halfway.to_string()),
            ("midway", (early.revision + halfway as u64).to_string()),
            ("latest", (early.revision + 2 * halfway as u64).to_string()),
            ("early", early.step_id),
            ("film", film_step),
            ("times", times.to_string()),
            ("changes", (SCENES * times).to_string()),
            ("timeline", timeline),
            ("report", report),
        ];
        let values = values.into_iter().chain(replies);
        (world.values).extend(values.map(|(name, value)| (name.to_owned(), value)));
        world
    }

    /// Keeps the results of the records that have names, and returns the step.
    async fn run(&mut self, session: &Session, text: String) -> String {
        let report = session.run(text).await.unwrap();
        let summary = report.summary.unwrap();
        assert_eq!(summary.feedback, "");
        for record in report
            .records
            .iter()
            .filter(|it| !it.r#ref.starts_with('s'))
        {
            self.remember(&record.r#ref, record.result_json());
        }
        summary.step_id
    }

    /// Makes each string in a tool's result known as `$name.field`.
    pub fn remember(&mut self, name: &str, result: &str) {
        let result: Value = serde_json::from_str(result).unwrap();
        for (field, value) in result.as_object().into_iter().flatten() {
            let known = value
                .as_str()
                .map(|it| (format!("{name}.{field}"), it.into()));
            self.values.extend(known);
        }
    }

    pub fn size_of(&self, input: &str) -> usize {
        self.sizes[input]
    }
}
