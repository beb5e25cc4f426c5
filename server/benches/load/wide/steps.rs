//! What each step of `rows.txt` does. A step that fails ends the benchmark.

use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use axum::http;
use http_body_util::BodyExt;
use prost::Message;
use scened_client::proto::run_editor_stream_request::Source;
use scened_client::proto::watch_scenes_response::Update;
use scened_client::proto::{call_tool_request::ArgsForm, create_scene_request::ContentForm};
use scened_client::proto::{patch_scene_request::PatchForm, *};
use scened_client::{Request, Session};

use super::world::{AGENT, MAIN, World};

const READ: &str = "GetScene scene 0";
const WRITE: &str = r#"PatchScene scene SHALLOW_MERGE {"n":$n}"#;
const COMMAND: &str = r#"scened patch scene {"n":$n}"#;

#[derive(Clone, Copy)]
pub struct Sample {
    pub seconds: f64,
    /// Sent and received.
    pub bytes: usize,
    /// The plainest step of its kind.
    pub plain: &'static str,
}

type Traffic = (usize, &'static str);

macro_rules! new {
    ($message:path $(, $field:ident: $value:expr)*) => {{
        #[allow(unused_mut, reason = "some are given no fields")]
        let mut message = <$message>::default();
        $(message.$field = $value.into();)*
        message
    }};
}

/// Answers are not parsed, so that an unoptimised client adds little.
async fn send<R>(session: &Session, mut request: R) -> (R::Response, Traffic)
where
    R: Request<Response: Message> + Message,
{
    let plain = request.request_id().map_or(READ, |_| WRITE);
    let sent = request.encoded_len();
    let response = session.send(request).await.unwrap();
    let bytes = sent + response.encoded_len();
    (response, (bytes, plain))
}

impl World {
    /// Starts in the main session, and deletes any other that it goes to.
    pub async fn play(&mut self, steps: &[&str]) -> Vec<Sample> {
        static ROUND: AtomicU64 = AtomicU64::new(1);
        let round = ROUND.fetch_add(1, Ordering::Relaxed);
        self.values.insert("n".into(), round.to_string());
        let (mut id, other) = (MAIN, &*format!("round-{round}"));
        let mut samples = Vec::new();
        for step in steps {
            let words = Vec::from_iter(step.split(' ').map(|word| self.fill_in(word)));
            let words = Vec::from_iter(words.iter().map(String::as_str));
            let session = self.client.session(id).agent(AGENT);
            let started = Instant::now();
            let (bytes, plain) = match words[..] {
                ["new"] => (0, READ),
                ["ForkSession"] => {
                    let request = new!(ForkSessionRequest, new_session_id: other);
                    send(&session, request).await.1
                }
                ["scened", "fork"] => self.command(id, &["fork", other]),
                ["scened", "serve"] => {
                    self.daemon.launch();
                    self.client = self.daemon.client().await;
                    (0, COMMAND)
                }
                ["stop"] => (self.daemon.stop().await, (0, COMMAND)).1,
                ["scened", ref arguments @ ..] => self.command(id, arguments),
                ["mcp", tool, args] => self.mcp(id, tool, args).await,
                _ => self.rpc(&session, &words).await,
            };
            let seconds = started.elapsed().as_secs_f64();
            samples.push(Sample {
                seconds,
                bytes,
                plain,
            });
            if matches!(words[..], ["new" | "ForkSession"] | ["scened", "fork"]) {
                id = other;
            }
        }
        if id != MAIN {
            self.client.session(id).delete_session().await.unwrap();
        }
        samples
    }

    fn fill_in(&self, word: &str) -> String {
        let mut pieces = word.split('$');
        let mut text = pieces.next().unwrap().to_owned();
        for piece in pieces {
            let end = piece.find(|c: char| !c.is_alphabetic() && c != '.');
            let (name, rest) = piece.split_at(end.unwrap_or(piece.len()));
            text.extend([self.values.get(name).expect(word), rest]);
        }
        text
    }

    async fn rpc(&mut self, session: &Session, words: &[&str]) -> Traffic {
        macro_rules! call {
            ($($request:tt)*) => { send(session, new!($($request)*)).await.1 };
        }
        let text = |at: usize| words.get(at).map_or(String::new(), |word| word.to_string());
        let number = |at: usize| words.get(at).and_then(|word| word.parse::<u64>().ok());
        let option = |prefix: &str, at: usize| format!("{prefix}_{}", words[at]);
        match words[0] {
            "CreateScene" => call!(CreateSceneRequest,
                content_form: ContentForm::ContentJson(text(1)), scene_id: text(2), schema: text(3)),
            "PatchScene" => call!(PatchSceneRequest, scene_id: text(1),
                mode: PatchMode::from_str_name(&option("PATCH_MODE", 2)).unwrap(),
                patch_form: PatchForm::PatchJson(text(3)), base_version: number(4)),
            "GetScene" => call!(GetSceneRequest, scene_id: text(1),
                history_limit: number(2).map(|limit| limit as u32), version: number(3)),
            "ListScenes" => call!(ListScenesRequest, revision: number(1)),
            "DeleteScene" => call!(DeleteSceneRequest, scene_id: text(1)),
            "ApplyChanges" => {
                let patch = new!(change::Patch, scene_id: text(2),
                    patch_form: change::patch::PatchForm::PatchJson(text(3)));
                let change = new!(Change, kind: change::Kind::Patch(patch));
                call!(ApplyChangesRequest, changes: vec![change; number(1).unwrap() as usize])
            }
            "ListSceneEvents" => call!(ListSceneEventsRequest, scene_id: text(1),
                after_sequence: number(2).unwrap(), page_size: number(3).unwrap() as u32),
            "RevertScene" => {
                call!(RevertSceneRequest, scene_id: text(1), version: number(2).unwrap())
            }
            "RevertSession" => call!(RevertSessionRequest, revision: number(1).unwrap()),
            "ListSessions" => call!(ListSessionsRequest),
            "CompactSession" => call!(CompactSessionRequest, before_revision: number(1)),
            "DeleteSession" => call!(DeleteSessionRequest),
            "ListTools" => call!(ListToolsRequest),
            "GetStreamProtocol" => call!(GetStreamProtocolRequest),
            "ListSceneStreams" => call!(ListSceneStreamsRequest),
            "Undo" => call!(UndoRequest, step_id: text(1)),
            "Redo" => call!(RedoRequest),
            "RenderFrame" => call!(RenderFrameRequest, time: 9, width: 960_u32, version: number(2),
                format: ImageFormat::from_str_name(&option("IMAGE_FORMAT", 1)).unwrap()),
            "CallTool" => {
                let args = ArgsForm::ArgsJson(text(2));
                let request = new!(CallToolRequest, tool: text(1), args_form: args);
                let (answer, (bytes, _)) = send(session, request).await;
                if let Some(name) = words.get(3) {
                    self.remember(name, answer.result_json());
                }
                (
                    bytes,
                    if answer.step_id.is_empty() {
                        READ
                    } else {
                        WRITE
                    },
                )
            }
            "RunEditorStream" => {
                let source = match words[1] {
                    "scene" => Source::Scene(text(2)),
                    _ => Source::Text(text(2)),
                };
                let request =
                    new!(RunEditorStreamRequest, source: source, dry_run: words[1] == "dry");
                let (report, traffic) = send(session, request).await;
                assert_eq!(report.summary.unwrap().feedback, "");
                traffic
            }
            "StreamEditor" => {
                let deltas = words[1].as_bytes().chunks(number(2).unwrap() as usize);
                let deltas = tokio_stream::iter(Vec::from_iter(deltas.map(Vec::from)));
                let first = new!(StreamEditorRequest, stream_id: text(3));
                let mut run = session.stream_with(first, deltas).await.unwrap();
                let mut bytes = words[1].len();
                while let Some(event) = run.next().await.unwrap() {
                    bytes += event.encoded_len();
                    if let stream_editor_response::Event::Finished(summary) = event {
                        assert_eq!(summary.feedback, "");
                    }
                }
                (bytes, WRITE)
            }
            "WatchScenes" => {
                let view = WatchView::from_str_name(&option("WATCH_VIEW", 1)).unwrap();
                let request = new!(WatchScenesRequest,
                    view: view, after_revision: number(2), string_appends: true);
                let (mut watch, mut bytes) = (session.watch_with(request).await.unwrap(), 0);
                loop {
                    let update = watch.next().await.unwrap();
                    bytes += update.encoded_len();
                    if !matches!(update, Update::Commit(it) if Some(it.revision) < number(3)) {
                        break (bytes, READ);
                    }
                }
            }
            "ExportTimeline" => {
                let request = new!(ExportTimelineRequest, width: 320_u32, fps: 2,
                    format: ExportFormat::from_str_name(&option("EXPORT_FORMAT", 1)).unwrap(),
                    end: number(2).map(|seconds| seconds as f64));
                (
                    session.export(request, drop).await.unwrap().data.len(),
                    READ,
                )
            }
            other => panic!("there is no step {other}"),
        }
    }

    async fn mcp(&self, session_id: &str, tool: &str, args: &str) -> Traffic {
        let (method, params) = match tool.contains('/') {
            true => (tool, args.to_owned()),
            false => (
                "tools/call",
                format!(r#"{{"name":"{tool}","arguments":{args}}}"#),
            ),
        };
        let body = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{params}}}"#);
        let address = &self.daemon.address;
        let request = http::Request::post(format!("http://{address}/mcp?session={session_id}"))
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream");
        let response = self.http.request(request.body(body).unwrap()).await;
        let answer = response.unwrap().collect().await.unwrap().to_bytes();
        let answer = str::from_utf8(&answer).unwrap();
        let succeeded = answer.contains(r#""result":"#) && !answer.contains(r#""isError":true"#);
        assert!(succeeded, "{answer}");
        (args.len() + answer.len(), WRITE)
    }

    fn command(&self, session_id: &str, words: &[&str]) -> Traffic {
        let (mut command, mut input) = (crate::daemon::command(), tempfile::tempfile().unwrap());
        for word in words {
            match word.strip_prefix('<') {
                Some(text) => writeln!(input, "{text}").unwrap(),
                None => _ = command.arg(word),
            }
        }
        let sent = input.stream_position().unwrap() as usize;
        input.rewind().unwrap();
        let data_dir = self.daemon.data_dir();
        command.env_clear().env("SCENED_SESSION", session_id);
        command.current_dir(data_dir.parent().unwrap());
        match words[0] {
            "token" => command.env("SCENED_SECRET", "0123456789abcdef".repeat(4)),
            _ => command.env("SCENED_SERVER", &self.daemon.address),
        };
        command.stdin(input).stdout(Stdio::piped());
        let mut child = command.env("SCENED_LOG", "error").spawn().unwrap();
        let (mut output, mut printed) = (BufReader::new(child.stdout.take().unwrap()), Vec::new());
        if words[0] == "watch" {
            assert!(output.read_until(b'\n', &mut printed).unwrap() > 0);
            child.kill().unwrap();
        }
        output.read_to_end(&mut printed).unwrap();
        assert!(
            child.wait().unwrap().success() || words[0] == "watch",
            "{words:?}"
        );
        (sent + printed.len(), COMMAND)
    }
}
