//! Unary writes: one call, one commit, and the same answer if the call is repeated.

use std::sync::Arc;

use compact_str::CompactString;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Handle, Note, Patch, Space, State, Store, Transaction, Turn};
use crate::document::{Array, Json};
use crate::error::{Error, Result, quoted};
use crate::id;

const MOST_CHANGES: usize = 10_000;

/// Who asks for a write.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    agent_id: CompactString,
    request: Option<RequestId>,
}

#[derive(Clone, Debug)]
pub struct RequestId {
    pub id: CompactString,
    /// A checksum of the request, to notice the id being used for another.
    pub fingerprint: u32,
}

#[derive(Serialize, Deserialize)]
struct Answered<T> {
    fingerprint: u32,
    answer: T,
}

impl Caller {
    pub fn new(agent_id: &str, request: Option<RequestId>) -> Result<Self> {
        id::check_label("agent_id", agent_id)?;
        id::check_label(
            "request_id",
            request.as_ref().map_or("", |request| &request.id),
        )?;
        Ok(Self {
            agent_id: agent_id.into(),
            request,
        })
    }

    pub fn agent_id(&self) -> &str {
        &self.agent_id
    }

    pub fn request_id(&self) -> Option<&str> {
        self.request.as_ref().map(|request| &*request.id)
    }

    /// The same request under another id, for a part of its answer that is kept apart.
    #[must_use]
    pub fn scoped(&self, scope: &str) -> Self {
        let mut caller = self.clone();
        if let Some(request) = &mut caller.request {
            request.id = compact_str::format_compact!("{scope}/{}", request.id);
        }
        caller
    }

    /// The answer that this request has already had, if any.
    pub fn earlier_answer<T: DeserializeOwned>(&self, state: &State) -> Result<Option<T>> {
        let Some(request) = &self.request else {
            return Ok(None);
        };
        let noted = |space| state.note(space, &request.id);
        let Some(noted) = noted(Space::Request).or_else(|| noted(Space::Deletion)) else {
            return Ok(None);
        };
        if noted.read::<Answered<serde::de::IgnoredAny>>()?.fingerprint != request.fingerprint {
            let id = quoted(&request.id);
            let message =
                format!("request_id {id} was used for a different request; choose a new id");
            return Err(
                Error::invalid("REQUEST_ID_REUSED", message).with("request_id", &request.id)
            );
        }
        Ok(Some(noted.read::<Answered<T>>()?.answer))
    }

    /// The note that makes `answer` the answer to repeats of this request.
    pub fn remember(&self, answer: &impl Serialize) -> Option<Note> {
        let RequestId { id, fingerprint } = self.request.as_ref()?;
        let answered = Answered {
            fingerprint: *fingerprint,
            answer,
        };
        Some(Note::new(Space::Request, id, &answered))
    }
}

impl Turn {
    /// As [`transact`](Self::transact), but a repeated request only gets its first answer.
    pub fn transact_once<T: Serialize + DeserializeOwned>(
        &mut self,
        caller: &Caller,
        change: impl FnOnce(&mut Transaction) -> Result<T>,
    ) -> Result<T> {
        if let Some(answer) = caller.earlier_answer(self.state())? {
            return Ok(answer);
        }
        self.transact(&caller.agent_id, |transaction| {
            let answer = change(transaction)?;
            if let Some(note) = caller.remember(&answer) {
                transaction.note(note);
            }
            Ok(answer)
        })
    }

    /// A whole unary write on `bytes` of data: transacts once, and waits until it is durable.
    pub async fn write<T: Serialize + DeserializeOwned + Send + 'static>(
        self,
        caller: Caller,
        bytes: usize,
        change: impl FnOnce(&mut Transaction) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let work = move |turn: &mut Self| turn.transact_once(&caller, change);
        let (turn, outcome) = self.weighed(bytes, work).await?;
        turn.finish(outcome).await
    }
}

#[derive(Clone, Debug)]
pub enum Change {
    Create {
        scene_id: Option<String>,
        schema: String,
        content: Json,
    },
    Patch {
        scene_id: String,
        patch: Patch,
    },
    Delete {
        scene_id: String,
        expected_version: Option<u64>,
    },
}

impl Change {
    /// Says which change of a list an error is about.
    pub fn locate(index: usize, error: Error) -> Error {
        error.at(format!("changes[{index}]")).with("change", index)
    }

    /// About the bytes that it will work through.
    fn bytes(&self, state: &State) -> usize {
        let size_of = |id: &str| state.get(id).map_or(0, |scene| scene.content.size());
        match self {
            Self::Create { content, .. } => content.text_len() + 256,
            Self::Patch { scene_id, patch } => {
                let size = size_of(scene_id);
                // While a reader holds the scene, the containers on the patch's paths are copied.
                let is_shared = state
                    .get(scene_id)
                    .is_some_and(|scene| Arc::strong_count(scene) > 1);
                // An operation in the middle of an array shifts the rest, though quickly.
                let operations = patch.patch.as_array().map_or(0, Array::len);
                let shifted = operations.saturating_mul(size / 256);
                patch.patch.text_len() + 256 + shifted + if is_shared { size / 8 } else { 0 }
            }
            Self::Delete { scene_id, .. } => size_of(scene_id) + 256,
        }
    }

    fn apply(self, transaction: &mut Transaction) -> Result<Handle> {
        match self {
            Self::Create {
                scene_id,
                schema,
                content,
            } => transaction.create(scene_id.as_deref(), &schema, content),
            Self::Patch { scene_id, patch } => transaction.patch(&scene_id, &patch),
            Self::Delete {
                scene_id,
                expected_version,
            } => transaction.delete(&scene_id, expected_version),
        }
    }
}

impl Store {
    /// Makes the changes in one commit, and returns their handles and its revision.
    pub async fn apply(
        &self,
        session_id: &str,
        caller: Caller,
        changes: Vec<Change>,
    ) -> Result<(Vec<Handle>, u64)> {
        let count = changes.len();
        if !(1..=MOST_CHANGES).contains(&count) {
            let message = format!("there are {count} changes; send from 1 to {MOST_CHANGES}");
            return Err(Error::invalid("INVALID_CHANGES", message));
        }
        let mut turn = self.turn(session_id).await?;
        for change in &changes {
            if let Change::Patch {
                scene_id,
                patch:
                    Patch {
                        base_version: Some(base),
                        ..
                    },
            } = change
            {
                Box::pin(turn.recall(scene_id, *base)).await?;
            }
        }
        let bytes = changes
            .iter()
            .map(|change| change.bytes(turn.state()))
            .sum();
        turn.write(caller, bytes, move |transaction| {
            let handles = changes.into_iter().enumerate().map(|(index, change)| {
                change.apply(transaction).map_err(|error| match count {
                    1 => error,
                    _ => Change::locate(index, error),
                })
            });
            Ok((handles.collect::<Result<_>>()?, transaction.revision()))
        })
        .await
    }
}
