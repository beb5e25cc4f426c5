//! Who may do what: the one policy behind gRPC, gRPC-Web, MCP and the other HTTP routes.
//!
//! Invariant: no error or log repeats a credential.

mod secret;

use axum::http::{HeaderMap, header};
use tokio::time::Instant;

pub use secret::Secret;

use crate::editor;
use crate::error::{Code, Error, Result, quoted};

/// What a call asks of its caller, on a server with a secret.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Need {
    Nothing,
    /// The secret, or any token.
    Credential,
    /// A token will do if it is for the session that the call names.
    Read,
    /// The same, if the token is not read-only.
    Write,
    /// `Read` or `Write`, by the tool that the call names.
    Tool,
    Secret,
}

impl Need {
    pub fn of_rpc(service: &str, method: &str) -> Self {
        match (service, method) {
            ("Health", _) => Self::Nothing,
            ("ServerReflection", _) | (_, "ListTools" | "GetStreamProtocol") => Self::Credential,
            (
                _,
                "GetScene" | "ListScenes" | "ListSceneEvents" | "WatchScenes" | "ListSceneStreams"
                | "RenderFrame" | "ExportTimeline",
            ) => Self::Read,
            (
                _,
                "CreateScene" | "PatchScene" | "DeleteScene" | "ApplyChanges" | "RevertScene"
                | "RevertSession" | "CompactSession" | "DeleteSession" | "StreamEditor"
                | "RunEditorStream" | "Undo" | "Redo",
            ) => Self::Write,
            (_, "CallTool") => Self::Tool,
            // ListSessions and ForkSession reach past one session, and so might a new RPC.
            _ => Self::Secret,
        }
    }
}

/// A token that has been verified.
#[derive(Clone, Debug)]
pub(super) struct Token {
    session: String,
    pub read_only: bool,
    pub expiry: Instant,
}

impl Token {
    /// The second half of [`admit`], for what only the request itself can tell.
    pub fn check(&self, need: Need, session: &str, tool: &str) -> Result<()> {
        if need != Need::Credential && session != self.session {
            let (own, named) = (quoted(&self.session), quoted(session));
            let message = format!("the token is for session {own}, and the call names {named}");
            return Err(denied("WRONG_SESSION", message));
        }
        if need == Need::Tool && self.read_only && !editor::only_reads(tool) {
            return Err(read_only());
        }
        Ok(())
    }
}

/// Lets a call in. If that rests on a token, it is returned, to be [`Token::check`]ed.
pub(super) fn admit(
    secret: Option<&Secret>,
    headers: &HeaderMap,
    need: Need,
) -> Result<Option<Token>> {
    let Some(secret) = secret.filter(|_| need != Need::Nothing) else {
        return Ok(None);
    };
    match secret.verify(bearer(headers)?)? {
        Some(_) if need == Need::Secret => {
            let message = "this needs the server's secret, since a token is for one session";
            Err(denied("SECRET_REQUIRED", message))
        }
        Some(token) if need == Need::Write && token.read_only => Err(read_only()),
        token => Ok(token),
    }
}

fn bearer(headers: &HeaderMap) -> Result<&str> {
    let value = headers.get(header::AUTHORIZATION);
    let parts = value.and_then(|value| value.to_str().ok()?.split_once(' '));
    match parts {
        Some((scheme, credential)) if scheme.eq_ignore_ascii_case("bearer") => {
            Ok(credential.trim())
        }
        _ => {
            let message = "this server needs \"authorization: Bearer\" with its secret, or with \
                           a token from `scened token`";
            Err(Error::new(Code::Unauthenticated, "TOKEN_MISSING", message))
        }
    }
}

pub(super) fn expired() -> Error {
    let message = "the token has expired; get a new one";
    Error::new(Code::Unauthenticated, "TOKEN_EXPIRED", message)
}

fn read_only() -> Error {
    denied(
        "READ_ONLY",
        "the token is read-only, and the call could change the session",
    )
}

fn denied(reason: &'static str, message: impl Into<String>) -> Error {
    Error::new(Code::PermissionDenied, reason, message)
}
