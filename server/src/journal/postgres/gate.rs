//! The connection that holds this replica's leases and looks up heads, for all callers at once.
//!
//! Invariant: a caller is answered by a round that began after it asked, and a head is read
//! after its lease was won. The database closes this connection if it falls silent, so a
//! replica that has died or hangs keeps no lease.

use std::sync::Arc;
use std::time::Duration;

use compact_str::CompactString;
use deadpool_postgres::ClientWrapper;
use foldhash::HashMap;
use jiff::Timestamp;
use tokio::sync::{Notify, mpsc, oneshot};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_postgres::{Row, Statement};

use super::database::{Database, unsigned, within};
use super::fault::is_lost;
use super::leases::{self, Leases, Move, Place, Reply};
use super::{PATIENCE, RECONNECT_PAUSE, schema};
use crate::error::{Error, Result};
use crate::journal::peers::{Era, Head, Visit};
use crate::journal::{Mark, Summary, shutting_down};

const HEARTBEAT: Duration = Duration::from_secs(1);
const SILENCE_LIMIT: &str = "set idle_session_timeout = '5s'";

const MOST_WRITTEN_SESSIONS: usize = 512;
const MOST_TASKS: usize = 256;

const HEADS: &str = "
    select id, revision, scenes, updated_ns, live, head, base, base_revision, deletions
    from scened_sessions where id = any($1)";

#[derive(Clone, Copy)]
pub(super) enum Want {
    Head,
    /// The session's lease, and then its head.
    Session,
    /// Counted apart from sessions' leases, since its holder goes on to wait for those.
    Task,
}

type Request = (Want, CompactString, Reply);

#[derive(Clone)]
pub(super) struct Gate(mpsc::UnboundedSender<Request>);

impl Gate {
    /// Connects. The future that it returns then serves the gate.
    pub async fn open(database: Arc<Database>) -> Result<(Self, impl Future<Output = ()>)> {
        let link = Link::open(&database).await?;
        let (sender, requests) = mpsc::unbounded_channel();
        let released = Arc::new(Notify::new());
        let keeper = Keeper {
            database,
            requests,
            readers: Vec::new(),
            sessions: Leases::new(MOST_WRITTEN_SESSIONS, released.clone()),
            tasks: Leases::new(MOST_TASKS, released.clone()),
            released,
            connection: 0,
        };
        Ok((Self(sender), keeper.run(link)))
    }

    pub fn ask(&self, want: Want, name: &str) -> impl Future<Output = Result<Visit>> + use<> {
        let (reply, answer) = oneshot::channel();
        // If the gate has closed, the reply is dropped.
        let _ = self.0.send((want, name.into(), reply));
        async { answer.await.unwrap_or_else(|_| Err(shutting_down())) }
    }
}

struct Link {
    client: ClientWrapper,
    moves: Statement,
    heads: Statement,
}

impl Link {
    async fn open(database: &Database) -> Result<Self> {
        within(PATIENCE, async {
            let client = database.connect().await?;
            client.batch_execute(SILENCE_LIMIT).await?;
            schema::version(&client).await?;
            Ok(Self {
                moves: client.prepare(leases::MOVE).await?,
                heads: client.prepare(HEADS).await?,
                client,
            })
        })
        .await
    }

    /// Makes the moves, then reads the heads, in one round trip.
    async fn exchange(&self, moves: &[&Move], sessions: &[&str]) -> Result<(Vec<Row>, Vec<Row>)> {
        let places = async {
            if moves.is_empty() {
                return Ok(Vec::new());
            }
            let names: Vec<_> = moves.iter().map(|it| it.name.as_str()).collect();
            let from: Vec<_> = moves.iter().map(|it| it.from as i32).collect();
            let wanted: Vec<_> = moves.iter().map(|it| it.wanted).collect();
            let client = &self.client;
            client.query(&self.moves, &[&names, &from, &wanted]).await
        };
        let heads = async {
            if sessions.is_empty() && !moves.is_empty() {
                return Ok(Vec::new());
            }
            self.client.query(&self.heads, &[&sessions]).await
        };
        // The driver sends statements in the order in which they are first polled.
        Ok(tokio::try_join!(biased; places, heads)?)
    }
}

struct Keeper {
    database: Arc<Database>,
    requests: mpsc::UnboundedReceiver<Request>,
    readers: Vec<(CompactString, Reply)>,
    sessions: Leases,
    tasks: Leases,
    released: Arc<Notify>,
    connection: u64,
}

