//! Writes, streams and watches across lost connections and restarts.

use scened_client::Run;
use scened_client::proto::stream_editor_response::Event;
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;

use super::*;

const TEXT: &str = r#"Voilà, 場面 one:
```ms-scene-v1
{"op":"begin","schemaVersion":1,"scene":"A"}
{"op":"tool","seq":1,"tool":"addMarker","args":{"time":1}}
{"op":"tool","seq":2,"tool":"addMarker","args":{"tme":2}}
{"op":"tool","seq":3,"tool":"addMarker",}
stray prose
{"op":"tool","seq":4,"tool":"addMarker","args":{"time":4}}
{"op":"end","lastSeq":4}
```
Ça y est ✨
"#;

/// A stream whose text the test writes, and all that its caller has been given.
struct Listener {
    deltas: Option<mpsc::UnboundedSender<Vec<u8>>>,
    run: Run,
    /// The kinds of the events, with the chat between them.
    heard: String,
    step_ids: Vec<String>,
}

impl Listener {
    async fn open(session: &Session) -> Self {
        let (deltas, receiver) = mpsc::unbounded_channel();
        let first = StreamEditorRequest {
            echo_chat: true,
            ..Default::default()
        };
        let run = session.stream_with(first, UnboundedReceiverStream::new(receiver));
        Self {
            deltas: Some(deltas),
            run: run.await.unwrap(),
            heard: String::new(),
            step_ids: Vec::new(),
        }
    }

    fn send(&self, text: impl Into<Vec<u8>>) {
        self.deltas.as_ref().unwrap().send(text.into()).unwrap();
    }

    async fn listen(&mut self) {
        let event = self.run.next().await.unwrap().expect("the stream ended");
        self.heard += &match event {
            Event::Chat(text) => text,
            Event::Record(it) => format!("<{} {:?}>", it.seq, it.status()),
            Event::Problem(it) => format!("<{}>", it.reason),
            Event::BlockStarted(_) => "<block>".into(),
            Event::BlockFinished(it) => format!("<complete {}>", it.complete),
            Event::Started(it) => {
                self.step_ids.push(it.step_id);
                "<started>".into()
            }
            Event::Finished(it) => {
                self.step_ids.push(it.step_id);
                format!("<finished {} {} {}>", it.executed, it.failed, it.skipped)
            }
        };
    }

    async fn until(&mut self, mark: &str) {
        while !self.heard.contains(mark) {
            soon(self.listen()).await;
        }
    }

    async fn finish(mut self, session: &Session) -> String {
        self.deltas = None;
        self.until("<finished 2 1 1>").await;
        assert_eq!(self.run.next().await.unwrap(), None);
        assert_eq!(self.step_ids[0], self.step_ids[1]);
        let markers = &content(session, "comp-1").await["markers"];
        assert_eq!(markers.as_object().unwrap().len(), 2);
        self.heard
    }
}

async fn undisturbed(daemon: &Daemon) -> String {
    let session = daemon.session("undisturbed").await;
    let listener = Listener::open(&session).await;
    listener.send(TEXT);
    listener.finish(&session).await
}

#[tokio::test]
async fn a_stream_goes_on_through_crashes_and_shutdowns() {
    let mut daemon = Daemon::start();
    let session = patient(&daemon.address).await;
    let mut listener = Listener::open(&session).await;
    let mut rest = TEXT;
    // The first stop comes before anything has been journaled.
    for (stop, mark, clean) in [
        ("面", "場", false),
        ("\"seq\":2", "<1 Executed>", true),
        ("\"time\":4", "<3 Skipped>", false),
        ("est", "Ça y", false),
    ] {
        let (part, after) = rest.split_at(rest.find(stop).unwrap());
        listener.send(part);
        listener.until(mark).await;
        rest = after;
        if clean {
            daemon.stop().await;
        }
        daemon.restart_in_place();
    }
    listener.send(rest);
    assert_eq!(listener.finish(&session).await, undisturbed(&daemon).await);
}

