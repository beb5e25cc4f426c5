//! `StreamEditor`, which etcd has no match for: one stream flat out, one record at a time,
//! and a thousand streams at a model's pace.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use prost::Message;
use scened_client::proto::stream_editor_request::Delta;
use scened_client::proto::stream_editor_response::Event;
use scened_client::proto::{RecordStatus, StreamEditorRequest, StreamEditorResponse};
use tokio::task::JoinSet;

use super::wire::{Answers, Requests, Rpc};
use crate::daemon::Daemon;
use crate::measure::*;
use crate::throughput::block;

async fn connect(daemon: &Daemon) -> Rpc {
    Rpc::connect(&daemon.address, "/scened.v1.EditorService/StreamEditor").await
}

async fn open(rpc: Rpc, session_id: String) -> (Requests, Answers) {
    let (mut requests, mut answers) = rpc.open().await;
    requests.send(&StreamEditorRequest {
        session_id,
        ..Default::default()
    });
    answers.next().await.unwrap();
    (requests, answers)
}

fn delta(bytes: &[u8]) -> StreamEditorRequest {
    StreamEditorRequest {
        delta: Some(Delta::Data(bytes.to_vec())),
        ..Default::default()
    }
}

/// Waits for the next record, which has to have run.
async fn result(answers: &mut Answers) {
    loop {
        let message = StreamEditorResponse::decode(answers.next().await.unwrap()).unwrap();
        if let Some(Event::Record(record)) = message.event {
            return assert_eq!(record.status(), RecordStatus::Executed);
        }
    }
}

/// Sends each record of a block as a delta, with at most `ahead` of them unanswered.
pub async fn records(daemon: &Daemon, count: usize, ahead: usize) -> Figures {
    let (mut requests, mut answers) = open(connect(daemon).await, "s".into()).await;
    let lines = block(count);
    requests.send(&delta(lines[0].as_bytes()));
    let (stopwatch, mut sent, mut waits) = (Stopwatch::start(daemon.pid()), Vec::new(), Vec::new());
    while waits.len() < count {
        while sent.len() < count.min(waits.len() + ahead) {
            sent.push(Instant::now());
            requests.send(&delta(lines[sent.len()].as_bytes()));
        }
        result(&mut answers).await;
        waits.push(sent[waits.len()].elapsed());
    }
    stopwatch.stop(waits)
}

/// A session and a stream for each of `count` models, which write 100 four-byte tokens a
/// second. A wait starts when the closing brace was due, so falling behind shows.
pub async fn crowd(daemon: Daemon, count: usize) -> Figures {
    // Long enough for a checkpoint of every session.
    const RECORDS: usize = 48;
    const TOKEN_BYTES: usize = 4;
    const TICKS_PER_TOKEN: usize = 10;
    const TICK: Duration = Duration::from_millis(1);
    let rpc = connect(&daemon).await;
    let lines = block(RECORDS);
    let text = lines[1..=RECORDS].concat();
    let tokens = Vec::from_iter(text.as_bytes().chunks(TOKEN_BYTES));
    let closes_record = |token: usize| {
        let ends = (token * TOKEN_BYTES + 1..).take(TOKEN_BYTES);
        ends.into_iter()
            .any(|next| text.as_bytes().get(next) == Some(&b'\n'))
    };

    let (mut models, mut readers) = (Vec::new(), JoinSet::new());
    for model in 0..count {
        let (mut requests, mut answers) = open(rpc.clone(), format!("s-{model}")).await;
        requests.send(&delta(lines[0].as_bytes()));
        let (braces, due) = mpsc::channel::<Instant>();
        // Models do not begin their replies together.
        models.push((requests, braces, model * 100 * TICKS_PER_TOKEN / count));
        readers.spawn(async move {
            let mut waits = Vec::new();
            for _ in 0..RECORDS {
                result(&mut answers).await;
                waits.push(due.try_recv().unwrap().elapsed());
            }
            (waits, answers)
        });
    }
    let (stopwatch, mut clock) = (Stopwatch::start(daemon.pid()), tokio::time::interval(TICK));
    for tick in 0..(100 + tokens.len()) * TICKS_PER_TOKEN {
        let due = clock.tick().await.into_std();
        for (requests, braces, first_tick) in &mut models {
            let Some(own) = tick.checked_sub(*first_tick) else {
                break;
            };
            let token = own / TICKS_PER_TOKEN;
            if own % TICKS_PER_TOKEN == 0 && token < tokens.len() {
                if closes_record(token) {
                    braces.send(due).unwrap();
                }
                requests.send(&delta(tokens[token]));
            }
        }
    }
    let waits = readers
        .join_all()
        .await
        .into_iter()
        .flat_map(|(waits, _)| waits);
    stopwatch.stop(waits.collect())
}
