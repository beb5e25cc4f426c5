//! Embeds the server, with a patcher of its own for scenes whose schema is `tally`: a patch
//! adds to the numbers in the scene instead of overwriting them.
//!
//! Run it with `cargo run --example custom_patcher`.

use scened::api::{Config, Server};
use scened::document::{Draft, Json, Patcher, Pointer};
use scened::error::{Error, Result};
use scened_client::Client;
use scened_client::proto::PatchMode;
use serde_json::{Value, json};

struct Tally;

impl Patcher for Tally {
    fn patch(&self, draft: &mut Draft, patch: &Json) -> Result<()> {
        let malformed = || Error::invalid("INVALID_TALLY", r#"send numbers, as in {"yes":1}"#);
        for (key, amount) in patch.as_object().ok_or_else(malformed)?.iter() {
            let path = Pointer::ROOT.key(key);
            let count = draft
                .get(&path)
                .and_then(|count| count.as_f64())
                .unwrap_or(0.0);
            // An error here also takes back the edits made before it.
            let amount = amount.as_f64().ok_or_else(malformed)?;
            draft.put(path, Json::from(count + amount))?;
        }
        Ok(())
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let data_dir = tempfile::tempdir()?;
    let mut config = Config {
        listen: "127.0.0.1:0".parse()?,
        data_dir: data_dir.path().to_owned(),
        ..Config::default()
    };
    config.store.rules.set_patcher("tally", Tally);
    let server = Server::start(config).await?;

    let client = Client::connect(format!("http://{}", server.address())).await?;
    let session = client.session("poll");
    let votes = session.create("tally", &json!({"yes": 0})).await?;
    for vote in [json!({"yes": 1}), json!({"yes": 2, "no": 1})] {
        session
            .patch(&votes.id, PatchMode::Unspecified, &vote)
            .await?;
    }
    let tally = session.get::<Value>(&votes.id).await?.content;
    println!("{tally}");
    assert_eq!(tally, json!({"yes": 3, "no": 1}));

    Ok(server.stop().await?)
}