#[tokio::test]
async fn a_stream_gives_each_event_once_wherever_it_is_cut() {
    let daemon = Daemon::start();
    let relay = Relay::to(&daemon.address).await;
    let expected = undisturbed(&daemon).await;
    for seed in 0..8 {
        let mut random = fastrand::Rng::with_seed(seed);
        let client = patient(&relay.address).await.client().clone();
        let session = client.session(format!("s{seed}"));
        let mut listener = Listener::open(&session).await;
        for part in TEXT.as_bytes().chunks(random.usize(5..60)) {
            listener.send(part);
            // This also cancels reads, at any point of a reconnection.
            let a_while = Duration::from_millis(random.u64(0..30));
            while tokio::time::timeout(a_while, listener.listen())
                .await
                .is_ok()
            {}
            if random.u8(0..4) == 0 {
                relay.cut();
            }
        }
        assert_eq!(listener.finish(&session).await, expected, "seed {seed}");
    }
    assert!(relay.connections() > 12);
}

#[tokio::test]
async fn a_write_whose_answer_is_lost_applies_once() {
    let daemon = Daemon::start();
    let (relay, observer) = (Relay::to(&daemon.address).await, daemon.session("s").await);
    let session = patient(&relay.address).await;
    session.create_as("doc", "text", &"").await.unwrap();

    relay.go_deaf_after(0);
    let patch = json!({"": "once"});
    let (answer, ()) = tokio::join!(session.patch("doc", PatchMode::Append, &patch), async {
        eventually(async || content(&observer, "doc").await == "once").await;
        relay.cut();
    });
    assert_eq!((answer.unwrap().version, relay.connections()), (2, 2));
    assert_eq!(content(&observer, "doc").await, "once");
}

#[tokio::test]
async fn a_watch_skips_and_repeats_nothing_across_restarts() {
    let mut daemon = Daemon::start();
    let session = patient(&daemon.address).await;
    count_to(&session, 1).await;
    let mut watch = session.watch(WatchView::Content, None).await.unwrap();
    assert_eq!(next_snapshot(&mut watch).await.revision, 1);
    for version in 2..=7_u64 {
        let patch = session.patch("n", PatchMode::Replace, &version);
        assert_eq!(patch.await.unwrap().version, version);
        // Every other commit is still unread when the server goes.
        if version % 2 == 1 {
            assert_eq!(next_commit(&mut watch).await.revision, version - 1);
            assert_eq!(next_commit(&mut watch).await.revision, version);
        }
        if version % 3 == 0 {
            daemon.stop().await;
        }
        daemon.restart_in_place();
    }
    assert!(session.delete_session().await.unwrap());
    let mut watch = session.watch(WatchView::Content, Some(7)).await.unwrap();
    assert_eq!(next_snapshot(&mut watch).await.scenes, []);
}

#[tokio::test]
async fn a_snapshot_that_is_cut_comes_again_whole() {
    let daemon = Daemon::start();
    let relay = Relay::to(&daemon.address).await;
    let session = patient(&relay.address).await;
    for _ in 0..4 {
        session.create("text", &"-".repeat(400_000)).await.unwrap();
    }
    relay.go_deaf_after(600_000);
    let mut watch = session.watch(WatchView::Patch, None).await.unwrap();
    let (snapshot, ()) = tokio::join!(next_snapshot(&mut watch), async {
        eventually(async || relay.is_deaf()).await;
        relay.cut();
    });
    assert_eq!((snapshot.scenes.len(), snapshot.more), (4, false));
    assert_eq!(relay.connections(), 2);

    session.delete_session().await.unwrap();
    assert_eq!(soon(watch.next()).await.unwrap_err().code(), Code::NotFound);
}

#[tokio::test]
async fn patience_has_an_end() {
    let mut daemon = Daemon::start();
    let client = Client::connect(&daemon.address).await.unwrap();
    let session = client.retry_for(Duration::from_millis(200)).session("s");
    let mut watch = session.watch(WatchView::Patch, Some(0)).await.unwrap();
    let mut listener = Listener::open(&session).await;
    listener.until("<started>").await;
    daemon.kill();
    let errors = [
        soon(session.list()).await.unwrap_err(),
        soon(watch.next()).await.unwrap_err(),
        soon(listener.run.next()).await.unwrap_err(),
    ];
    for error in errors {
        assert_eq!(error.code(), Code::Unavailable, "{error}");
    }
}
