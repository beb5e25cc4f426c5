//! The server's secret, and the JSON Web Tokens signed with it.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;
use tokio::time::Instant;

use super::{Token, expired};
use crate::error::{Code, Error, Result};
use crate::id;

/// A shorter secret can be guessed offline by anyone who holds a token (RFC 7518, 3.2).
const STRONG_BYTES: usize = 32;

/// An `exp` past this is in milliseconds, by mistake: as seconds, it is in the year 5138.
const LATEST_EXPIRY: f64 = 1e11;

/// Neither `Debug` nor `Display`, so that it cannot be logged by accident.
#[derive(Clone)]
pub struct Secret(Arc<Keys>);

struct Keys {
    text: String,
    signing: EncodingKey,
    verifying: DecodingKey,
    validation: Validation,
}

#[derive(Serialize, Deserialize)]
struct Claims {
    session: String,
    exp: serde_json::Number,
    // Other spellings count, since ignoring one would grant more than was meant.
    #[serde(default, alias = "readOnly", alias = "readonly", alias = "read-only")]
    read_only: bool,
}

impl Secret {
    /// White space around it is not part of it.
    pub fn new(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}').trim();
        let unusable = |problem: &str| {
            let message = format!("the secret {problem}; make one with `openssl rand -hex 32`");
            Error::invalid("INVALID_SECRET", message)
        };
        if text.is_empty() {
            return Err(unusable("is empty"));
        }
        if !text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            return Err(unusable("must be one line of ASCII, to fit in a header"));
        }
        if text.len() < STRONG_BYTES {
            tracing::warn!("the secret is shorter than {STRONG_BYTES} bytes, so easy to guess");
        }
        let mut validation = Validation::new(Algorithm::HS256);
        (validation.leeway, validation.validate_nbf) = (0, true);
        let no_key = |error| unusable(&format!("is not a key ({error})"));
        Ok(Self(Arc::new(Keys {
            text: text.to_owned(),
            signing: EncodingKey::from_secret(text.as_bytes()).map_err(no_key)?,
            verifying: DecodingKey::from_secret(text.as_bytes()).map_err(no_key)?,
            validation,
        })))
    }

    /// A token for one session. It lasts for `lifetime`, rounded up to a whole second.
    pub fn mint(&self, session: &str, read_only: bool, lifetime: Duration) -> Result<String> {
        id::check("session", session)?;
        let end = since_epoch().saturating_add(lifetime).as_secs_f64();
        let claims = Claims {
            session: session.to_owned(),
            exp: (end.ceil().min(LATEST_EXPIRY) as u64).into(),
            read_only,
        };
        jsonwebtoken::encode(&Header::default(), &claims, &self.0.signing)
            .map_err(|error| Error::new(Code::Internal, "INTERNAL", error.to_string()))
    }

    /// `None` for the secret itself.
    pub(super) fn verify(&self, credential: &str) -> Result<Option<Token>> {
        let keys = &*self.0;
        if credential.as_bytes().ct_eq(keys.text.as_bytes()).into() {
            return Ok(None);
        }
        // As a value, so that only a token with a good signature hears about its claims.
        let claims = jsonwebtoken::decode(credential, &keys.verifying, &keys.validation)
            .map_err(|error| refusal(error.kind()))?
            .claims;
        let claims: Claims = serde_json::from_value(claims).map_err(|_| {
            invalid("the token needs the claim `session`, a string, and `read_only` is a boolean")
        })?;
        let end = claims.exp.as_f64().filter(|&end| end <= LATEST_EXPIRY);
        let end =
            end.ok_or_else(|| invalid("the token's `exp` must be in seconds, not milliseconds"))?;
        let left = Duration::try_from_secs_f64(end - since_epoch().as_secs_f64());
        Ok(Some(Token {
            session: claims.session,
            read_only: claims.read_only,
            expiry: Instant::now() + left.map_err(|_| expired())?,
        }))
    }
}

fn since_epoch() -> Duration {
    let now = SystemTime::now().duration_since(UNIX_EPOCH);
    now.unwrap_or_default()
}

fn refusal(cause: &ErrorKind) -> Error {
    invalid(match cause {
        ErrorKind::ExpiredSignature => return expired(),
        ErrorKind::InvalidAlgorithm => "the token must be signed with HS256",
        ErrorKind::ImmatureSignature => "the token's `nbf` is still in the future",
        ErrorKind::InvalidAudience => "the token has an `aud`, so it is meant for someone else",
        ErrorKind::MissingRequiredClaim(_) | ErrorKind::InvalidClaimFormat(_) => {
            "the token needs the claim `exp`, in seconds since 1970, as `nbf` is if present"
        }
        _ => "the credential is neither the server's secret nor a token signed with it",
    })
}

fn invalid(message: &str) -> Error {
    Error::new(Code::Unauthenticated, "TOKEN_INVALID", message)
}
