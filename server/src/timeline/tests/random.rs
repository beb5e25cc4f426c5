//! Random tool calls and patches. [`Bench`] checks each step; here it is checked that the
//! whole journal replays, and that every state evaluates to finite numbers.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::*;
use crate::timeline::catalog::{operators, properties};
use crate::timeline::view::{Item, List, Step};

fn pick<T: Clone>(rng: &mut Rng, options: &[T]) -> Option<T> {
    rng.choice(options).cloned()
}

/// Every value in `json` with its pointer, but for the root.
fn places<'a>(json: &'a Value, path: &str, found: &mut Vec<(String, &'a Value)>) {
    let children: Vec<_> = match json {
        Value::Object(members) => members
            .iter()
            .map(|(key, value)| (key.clone(), value))
            .collect(),
        Value::Array(items) => (0..).map(|n: usize| n.to_string()).zip(items).collect(),
        _ => Vec::new(),
    };
    for (token, child) in children {
        let path = format!("{path}/{token}");
        places(child, &path, found);
        found.push((path, child));
    }
}

/// Makes up arguments from a tool's schema, mostly with ids and names that exist.
struct Author<'a> {
    rng: &'a mut Rng,
    view: &'a Value,
    /// The clip that the call is about.
    clip: String,
}

impl Author<'_> {
    fn key_of(&mut self, table: &str) -> Option<String> {
        let keys: Vec<_> = self.view[table].as_object()?.keys().cloned().collect();
        pick(self.rng, &keys)
    }

    /// The id of an element of some list of this name in the clip.
    fn id_in(&mut self, list: &str) -> Option<String> {
        let mut all = Vec::new();
        places(&self.view["clips"][&self.clip], "", &mut all);
        let is_id = |path: &str| path.ends_with("/id") && path.rsplit('/').nth(2) == Some(list);
        all.retain(|(path, _)| is_id(path));
        Some(text(pick(self.rng, &all)?.1).into())
    }

    fn word(&mut self, words: &str) -> Option<String> {
        pick(self.rng, &words.split(' ').collect::<Vec<_>>()).map(String::from)
    }

    fn string(&mut self, name: &str) -> Option<String> {
        match name {
            "clipId" | "figure" | "childClipId" if self.rng.u8(..8) > 0 => Some(self.clip.clone()),
            "trackId" | "newTrackId" => self.key_of("tracks"),
            "markerId" => self.key_of("markers"),
            "effectId" => self.id_in("effects"),
            "maskId" => self.id_in("masks"),
            "vertexId" => self.id_in("vertices"),
            "actionId" => self.id_in("actions"),
            "itemId" => self.id_in("appearances"),
            "modifierId" => self.id_in("modifiers"),
            "edgeId" => self.id_in("edges"),
            "nodeId" | "fromNodeId" | "toNodeId" | "nodeIds" | "inputs" => self.id_in("nodes"),
            "keyframeId" => {
                let (name, keys) = self.view["clips"][&self.clip]["keyframes"]
                    .as_object()?
                    .iter()
                    .next()?;
                Some(format!("{}|{name}|{}", self.clip, keys[0]["time"]))
            }
            "compositionId" => Some("inner".into()),
            "operatorId" => Some(self.rng.choice(operators::ALL.iter())?.id.into()),
            "effectType" | "type" => self.word("glow stick-figure ascii crossfade"),
            "params" | "parameters" | "parameter" => self.word("radius value scale thigh"),
            "easing" => self.word("linear hold back-out bezier"),
            "source" => self.word("time*index 1/index 1e300*1e8"),
            "property" | "path" | "keys" => {
                let group = self.rng.choice(properties::GROUPS)?;
                let rest = pick(self.rng, group.animated)?;
                let id = self.id_in(&format!("{}s", group.name)).unwrap_or_default();
                let name = format!("{}.{}", group.name, rest.replacen('*', &id, 1));
                Some(name.replace('*', "radius").trim_end_matches('.').into())
            }
            _ if name.to_lowercase().contains("color") => self.word("red #1234 transparent"),
            _ if name.contains("Id") || name.contains("igure") => self.key_of("clips"),
            _ => self.word("a é~/\"{value}\n"),
        }
    }

    fn value(&mut self, name: &str, schema: &Value) -> Value {
        let options = |keyword| schema.get(keyword).and_then(Value::as_array);
        if let Some(options) = options("enum") {
            return pick(self.rng, options).unwrap();
        }
        if let Some(options) = options("anyOf") {
            let option = pick(self.rng, options).unwrap();
            return self.value(name, &option);
        }
        match schema["type"].as_str() {
            Some("object") => self.object(name, schema),
            Some("array") => (0..self.rng.u8(1..4))
                .map(|_| self.value(name, &schema["items"]))
                .collect(),
            Some("string") => json!(self.string(name).unwrap_or("missing".into())),
            Some("boolean") => json!(self.rng.u8(..4) > 0),
            kind => {
                let (min, max) = (schema["minimum"].as_f64(), schema["maximum"].as_f64());
                let (min, max) = (min.unwrap_or(-1e15), max.unwrap_or(1e15));
                let usual =
                    f64::from(self.rng.u8(..12)) / if kind == Some("integer") { 1.0 } else { 3.0 };
                json!(
                    pick(self.rng, &[[usual; 18].as_slice(), &[min, max]].concat())
                        .unwrap()
                        .clamp(min, max)
                )
            }
        }
    }

    fn object(&mut self, name: &str, schema: &Value) -> Value {
        let Some(members) = schema["properties"].as_object() else {
            let key = self.string(name).unwrap_or_default();
            return json!({ key: self.value(name, &schema["additionalProperties"]) });
        };
        let required = schema["required"].as_array().cloned().unwrap_or_default();
        let mut object = json!({});
        for (name, member) in members {
            if required.contains(&json!(name)) || self.rng.usize(..members.len() + 2) < 3 {
                object[name] = self.value(name, member);
            }
        }
        object
    }

    /// Adds the argument that an error misses, or drops the one that it refuses.
    fn repair(&mut self, args: &mut Value, schema: &Value, error: &Error) -> Option<()> {
        let name = error.detail("path")?.strip_prefix("args.")?;
        let member = schema["properties"].get(name)?;
        match error.reason() {
            "UNKNOWN_FIELD" => args.as_object_mut()?.remove(name).map(drop),
            _ => {
                args[name] = self.value(name, member);
                Some(())
            }
        }
    }
}

