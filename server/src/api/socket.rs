//! A connection's socket, used in rounds: each reads a little, and writes once.
//!
//! HTTP/2 flushes after every frame of some size, and after every answer that another thread has
//! made ready, and such a system call costs about as much as a patch. It also reads all that has
//! arrived, so a client would get no answer to work on until the server had none left to make.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, BufWriter, ReadBuf, Take};
use tokio::runtime::Handle;
use tokio::task::yield_now;

/// A few dozen small calls.
const READ_BYTES: u64 = 10 << 10;
const WRITE_BYTES: usize = 64 << 10;

/// It works only for a connection that it [`drive`](Self::drive)s. Clones share it.
pub(super) struct Socket<S> {
    shared: Arc<Mutex<Take<BufWriter<S>>>>,
    /// Known from the first read. HTTP/1 has one answer at a time, and must know when that has
    /// left before it times the wait for the next request.
    is_http2: Option<bool>,
}

impl<S> Clone for Socket<S> {
    fn clone(&self) -> Self {
        Self {
            shared: self.shared.clone(),
            ..*self
        }
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin + Send + 'static> Socket<S> {
    pub fn new(socket: S) -> Self {
        let buffered = BufWriter::with_capacity(WRITE_BYTES, socket);
        Self {
            shared: Arc::new(buffered.take(READ_BYTES).into()),
            is_http2: None,
        }
    }

    /// Runs the `connection` that uses this socket, on a runtime of one thread.
    pub async fn drive<T>(&self, connection: impl Future<Output = T>) -> io::Result<T> {
        let (mut connection, mut has_given_way) = (pin!(connection), false);
        let runtime = Handle::current().metrics();
        poll_fn(|context| {
            // Calls that another thread has woken would else run one between each two writes.
            has_given_way = !has_given_way && runtime.global_queue_depth() > 0;
            if has_given_way && pin!(yield_now()).poll(context).is_pending() {
                return Poll::Pending;
            }
            let may_read = self.shared.lock().limit() > 0;
            let outcome = connection.as_mut().poll(context);
            if may_read {
                self.allow_next_read(context.waker());
            }
            // A connection that ends well has shut its socket down, and so flushed it. One that
            // fails is not kept for a client that does not read.
            match Pin::new(self.shared.lock().get_mut()).poll_flush(context) {
                Poll::Ready(Err(error)) if outcome.is_pending() => Poll::Ready(Err(error)),
                _ => outcome.map(Ok),
            }
        })
        .await
    }

    /// After a full read, the next waits in line behind the calls that this one brought.
    fn allow_next_read(&self, connection: &Waker) {
        let mut socket = self.shared.lock();
        if socket.limit() > 0 {
            return socket.set_limit(READ_BYTES);
        }
        let (socket, connection) = (self.shared.clone(), connection.clone());
        tokio::spawn(async move {
            socket.lock().set_limit(READ_BYTES);
            connection.wake();
        });
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncRead for Socket<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let mut socket = self.shared.lock();
        if socket.limit() == 0 {
            // `allow_next_read` wakes the connection.
            return Poll::Pending;
        }
        ready!(Pin::new(&mut *socket).poll_read(context, buffer))?;
        drop(socket);
        self.is_http2
            .get_or_insert_with(|| buffer.filled().starts_with(b"PRI "));
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncWrite for Socket<S> {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(self.shared.lock().get_mut()).poll_write(context, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.is_http2 == Some(true) {
            return Poll::Ready(Ok(()));
        }
        Pin::new(self.shared.lock().get_mut()).poll_flush(context)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(self.shared.lock().get_mut()).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::io::{AsyncWriteExt, duplex};

    use super::*;

    #[tokio::test]
    async fn only_http2_has_its_flushes_put_off_until_it_pauses() {
        for (opening, is_put_off) in [("PRI * HT", true), ("PROPFIND", false)] {
            let (mut client, server) = duplex(64);
            client.write_all(opening.as_bytes()).await.unwrap();
            let socket = Socket::new(server);
            let mut used = socket.clone();
            let connection = async {
                used.read_exact(&mut [0; 8]).await.unwrap();
                used.write_all(b"ab").await.unwrap();
                used.flush().await.unwrap();
                assert_eq!(client.read_u8().now_or_never().is_none(), is_put_off);
                client.read_u8().await.unwrap()
            };
            let next = if is_put_off { b'a' } else { b'b' };
            assert_eq!(socket.drive(connection).await.unwrap(), next);
        }
    }
}
