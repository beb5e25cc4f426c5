//! Tells the other replicas which sessions have changed, by `NOTIFY`.
//!
//! A transaction that notifies takes a lock that the whole cluster shares, so the hints go
//! out after their commit, on a connection of their own.
//!
//! Invariant: any hint may be lost. Whoever relies on them also polls.

use std::future::poll_fn;
use std::sync::OnceLock;
use std::time::Duration;

use compact_str::CompactString;
use foldhash::HashSet;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_postgres::{AsyncMessage, Client};

use super::database::{Connector, within};
use super::{PATIENCE, RECONNECT_PAUSE};
use crate::error::Result;

/// The least time between two rounds of hints, which bounds what they cost.
const SPACING: Duration = Duration::from_millis(3);
/// A payload holds less than 8,000 bytes.
const IDS_PER_PAYLOAD: usize = 60;
const MOST_KEPT: usize = 10_000;

#[derive(Default)]
pub(super) struct Hints {
    outgoing: Mailbox,
    incoming: Mailbox,
}

#[derive(Default)]
struct Mailbox {
    sessions: Mutex<HashSet<CompactString>>,
    has_mail: Notify,
}

impl Mailbox {
    fn put<'a>(&self, ids: impl Iterator<Item = &'a str>) {
        let mut sessions = self.sessions.lock();
        if sessions.len() < MOST_KEPT {
            sessions.extend(ids.map(CompactString::from));
        }
        self.has_mail.notify_one();
    }

    async fn take(&self) -> Vec<CompactString> {
        self.has_mail.notified().await;
        self.sessions.lock().drain().collect()
    }
}

impl Hints {
    pub fn announce<'a>(&self, sessions: impl Iterator<Item = &'a str>) {
        self.outgoing.put(sessions);
    }

    pub async fn heard(&self) -> Vec<CompactString> {
        self.incoming.take().await
    }

    pub async fn run(&self, connector: &Connector) {
        loop {
            if let Err(error) = self.exchange(connector).await {
                tracing::debug!(%error, "lost the connection for hints");
            }
            sleep(RECONNECT_PAUSE).await;
        }
    }

    async fn exchange(&self, Connector { config, tls }: &Connector) -> Result<()> {
        let connect = async { Ok(config.connect(tls.clone()).await?) };
        let (client, mut connection) = within(PATIENCE, connect).await?;
        let own_process = OnceLock::new();
        let listen = async {
            while let Some(message) = poll_fn(|context| connection.poll_message(context)).await {
                if let AsyncMessage::Notification(hint) = message?
                    && own_process.get() != Some(&hint.process_id())
                {
                    self.incoming.put(hint.payload().split(' '));
                }
            }
            Ok(())
        };
        tokio::select! {
            ended = listen => ended,
            Err(error) = self.send(&client, &own_process) => Err(error),
        }
    }

    async fn send(&self, client: &Client, own_process: &OnceLock<i32>) -> Result<!> {
        let (channel, notify) = within(PATIENCE, async {
            let names = "select 'scened_' || 'scened_sessions'::regclass::oid, pg_backend_pid()";
            let row = client.query_one(names, &[]).await?;
            let channel: String = row.try_get(0)?;
            let _ = own_process.set(row.try_get(1)?);
            client.batch_execute(&format!("listen {channel}")).await?;
            let notify = "select pg_notify($1, payload) from unnest($2::text[]) as payload";
            Ok((channel, client.prepare(notify).await?))
        })
        .await?;
        loop {
            // With nothing to say for a while, the statement only proves the connection.
            let sessions = timeout(PATIENCE, self.outgoing.take()).await;
            let sessions = sessions.unwrap_or_default();
            let payloads = sessions.chunks(IDS_PER_PAYLOAD).map(|ids| ids.join(" "));
            let payloads: Vec<_> = payloads.collect();
            let send = async { Ok(client.execute(&notify, &[&channel, &payloads]).await?) };
            within(PATIENCE, send).await?;
            sleep(SPACING).await;
        }
    }
}