fn random_patch(rng: &mut Rng, view: &Value) -> Value {
    let mut all = Vec::new();
    places(view, "", &mut all);
    let operations = (0..rng.u8(1..4)).map(|_| {
        let (path, old) = pick(rng, &all).unwrap();
        // A value from a place of the same name and depth is often valid.
        let role = |path: &str| {
            let name = path
                .rsplit('/')
                .next()
                .unwrap()
                .trim_matches(char::is_numeric)
                .to_owned();
            (name, path.matches('/').count())
        };
        let wanted = role(&path);
        let alike: Vec<_> = all
            .iter()
            .filter(|(other, _)| role(other) == wanted)
            .collect();
        let (from, value) = pick(rng, &alike).unwrap();
        let value = pick(
            rng,
            &[*value, *value, old, &Value::Null, &json!(1.0), &json!({})],
        )
        .cloned();
        let op = pick(
            rng,
            &["add", "remove", "replace", "replace", "move", "copy"],
        );
        json!({ "op": op, "path": path, "from": from, "value": value })
    });
    operations.collect()
}

/// A start at which every tool has something to work on.
fn furnished() -> Bench {
    let mut bench = Bench::new();
    bench.call("createTrack", json!({ "type": "midi" }));
    bench.call("addMarker", json!({ "time": 1 }));
    let shape = bench.clip("createMotionShapeClip", json!({}));
    let text = bench.clip("createTextClip", json!({ "text": "{value}", "start": 5 }));
    let rig = bench.clip("createRig", json!({ "trackId": "video-1" }));
    bench.call(
        "addTransition",
        json!({ "clipAId": shape, "clipBId": text }),
    );
    bench.call(
        "addActionClip",
        json!({ "figure": rig, "action": "kick", "start": 0 }),
    );
    bench.on(
        &shape,
        "configureMotionReplicator",
        json!({ "enabled": true }),
    );
    bench.on(&shape, "createImageNodeGraph", json!({}));
    bench.on(&text, "addEffect", json!({ "effectType": "glow" }));
    bench.on(&text, "addRectangleMask", json!({}));
    bench.on(
        &rig,
        "addKeyframe",
        json!({ "keys": { "opacity": [[0, 0], [5, 1]] } }),
    );
    bench
}

