//! A network between one replica and the database, that can be made to fail.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use crate::Database;

/// The proxy treats messages that hold this as its [`Faults`] say.
pub const MARKED: &str = "marked";

#[derive(Default)]
pub struct Faults {
    /// Nothing moves, though connections stay open and are accepted.
    pub frozen: watch::Sender<bool>,
    /// The next marked statement runs, and its connection is cut in place of the answer.
    pub lose_answer: AtomicBool,
    /// The next marked statement is dropped, and its connection cut.
    pub lose_statement: AtomicBool,
    /// Connections that listen for hints are cut.
    pub deaf: AtomicBool,
}

/// Returns the database as reached through a new proxy, which has a thread of its own.
pub fn before(database: &Database) -> (Database, Arc<Faults>) {
    let (_, place) = database.url.split_once('@').unwrap();
    let address = place.split_once('/').unwrap().0.to_owned();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let own_address = listener.local_addr().unwrap().to_string();
    let proxied = database.at(database.url.replace(&address, &own_address));

    let faults = Arc::<Faults>::default();
    let own_faults = faults.clone();
    let accept = async move {
        let listener = TcpListener::from_std(listener).unwrap();
        while let Ok((replica, _)) = listener.accept().await {
            tokio::spawn(relay(replica, address.clone(), own_faults.clone()));
        }
    };
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_all().build().unwrap();
    std::thread::spawn(move || runtime.block_on(accept));
    (proxied, faults)
}

async fn relay(mut replica: TcpStream, to: String, faults: Arc<Faults>) -> std::io::Result<()> {
    let mut database = TcpStream::connect(to).await?;
    let (mut up, mut down, mut is_doomed) = (Vec::new(), Vec::new(), false);
    loop {
        let read = tokio::select! {
            read = replica.read_buf(&mut up) => read?,
            read = database.read_buf(&mut down) => read?,
        };
        drop(faults.frozen.subscribe().wait_for(|frozen| !frozen).await);
        let says = |word: &str| memchr::memmem::find(&up, word.as_bytes()).is_some();
        let strikes = |fault: &AtomicBool| says(MARKED) && fault.swap(false, Ordering::Relaxed);
        is_doomed |= strikes(&faults.lose_answer);
        if read == 0
            || is_doomed && !down.is_empty()
            || strikes(&faults.lose_statement)
            || says("listen scened") && faults.deaf.load(Ordering::Relaxed)
        {
            return Ok(());
        }
        database.write_all(&up).await?;
        replica.write_all(&down).await?;
        (up, down) = (Vec::with_capacity(8192), Vec::with_capacity(8192));
    }
}
