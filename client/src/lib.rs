//! The Rust client of scened: the generated stubs in [`proto`], and a thin layer over them.
//!
//! The layer takes and gives serde values, follows pages, and rides out a lost connection or a
//! restart of the server: nothing is written twice, and no event is missed or repeated.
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

mod client;
mod delta;
mod editor;
mod error;
mod mirror;
mod render;
mod requests;
mod retry;
mod session;
mod stream;
mod transport;
mod watch;

pub use client::{Client, DEFAULT_SERVER};
pub use editor::ToolAnswer;
pub use error::{Error, Result};
pub use mirror::Mirror;
pub use render::Export;
pub use requests::{Paged, Request};
pub use scened_proto as proto;
pub use session::{Scene, Session};
pub use stream::Run;
pub use transport::Transport;
pub use watch::Watch;
