//! The Rust client of scened: the generated stubs in [`proto`], and a thin layer over them.
//!
//! ```no_run
//! use scened_client::{Client, proto::PatchMode};
//! use serde_json::{Value, json};
//!
//! # async fn example() -> scened_client::Result<()> {
//! let client = Client::connect("http://127.0.0.1:50051").await?;
//! let session = client.session("chat-1").agent("analyst");
//!
//! let chart = session.create("chart", &json!({"title": "Rain", "rows": []})).await?;
//! session.patch(&chart.id, PatchMode::Append, &json!({"/rows": [78.5, 61]})).await?;
//! let rain = session.get::<Value>(&chart.id).await?;
//! assert_eq!(rain.content["rows"][1], 61);
//! # Ok(())
//! # }
//! ```

mod error;
mod session;
mod stream;

use tonic::transport::{Channel, Endpoint};

pub use error::{Error, Result};
pub use scened_proto as proto;
pub use session::{Scene, Session};
pub use stream::{Run, ToolAnswer};

use proto::scene_service_client::SceneServiceClient;

/// A connection to a server. Clones share it.
#[derive(Clone, Debug)]
pub struct Client {
    channel: Channel,
}

impl Client {
    /// Connects to a URL such as `http://127.0.0.1:50051`.
    pub async fn connect(url: impl Into<String>) -> Result<Self> {
        // A connection window far above a stream's keeps one unread stream from blocking others.
        let endpoint = Endpoint::from_shared(url.into())?.initial_connection_window_size(1 << 30);
        Ok(Self::new(endpoint.connect().await?))
    }

    pub fn new(channel: Channel) -> Self {
        Self { channel }
    }

    pub fn session(&self, session_id: impl Into<String>) -> Session {
        Session::new(self.clone(), session_id.into())
    }

    /// The generated stub, for whatever [`Session`] does not cover. It accepts any scene that
    /// the server does.
    pub fn scenes(&self) -> SceneServiceClient<Channel> {
        SceneServiceClient::new(self.channel.clone()).max_decoding_message_size(usize::MAX)
    }
}
