//! `EditorService`, and the shorthands that its tests share.

mod complete;
mod feedback;
mod fixtures;
mod live;
mod nodes;
mod ownership;
mod pressure;
mod resume;
mod tools;
mod undo;

use scened_client::proto::stream_editor_response::Event;
use scened_client::proto::{
    BlockSummary, PatchMode, Problem, RecordResult, RecordStatus, RunEditorStreamRequest,
    RunEditorStreamResponse, RunSummary, StreamEditorRequest, run_editor_stream_request::Source,
};
use scened_client::{Run, Session};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::Code;

use crate::daemon::Daemon;
use crate::helpers::*;

const INTRO: &str = r#"Here is the intro.

```ms-scene-v1
{"op":"begin","schemaVersion":1,"scene":"Intro"}
{"op":"tool","seq":1,"ref":"fx","tool":"createTrack","args":{"type":"video","name":"Intro FX ✨"}}
{"op":"tool","seq":2,"ref":"hero","tool":"createRig","args":{"trackId":{"$ref":"fx","field":"trackId"},"start":0,"duration":4,"params":{"scale":0.8}}}
{"op":"tool","seq":3,"tool":"addActionClip","args":{"figure":{"$ref":"hero","field":"figure"},"action":"walk","start":0.2,"duration":2}}
{"op":"tool","seq":4,"tool":"addKeyframe","args":{"clipId":{"$ref":"hero","field":"clipId"},"keys":{"opacity":[[0,0],[0.4,1,"ease-out"]]}}}
{"op":"end","lastSeq":4}
```
Enjoy.
"#;

const END: &str = "{\"op\":\"end\"}\n```\n";

fn begin(scene: &str) -> String {
    begin_with(json!({"scene": scene}))
}

/// The start of a block, whose format follows from the `fields` of its `begin` record.
fn begin_with(mut fields: Value) -> String {
    let format = match (fields.get("scene"), fields.get("clipId")) {
        (Some(_), _) => "ms-scene-v1",
        (_, Some(_)) => "ms-nodegraph-v1",
        _ => "scened-v1",
    };
    (fields["op"], fields["schemaVersion"]) = (json!("begin"), json!(1));
    format!("```{format}\n{fields}\n")
}

fn record(seq: usize, tool: &str, args: Value) -> String {
    format!(
        "{}\n",
        json!({"op": "tool", "seq": seq, "tool": tool, "args": args})
    )
}

fn block(begin: String, calls: &[(&str, Value)]) -> String {
    let records = calls
        .iter()
        .zip(1..)
        .map(|((tool, args), seq)| record(seq, tool, args.clone()));
    begin + &records.collect::<String>() + END
}

fn from(seq: usize, field: &str) -> Value {
    json!({"$ref": format!("s{seq}"), "field": field})
}

