//! Every call in these tests goes through [`Bench`], which also checks that its patch, its
//! inverse and the indexes are right, and that a failure changes nothing.

mod basics;
mod docs;
mod editing;
mod evaluation;
mod figures;
mod graphs;
mod hints;
mod keyframes;
mod motion;
mod patches;
mod random;
mod text_and_masks;

use serde_json::{Value, json};

use super::evaluate::frame::{Content, Layer};
use super::{Change, Context, Frame, Timeline, Transaction, evaluate, tools};
use crate::document::{Document, Draft, Json, Limits, PatchMode, Patcher, Trail};
use crate::error::{Error, Result};

#[derive(Clone)]
struct Bench {
    timeline: Timeline,
    others: Vec<(&'static str, Timeline)>,
    playhead: f64,
    owner: Option<&'static str>,
    revision: u64,
    last: Change,
}

fn to_json(value: &Value) -> Json {
    Json::parse(&value.to_string()).unwrap()
}

fn patched(timeline: &mut Timeline, mode: PatchMode, patch: &Json) -> Result<Trail> {
    Draft::run(timeline, Limits::default(), |draft| {
        mode.patch(draft, patch)
    })
}

fn view(timeline: &Timeline) -> Value {
    serde_json::from_str(&timeline.to_text()).unwrap()
}

/// Applies a patch as a client would, with another implementation of the standard.
fn client_applies(mut view: Value, patch: &str) -> Value {
    let patch: json_patch::Patch = serde_json::from_str(patch).unwrap();
    json_patch::patch(&mut view, &patch).unwrap();
    view
}

#[track_caller]
fn assert_same(actual: &Timeline, expected: &Timeline) {
    assert_eq!(actual.to_text(), expected.to_text());
    assert_eq!(actual.size(), actual.to_text().len());
    assert_eq!(actual.index, expected.index);
    assert!(actual.pending.is_none());
}

/// Opening checks everything from scratch, and builds the indexes anew.
#[track_caller]
fn assert_sound(timeline: &Timeline) {
    let reopened = Timeline::open(&Json::parse(&timeline.to_text()).unwrap());
    assert_same(timeline, &reopened.unwrap());
}

#[track_caller]
fn assert_replays(from: &Timeline, patch: &str, to: &Timeline) {
    let mut replayed = from.clone();
    let trail = patched(
        &mut replayed,
        PatchMode::JsonPatch,
        &Json::parse(patch).unwrap(),
    );
    assert!(!trail.unwrap().was_normalized(), "{patch}");
    assert_same(&replayed, to);
    assert_eq!(client_applies(view(from), patch), view(to));
}

impl Bench {
    fn new() -> Self {
        Self {
            timeline: Timeline::first(),
            others: Vec::new(),
            playhead: 0.0,
            owner: None,
            revision: 1,
            last: Change::default(),
        }
    }

    fn edit<T>(&mut self, change: impl FnOnce(&mut Transaction) -> Result<T>) -> Result<T> {
        let before = self.timeline.clone();
        let others = &self.others;
        let context = Context {
            playhead: self.playhead,
            owner: self.owner,
            revision: self.revision,
            compositions: &|id| others.iter().find(|other| other.0 == id).map(|o| &o.1),
            ..Context::default()
        };
        let outcome = self.timeline.edit(context, change);
        let (value, change) = outcome.inspect_err(|_| assert_same(&self.timeline, &before))?;
        assert_sound(&self.timeline);
        assert_replays(&before, &change.patch, &self.timeline);
        assert_replays(&self.timeline, &change.inverse, &before);
        self.revision += u64::from(!change.is_empty());
        self.last = change;
        Ok(value)
    }

    fn change(&mut self, change: impl FnOnce(&mut Transaction)) {
        let edited = self.edit(|tx| {
            change(tx);
            Ok(())
        });
        edited.unwrap();
    }

    fn try_call(&mut self, name: &str, args: &Value) -> Result<Value> {
        let tool = tools::find(name).unwrap();
        let result = json!(self.edit(|tx| (tool.run)(tx, &to_json(args)))?);
        for field in result.as_object().unwrap().keys() {
            let common = field.starts_with("stateRevision") || field == "entities";
            let documented = tool.description.contains(&format!("`{field}`"));
            assert!(common || documented, "{name} does not document {field}");
        }
        if let Some(after) = result.get("stateRevisionAfter") {
            assert_eq!(after, self.revision);
        }
        Ok(result)
    }

