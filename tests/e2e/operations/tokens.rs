//! Secrets and tokens: their forms, their end, and where a server may listen.

use jsonwebtoken::{Algorithm, EncodingKey, Header};
use prost::Message;
use scened_client::proto::*;
use serde_json::{Value, json};
use tonic::Code;

use super::wire::{self, Answer, EDITOR, Protocol, SCENES};
use super::{SECRET, complaint, guarded, token};
use crate::helpers::refused;

/// A token as any backend would make it.
pub fn sign(secret: &str, claims: &Value) -> String {
    sign_with(Algorithm::HS256, secret, claims)
}

fn sign_with(algorithm: Algorithm, secret: &str, claims: &Value) -> String {
    let key = EncodingKey::from_secret(secret.as_bytes()).unwrap();
    jsonwebtoken::encode(&Header::new(algorithm), claims, &key).unwrap()
}

#[tokio::test]
async fn a_backend_can_mint_tokens_and_is_told_what_is_wrong_with_one() {
    let daemon = guarded(&[]);
    let create = async |credential: &str| {
        let path = format!("{SCENES}/CreateScene");
        let request = Protocol::Grpc.request(&daemon, &path, None);
        let request = request.header("authorization", format!("bearer  {credential}"));
        let message = CreateSceneRequest {
            session_id: "s".into(),
            ..Default::default()
        };
        Answer::to(request, wire::body(&message))
            .await
            .finish()
            .await
    };
    let later = 4_000_000_000_u64;
    for claims in [
        json!({"session": "s", "exp": later, "sub": "someone", "iat": 1, "read_only": false}),
        json!({"session": "s", "exp": later as f64 + 0.5}),
    ] {
        create(&sign(SECRET, &claims)).await.unwrap();
    }
    for spelling in ["read_only", "readOnly"] {
        let claims = json!({"session": "s", "exp": later, spelling: true});
        refused(
            create(&sign(SECRET, &claims)).await,
            Code::PermissionDenied,
            "READ_ONLY",
        );
    }

    let good = json!({"session": "s", "exp": later});
    let signed = sign(SECRET, &good);
    // Its header is {"alg":"none"}.
    let unsigned = format!("eyJhbGciOiJub25lIn0.{}.", signed.split('.').nth(1).unwrap());
    for (credential, cause) in [
        (sign(SECRET, &json!({"session": "s"})), "`exp`"),
        (sign(SECRET, &json!({"exp": later})), "`session`"),
        (
            sign(
                SECRET,
                &json!({"session": "s", "exp": 1_700_000_000_000_u64}),
            ),
            "milliseconds",
        ),
        (
            sign(
                SECRET,
                &json!({"session": "s", "exp": later, "read_only": "yes"}),
            ),
            "boolean",
        ),
        (
            sign(SECRET, &json!({"session": "s", "exp": later, "nbf": later})),
            "`nbf`",
        ),
        (
            sign(
                SECRET,
                &json!({"session": "s", "exp": later, "aud": "mail"}),
            ),
            "`aud`",
        ),
        (sign_with(Algorithm::HS512, SECRET, &good), "HS256"),
        (unsigned, "neither"),
    ] {
        let error = refused(
            create(&credential).await,
            Code::Unauthenticated,
            "TOKEN_INVALID",
        );
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[tokio::test]
async fn open_streams_end_when_their_token_expires() {
    let daemon = guarded(&[]);
    let brief = token(&["--session", "s", "--ttl", "5s"]);
    let first = StreamEditorRequest {
        session_id: "s".into(),
        ..Default::default()
    };
    let (sender, body) = wire::open_body();
    sender.send(wire::framed(&first.encode_to_vec())).unwrap();
    let (watch, edit) = (
        format!("{SCENES}/WatchScenes"),
        format!("{EDITOR}/StreamEditor"),
    );
    let mut streams = Vec::new();
    for (protocol, path, body) in [
        (Protocol::Grpc, &edit, body),
        (Protocol::Grpc, &watch, wire::body(&first)),
        (Protocol::GrpcWeb, &watch, wire::body(&first)),
    ] {
        let mut stream = Answer::to(protocol.request(&daemon, path, Some(&brief)), body).await;
        stream.next().await.unwrap().unwrap();
        streams.push(stream);
    }
    for stream in streams {
        refused(
            stream.finish().await,
            Code::Unauthenticated,
            "TOKEN_EXPIRED",
        );
    }
}

#[test]
fn a_server_does_not_start_in_an_unsafe_way() {
    let home = tempfile::tempdir().unwrap();
    let data = home.path().join("data");
    let serve = |secret, flags: &[&str]| {
        let data = ["serve", "--data-dir", data.to_str().unwrap()];
        complaint(secret, &[&data, flags].concat())
    };
    let local = ["--listen", "127.0.0.1:0"];
    assert!(serve(None, &["--listen", "0.0.0.0:0"]).contains("--allow-anonymous"));
    assert!(serve(Some(" "), &local).contains("is empty"));
    let error = serve(Some("pässword"), &local);
    assert!(error.contains("ASCII") && !error.contains("ssword"));
    let missing = [&local[..], &["--secret-file", "no-such-file"]].concat();
    assert!(serve(None, &missing).contains("no-such-file"));
    assert!(serve(None, &[&local[..], &["--log", "warning"]].concat()).contains("warn, info"));
    assert!(!data.exists());

    assert!(complaint(None, &["token", "--session", "s"]).contains("SCENED_SECRET"));
    assert!(complaint(Some(SECRET), &["token", "--session", "a/b"]).contains("not a valid id"));
}

#[test]
fn the_demo_plays_on_a_server_with_a_secret_and_prints_no_credential() {
    let mut daemon = guarded(&["--demo"]);
    let lines = daemon.output.take().unwrap().map(Result::unwrap);
    let lines = Vec::from_iter(lines.take_while(|line| !line.starts_with("Still serving")));
    let printed = lines.join("\n");
    assert!(printed.contains("executed, 0 failed") && !printed.contains("token"));
}