impl Keeper {
    async fn run(mut self, mut link: Link) {
        loop {
            let connected = Instant::now();
            let error = self.serve(link).await;
            self.sessions.lapse();
            self.tasks.lapse();
            self.connection += 1;
            // Callers need not notice a connection that can be replaced at once.
            let mut outcome = if is_lost(&error) && connected.elapsed() > RECONNECT_PAUSE {
                Link::open(&self.database).await
            } else {
                Err(error)
            };
            link = loop {
                match outcome {
                    Ok(link) => break link,
                    Err(error) => outcome = self.sit_out(error).await,
                }
            };
            self.database.set_outage(None);
            tracing::info!("connected to the database again");
        }
    }

    /// Refuses all callers until the next try to connect has ended.
    async fn sit_out(&mut self, error: Error) -> Result<Link> {
        if !self.database.set_outage(Some(error.clone())) {
            tracing::error!(%error, "the database is down");
        }
        self.sessions.refuse_all(&error);
        self.tasks.refuse_all(&error);
        for (_, reply) in self.readers.drain(..) {
            let _ = reply.send(Err(error.clone()));
        }
        let mut reconnect = std::pin::pin!(async {
            sleep(RECONNECT_PAUSE).await;
            Link::open(&self.database).await
        });
        loop {
            tokio::select! {
                link = &mut reconnect => return link,
                Some((.., reply)) = self.requests.recv() => drop(reply.send(Err(error.clone()))),
            }
        }
    }

    /// Runs rounds until one fails.
    async fn serve(&mut self, link: Link) -> Error {
        let mut heartbeat = Instant::now();
        loop {
            while let Ok(request) = self.requests.try_recv() {
                self.take(request);
            }
            let now = Instant::now();
            let (sessions, tasks) = (self.sessions.moves(now), self.tasks.moves(now));
            if sessions.len() + tasks.len() + self.readers.len() > 0 || now >= heartbeat {
                if let Err(error) = self.round(&link, sessions, tasks).await {
                    return error;
                }
                heartbeat = now + HEARTBEAT;
                continue;
            }
            let tries = [self.sessions.next_try(), self.tasks.next_try()];
            let due = tries.into_iter().flatten().fold(heartbeat, Instant::min);
            tokio::select! {
                Some(request) = self.requests.recv() => self.take(request),
                () = self.released.notified() => {}
                () = sleep_until(due) => {}
            }
        }
    }

    fn take(&mut self, (want, name, reply): Request) {
        match want {
            Want::Head => self.readers.push((name, reply)),
            Want::Session => self.sessions.ask(name, reply),
            Want::Task => self.tasks.ask(name, reply),
        }
    }

    async fn round(&mut self, link: &Link, sessions: Vec<Move>, tasks: Vec<Move>) -> Result<()> {
        let moves: Vec<_> = sessions.iter().chain(&tasks).collect();
        let written = sessions.iter().filter(|it| it.wanted).map(|it| &*it.name);
        let read = self.readers.iter().map(|(name, _)| &**name);
        let ids: Vec<_> = written.chain(read).collect();
        let (places, rows) = within(PATIENCE, link.exchange(&moves, &ids)).await?;

        let heads = rows.iter().map(|row| Ok((row.try_get(0)?, head(row)?)));
        let heads: HashMap<&str, Head> = heads.collect::<Result<_>>()?;
        let connection = self.connection;
        let answer = |name: &str, lease, reply: Reply| {
            let mut head = heads.get(name).copied().unwrap_or_default();
            head.era.connection = connection;
            // A caller may have left.
            let _ = reply.send(Ok(Visit { head, lease }));
        };
        let (now, mut places) = (Instant::now(), places.iter());
        for (leases, moves) in [(&mut self.sessions, sessions), (&mut self.tasks, tasks)] {
            for (Move { name, .. }, place) in moves.iter().zip(&mut places) {
                let place = Place::numbered(place.try_get(0)?);
                if let Some((lease, replies)) = leases.moved(name, place, now) {
                    let grant = |reply| answer(name, Some(lease.clone()), reply);
                    replies.into_iter().for_each(grant);
                }
            }
        }
        for (name, reply) in self.readers.drain(..) {
            answer(&name, None, reply);
        }
        Ok(())
    }
}

/// Of a row that starts as those of [`HEADS`] do.
pub(super) fn summary(row: &Row) -> Result<Summary> {
    let updated_at = Timestamp::from_nanosecond(row.try_get::<_, i64>(3)?.into());
    Ok(Summary {
        revision: unsigned(row, 1)?,
        scenes: row.try_get::<_, i32>(2)? as u32,
        updated_at: updated_at.unwrap_or_default(),
    })
}

fn head(row: &Row) -> Result<Head> {
    Ok(Head {
        summary: summary(row)?,
        exists: row.try_get(4)?,
        end: unsigned(row, 5)?,
        base: Mark {
            position: unsigned(row, 6)?,
            revision: unsigned(row, 7)?,
        },
        era: Era {
            connection: 0,
            deletions: unsigned(row, 8)?,
        },
    })
}
