//! A gRPC client on bare HTTP/2, for both servers. It shares the machine with them, so the
//! less it does, the more of each server the figures show.

use axum::http::{HeaderMap, HeaderValue, Request, Uri, header};
use bytes::{Buf, BufMut, Bytes, BytesMut};
use h2::client::{ResponseFuture, SendRequest};
use h2::{RecvStream, SendStream};
use prost::Message;
use tokio::net::TcpStream;

/// One RPC on one connection.
#[derive(Clone)]
pub struct Rpc {
    connection: SendRequest<Bytes>,
    uri: Uri,
}

impl Rpc {
    pub async fn connect(address: &str, path: &str) -> Self {
        let socket = TcpStream::connect(address).await.unwrap();
        socket.set_nodelay(true).unwrap();
        let mut http = h2::client::Builder::new();
        http.initial_window_size(2 << 20)
            .initial_connection_window_size(1 << 30);
        let (connection, driver) = http.handshake(socket).await.unwrap();
        tokio::spawn(driver);
        let uri = format!("http://{address}{path}").parse().unwrap();
        Self { connection, uri }
    }

    pub async fn open(self) -> (Requests, Answers) {
        let mut request = Request::post(self.uri).body(()).unwrap();
        let headers = request.headers_mut();
        headers.insert(
            header::CONTENT_TYPE,
            HeaderValue::from_static("application/grpc"),
        );
        headers.insert(header::TE, HeaderValue::from_static("trailers"));
        let mut connection = self.connection.ready().await.unwrap();
        let (response, requests) = connection.send_request(request, false).unwrap();
        let answers = Answers {
            response,
            body: None,
            unread: Bytes::new(),
        };
        (Requests(requests), answers)
    }

    /// Panics unless the call succeeds.
    pub async fn call(self, request: impl Message) {
        let (mut requests, mut answers) = self.open().await;
        requests.send_last(&request);
        answers.next().await.unwrap();
        assert!(answers.next().await.is_none());
    }
}

pub struct Requests(SendStream<Bytes>);

impl Requests {
    pub fn send(&mut self, message: &impl Message) {
        self.0.send_data(framed(message), false).unwrap();
    }

    pub fn send_last(&mut self, message: &impl Message) {
        self.0.send_data(framed(message), true).unwrap();
    }
}

fn framed(message: &impl Message) -> Bytes {
    let length = message.encoded_len();
    let mut frame = Vec::with_capacity(5 + length);
    frame.put_u8(0);
    frame.put_u32(length as u32);
    message.encode(&mut frame).unwrap();
    frame.into()
}

pub struct Answers {
    response: ResponseFuture,
    body: Option<RecvStream>,
    unread: Bytes,
}

impl Answers {
    /// The next message, still encoded. Panics if the call has failed.
    pub async fn next(&mut self) -> Option<Bytes> {
        let body = match &mut self.body {
            Some(body) => body,
            None => {
                let (head, body) = (&mut self.response).await.unwrap().into_parts();
                assert!(!head.headers.contains_key("grpc-status"), "{head:?}");
                self.body.insert(body)
            }
        };
        loop {
            if let Some(mut length) = self.unread.get(1..5)
                && let end = 5 + length.get_u32() as usize
                && self.unread.len() >= end
            {
                return Some(self.unread.split_to(end).slice(5..));
            }
            let Some(data) = body.data().await.map(Result::unwrap) else {
                let trailers: HeaderMap = body.trailers().await.unwrap().unwrap();
                assert_eq!(trailers["grpc-status"], "0", "{trailers:?}");
                return None;
            };
            body.flow_control().release_capacity(data.len()).unwrap();
            self.unread = if self.unread.is_empty() {
                data
            } else {
                let mut joined = BytesMut::from(std::mem::take(&mut self.unread));
                joined.put(data);
                joined.freeze()
            };
        }
    }
}