    #[track_caller]
    fn call(&mut self, name: &str, args: Value) -> Value {
        match self.try_call(name, &args) {
            Ok(result) => result,
            Err(error) => panic!("{name} failed: {error}"),
        }
    }

    /// Calls a tool that creates a clip, and returns the id.
    #[track_caller]
    fn clip(&mut self, name: &str, args: Value) -> String {
        self.call(name, args)["clipId"].as_str().unwrap().into()
    }

    #[track_caller]
    fn solid(&mut self, start: f64, duration: f64) -> String {
        self.clip(
            "createSolidClip",
            json!({ "start": start, "duration": duration }),
        )
    }

    /// `expected` is the reason and the path, with a space between.
    #[track_caller]
    fn fails(&mut self, name: &str, args: Value, expected: &str) -> Error {
        let error = self.try_call(name, &args).unwrap_err();
        let path = error.detail("path").unwrap_or_default();
        assert_eq!(format!("{} {path}", error.reason()), expected, "{error}");
        error
    }

    fn try_patch(&mut self, mode: PatchMode, patch: &Value) -> Result<()> {
        let before = self.timeline.clone();
        let outcome = patched(&mut self.timeline, mode, &to_json(patch));
        let trail = outcome.inspect_err(|_| assert_same(&self.timeline, &before))?;
        assert_sound(&self.timeline);
        assert_replays(&before, &trail.strict_delta(&self.timeline), &self.timeline);
        let mut undone = self.timeline.clone();
        trail.take_back(&mut undone).unwrap();
        assert_same(&undone, &before);
        self.revision += 1;
        Ok(())
    }

    #[track_caller]
    fn merge(&mut self, patch: Value) {
        self.try_patch(PatchMode::MergePatch, &patch).unwrap();
    }

    #[track_caller]
    fn frame(&self, time: f64) -> Frame {
        self.try_frame(time).unwrap()
    }

    fn try_frame(&self, time: f64) -> Result<Frame> {
        let find = |id: &str| Some(&self.others.iter().find(|other| other.0 == id)?.1);
        evaluate(&self.timeline, time, &find)
    }

    /// The top layer.
    #[track_caller]
    fn layer(&self, time: f64) -> Layer {
        self.frame(time).layers.pop().unwrap()
    }

    /// Calls a tool on a clip.
    #[track_caller]
    fn on(&mut self, clip: &str, name: &str, mut args: Value) -> Value {
        args["clipId"] = clip.into();
        self.call(name, args)
    }

    #[track_caller]
    fn fails_on(&mut self, clip: &str, name: &str, mut args: Value, expected: &str) -> Error {
        args["clipId"] = clip.into();
        self.fails(name, args, expected)
    }

    fn view(&self) -> Value {
        view(&self.timeline)
    }

    fn json_of(&self, clip: &str) -> Value {
        self.view()["clips"][clip].take()
    }
}

#[track_caller]
fn assert_near<const N: usize>(actual: [f64; N], expected: [f64; N]) {
    let near = actual
        .iter()
        .zip(expected)
        .all(|(a, b)| (a - b).abs() < 1e-3);
    assert!(near, "expected {expected:?}, not {actual:?}");
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// Every member of `expected` is in `actual`, at any depth. Numbers may differ by rounding.
#[track_caller]
fn assert_has(actual: &Value, expected: Value) {
    fn has(actual: &Value, expected: &Value) -> bool {
        match (actual, expected) {
            (Value::Object(_), Value::Object(members)) => {
                members.iter().all(|(key, value)| has(&actual[key], value))
            }
            (Value::Array(a), Value::Array(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| has(a, b))
            }
            (Value::Number(a), Value::Number(b)) => {
                (a.as_f64().unwrap() - b.as_f64().unwrap()).abs() < 1e-9
            }
            _ => actual == expected,
        }
    }
    assert!(has(actual, &expected), "expected {expected}\nin {actual}");
}