/// Returns the tools that changed something.
fn session(seed: u64, schemas: &[Value]) -> BTreeSet<&'static str> {
    fastrand::seed(seed);
    let rng = &mut Rng::with_seed(seed);
    let mut bench = furnished();
    bench
        .others
        .push(("inner", basics::composition(json!({ "duration": 3 }))));
    let (mut replica, mut effective) = (bench.timeline.clone(), BTreeSet::new());
    for _ in 0..100 {
        let view = bench.view();
        bench.owner = pick(rng, &[None, None, None, Some("a"), Some("b")]).flatten();
        bench.playhead = f64::from(rng.u8(..3));
        bench.last = Change::default();
        match rng.u8(..100) {
            0 => bench.change(|tx| tx.remove_owned("a")),
            1 => bench.change(|tx| tx.release_owned("b")),
            _ if bench.timeline.clips.len() > 5 => {
                let id = rng.choice(bench.timeline.clips.keys()).unwrap().clone();
                bench.change(|tx| tx.remove_clips(&[id]));
            }
            2..20 => {
                let patch = random_patch(rng, &view);
                let accepted = bench.try_patch(PatchMode::JsonPatch, &patch).is_ok();
                effective.extend(accepted.then_some("a patch"));
                bench.last.patch = if accepted {
                    patch.to_string()
                } else {
                    String::new()
                };
            }
            _ => {
                let (tool, schema) = tools::TOOLS
                    .iter()
                    .zip(schemas)
                    .nth(rng.usize(..schemas.len()))
                    .unwrap();
                let mut author = Author {
                    rng,
                    view: &view,
                    clip: String::new(),
                };
                for _ in 0..3 {
                    author.clip = author.key_of("clips").unwrap_or_default();
                    let mut args = author.object("", schema);
                    let mut attempt = || {
                        let error = bench.try_call(tool.name, &args).err()?;
                        author.repair(&mut args, schema, &error)
                    };
                    (0..6).try_for_each(|_| attempt());
                    if !bench.last.is_empty() {
                        effective.insert(tool.name);
                        break;
                    }
                }
            }
        }
        if !bench.last.is_empty() {
            patched(
                &mut replica,
                PatchMode::JsonPatch,
                &Json::parse(&bench.last.patch).unwrap(),
            )
            .unwrap();
        }
        match bench.try_frame(rng.f64() * 5.0) {
            Ok(frame) => {
                let frame = format!("{frame:?}");
                assert!(!frame.contains("NaN") && !frame.contains("inf"), "{frame}");
            }
            Err(error) => {
                assert!(["FRAME_TOO_COMPLEX", "COMPOSITION_NOT_FOUND"].contains(&error.reason()))
            }
        }
    }
    assert_same(&replica, &bench.timeline);
    effective
}

/// `SCENED_SEEDS` asks for a longer run.
#[test]
fn random_sessions_stay_valid_and_replay() {
    let seeds = std::env::var("SCENED_SEEDS").map_or(6, |count| count.parse().unwrap());
    let schemas: Vec<_> = tools::TOOLS
        .iter()
        .map(|tool| (tool.input_schema)())
        .collect();
    let mut effective = BTreeSet::new();
    for seed in 0..seeds {
        println!("seed {seed}");
        effective.extend(session(seed, &schemas));
    }
    let names = tools::TOOLS.iter().map(|tool| tool.name).chain(["a patch"]);
    // Only getTimelineState never changes anything, but a short run misses others too.
    let idle: Vec<_> = names.filter(|name| !effective.contains(name)).collect();
    assert!(
        idle.len() <= if seeds < 100 { 12 } else { 1 },
        "these never changed anything: {idle:?}"
    );
}

impl Item for u16 {}

#[test]
fn a_list_agrees_with_a_vector_and_its_steps_lead_from_old_to_new() {
    let mut rng = Rng::with_seed(1);
    let (mut list, mut model) = (List::new(), Vec::new());
    for round in 0..1500 {
        let (old, mut replayed) = (list.clone(), model.clone());
        for _ in 0..rng.u8(1..6) {
            let (index, value) = (rng.usize(..=model.len()), rng.u16(..));
            if rng.u32(..1500) > round {
                list.insert(index, value);
                model.insert(index, value);
            } else {
                assert_eq!(
                    list.remove(index),
                    (index < model.len()).then(|| model.remove(index))
                );
            }
        }
        assert!(list.iter().eq(&model) && list.len() == model.len());
        for step in old.steps_to(&list) {
            match step {
                Step::Insert(index, value) => replayed.insert(index, *value),
                Step::Remove(index, _) => _ = replayed.remove(index),
                Step::Update(index, _, value) => replayed[index] = *value,
            }
        }
        assert_eq!(replayed, model);
    }
}