/// A track, a solid clip called `clip` on it, and a marker.
fn small_calls(clip: &str) -> [(&'static str, Value); 3] {
    [
        ("createTrack", json!({"type": "video"})),
        (
            "createSolidClip",
            json!({"trackId": from(1, "trackId"), "name": clip}),
        ),
        ("addMarker", json!({"time": 1})),
    ]
}

fn small_scene(scene: &str, clip: &str) -> String {
    block(begin(scene), &small_calls(clip))
}

/// The events of a stream, by kind.
#[derive(Debug, Default, PartialEq)]
struct Transcript {
    records: Vec<RecordResult>,
    problems: Vec<Problem>,
    blocks: Vec<BlockSummary>,
    chat: String,
    summary: RunSummary,
}

impl Transcript {
    /// For each record, "ok" or the reason why it did not run.
    fn outcomes(&self) -> Vec<&str> {
        self.records.iter().map(outcome).collect()
    }
}

fn outcome(record: &RecordResult) -> &str {
    assert_eq!(
        record.problem.is_none(),
        record.status() == RecordStatus::Executed
    );
    record
        .problem
        .as_ref()
        .map_or("ok", |problem| &problem.reason)
}

fn field(record: &RecordResult, name: &str) -> String {
    parse(record.result_json())[name]
        .as_str()
        .unwrap()
        .to_owned()
}

/// A stream whose text the test writes as it goes.
struct Live {
    deltas: mpsc::UnboundedSender<Vec<u8>>,
    run: Run,
    step_id: String,
}

impl Live {
    async fn open(session: &Session) -> Self {
        Self::open_with(session, StreamEditorRequest::default()).await
    }

    async fn resumable(session: &Session, stream_id: &str) -> Self {
        let first = StreamEditorRequest {
            stream_id: stream_id.into(),
            ..Default::default()
        };
        Self::open_with(session, first).await
    }

    async fn open_with(session: &Session, first: StreamEditorRequest) -> Self {
        let (deltas, receiver) = mpsc::unbounded_channel::<Vec<u8>>();
        let run = session.stream_with(first, UnboundedReceiverStream::new(receiver));
        let mut run = run.await.unwrap();
        let Some(Event::Started(started)) = next_event(&mut run).await.unwrap() else {
            panic!("the stream did not start");
        };
        let step_id = started.step_id;
        Self {
            deltas,
            run,
            step_id,
        }
    }

    fn send(&self, text: impl Into<Vec<u8>>) {
        // A stream that has failed takes no more, and its next event says so.
        let _ = self.deltas.send(text.into());
    }

    async fn next_record(&mut self) -> RecordResult {
        loop {
            if let Event::Record(record) = next_event(&mut self.run).await.unwrap().unwrap() {
                return record;
            }
        }
    }

    async fn write(&mut self, text: impl Into<Vec<u8>>) -> RecordResult {
        self.send(text);
        self.next_record().await
    }

    /// Half-closes, and reads the remaining events.
    async fn close(mut self) -> scened_client::Result<Transcript> {
        drop(self.deltas);
        let mut transcript = Transcript::default();
        loop {
            match next_event(&mut self.run).await?.expect("no summary came") {
                Event::Record(record) => transcript.records.push(record),
                Event::Problem(problem) => transcript.problems.push(problem),
                Event::BlockFinished(block) => transcript.blocks.push(block),
                Event::Chat(text) => transcript.chat += &text,
                Event::Started(_) | Event::BlockStarted(_) => {}
                Event::Finished(summary) => {
                    assert_eq!(next_event(&mut self.run).await?, None);
                    return Ok(Transcript {
                        summary,
                        ..transcript
                    });
                }
            }
        }
    }

    async fn finish(self, text: impl Into<Vec<u8>>) -> Transcript {
        self.send(text);
        self.close().await.unwrap()
    }
}

async fn next_event(run: &mut Run) -> scened_client::Result<Option<Event>> {
    tokio::time::timeout(PATIENCE, run.next()).await.unwrap()
}

async fn stream(session: &Session, text: impl Into<Vec<u8>>) -> Transcript {
    Live::open(session).await.finish(text).await
}

/// Runs a complete text, all of which must succeed.
async fn run(session: &Session, text: impl Into<String>) -> RunEditorStreamResponse {
    let response = session.run(text).await.unwrap();
    assert!(
        response.accepted && response.problems.is_empty(),
        "{:#?}",
        response.problems
    );
    assert_eq!(response.summary.as_ref().unwrap().feedback, "");
    response
}

async fn call(session: &Session, tool: &str, args: Value) -> Value {
    session.call(tool, &args).await.unwrap().result
}

async fn timeline(session: &Session) -> Value {
    content(session, "comp-1").await
}

async fn clip_names(session: &Session) -> Vec<String> {
    let timeline = timeline(session).await;
    let clips = timeline["clips"].as_object().unwrap().values();
    let mut names: Vec<_> = clips
        .map(|clip| clip["name"].as_str().unwrap().to_owned())
        .collect();
    names.sort();
    names
}

/// How many tracks, clips and markers there are.
fn counts(timeline: &Value) -> [usize; 3] {
    ["tracks", "clips", "markers"].map(|kind| timeline[kind].as_object().unwrap().len())
}

fn by_name(scene: &str) -> RunEditorStreamRequest {
    RunEditorStreamRequest {
        source: Some(Source::Scene(scene.into())),
        ..Default::default()
    }
}

fn of_text(text: impl Into<String>) -> RunEditorStreamRequest {
    RunEditorStreamRequest {
        source: Some(Source::Text(text.into())),
        ..Default::default()
    }
}

/// The text of the session's first stored stream.
async fn stored_text(session: &Session) -> String {
    let listed = call(session, "listScenes", json!({})).await;
    let stored = content(session, listed["scenes"][0]["documentId"].as_str().unwrap()).await;
    stored["stream"].as_str().unwrap().to_owned()
}

/// A timeline as sorted lines, with each generated id cut down to its kind.
fn without_ids(timeline: &Value) -> Vec<String> {
    fn lines(path: &str, value: &Value, out: &mut Vec<String>) {
        match value {
            Value::Object(members) => members
                .iter()
                .for_each(|(key, it)| lines(&format!("{path}/{key}"), it, out)),
            Value::Array(items) => items
                .iter()
                .enumerate()
                .for_each(|(at, it)| lines(&format!("{path}/{at}"), it, out)),
            scalar => out.push(format!("{path}={scalar}")),
        }
    }
    let is_generated = |part: &str| {
        let word = part.trim_end_matches(|c: char| !c.is_alphanumeric());
        word.len() >= 7
            && word
                .bytes()
                .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
    };
    let mut all = Vec::new();
    lines("", timeline, &mut all);
    for line in &mut all {
        let mut after_dash = false;
        let parts = line.split_inclusive(|c: char| !c.is_alphanumeric());
        let kept = parts.filter(|part| {
            !(std::mem::replace(&mut after_dash, part.ends_with('-')) && is_generated(part))
        });
        *line = kept.collect();
    }
    all.sort();
    all
}
