//! Answers to repeated requests, where an answer may be too large to keep in memory.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::document::to_text;
use crate::error::{Code, Result};
use crate::journal::damaged;
use crate::store::{Caller, Space, Transaction, Turn, blocking};

/// A session keeps 10,000 answers in memory, so a longer one is kept only by the journal.
const LONGEST_IN_MEMORY: usize = 32 << 10;

pub trait Abridge: Serialize + DeserializeOwned + Send + 'static {
    /// What a repeat gets once the journal has been compacted. It must be small.
    fn abridged(&self) -> Self;
}

#[derive(Serialize, Deserialize)]
struct Kept<T> {
    whole: bool,
    answer: T,
}

/// Makes `answer` the answer to repeats of the caller's request, if it has an id.
pub fn remember<T: Abridge>(transaction: &mut Transaction, caller: &Caller, answer: &T) {
    if caller.request_id().is_none() {
        return;
    }
    let whole = to_text(answer).len() <= LONGEST_IN_MEMORY;
    let note = if whole {
        caller.remember(&Kept { whole, answer })
    } else {
        let abridged = Kept {
            whole,
            answer: answer.abridged(),
        };
        caller
            .remember(&abridged)
            .map(|note| note.with_detail(answer))
    };
    note.into_iter().for_each(|note| transaction.note(note));
}

/// The answer that the caller's request has already had, if any.
pub async fn recall<T: Abridge>(turn: &mut Turn, caller: &Caller) -> Result<Option<T>> {
    let Some(Kept { whole, answer }) = caller.earlier_answer(turn.state())? else {
        return Ok(None);
    };
    let noted = caller
        .request_id()
        .and_then(|id| turn.state().note(Space::Request, id));
    let Some(noted) = noted.filter(|_| !whole).cloned() else {
        return Ok(Some(answer));
    };
    let history = turn.history().await?;
    match blocking(move || history.details(Space::Request, &noted)).await {
        Err(error) if error.code() == Code::OutOfRange => Ok(Some(answer)),
        details => {
            let detail = details?
                .pop()
                .ok_or_else(|| damaged("an answer is missing"))?;
            serde_json::from_str(detail.get()).map_err(damaged)
        }
    }
}
