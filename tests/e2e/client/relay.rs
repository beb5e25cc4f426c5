//! A network between a client and a server that can lose answers.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;

pub struct Relay {
    pub address: String,
    link: Arc<Link>,
}

struct Link {
    /// How many more bytes from the server get through.
    budget: AtomicUsize,
    connections: AtomicUsize,
    cut: Notify,
}

impl Relay {
    pub async fn to(server: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let link = Link {
            budget: usize::MAX.into(),
            connections: 0.into(),
            cut: Notify::new(),
        };
        let relay = Self {
            address: listener.local_addr().unwrap().to_string(),
            link: Arc::new(link),
        };
        let (link, server) = (relay.link.clone(), server.to_owned());
        tokio::spawn(async move {
            loop {
                let (client, _) = listener.accept().await.unwrap();
                let server = TcpStream::connect(&server).await.unwrap();
                link.connections.fetch_add(1, Ordering::SeqCst);
                tokio::spawn(link.clone().carry(client, server));
            }
        });
        relay
    }

    /// From then on, the client hears nothing until the connection is cut.
    pub fn go_deaf_after(&self, bytes: usize) {
        self.link.budget.store(bytes, Ordering::SeqCst);
    }

    pub fn is_deaf(&self) -> bool {
        self.link.budget.load(Ordering::SeqCst) == 0
    }

    /// Ends the open connections. New ones work.
    pub fn cut(&self) {
        self.link.cut.notify_waiters();
        self.go_deaf_after(usize::MAX);
    }

    pub fn connections(&self) -> usize {
        self.link.connections.load(Ordering::SeqCst)
    }
}

impl Link {
    async fn carry(self: Arc<Self>, mut client: TcpStream, mut server: TcpStream) {
        let ((mut requests, mut to_client), (mut answers, mut to_server)) =
            (client.split(), server.split());
        let answer = async {
            let mut buffer = vec![0; 64 << 10];
            while let count @ 1.. = answers.read(&mut buffer).await? {
                let allowed = count.min(self.budget.load(Ordering::SeqCst));
                self.budget.fetch_sub(allowed, Ordering::SeqCst);
                to_client.write_all(&buffer[..allowed]).await?;
            }
            std::io::Result::Ok(())
        };
        tokio::select! {
            biased;
            () = self.cut.notified() => {}
            _ = tokio::io::copy(&mut requests, &mut to_server) => {}
            _ = answer => {}
        }
    }
}
