//! Motion Design: shapes, their paint and replicators, nulls, and adjustment layers.

pub mod adjustments;
pub mod appearances;
pub mod modifiers;
pub mod parents;
pub mod replicators;
pub mod shapes;

use super::arguments::{allow_only, name_or, require_any, required};
use super::lookup::wrong_kind;
use super::*;
use crate::error::{Code, Error};
use crate::timeline::rules::check_count;
use crate::timeline::view::{choices, numbers};

numbers! {
    Span: real(0.001, 1e9) => Duration;
}

/// The result fields that all motion clips share.
fn summary(tx: &Transaction, id: &Id) -> Checked<Reply> {
    let clip = tx.find_clip(id)?;
    let reply = clips::place(id, clip, "startTime").with("name", &*clip.name);
    Ok(reply.with("sourceType", clip.kind).with_revisions(tx))
}

fn motion_of(clip: &mut Clip) -> Checked<&mut Motion> {
    if clip.motion.is_none() {
        return Err(wrong_kind(clip, "a motion-shape clip").under("clipId"));
    }
    Ok(clip.motion.get_or_insert_default())
}

fn check_revision(expected: Option<Natural>, actual: f64) -> Checked {
    let Some(Natural(expected)) = expected.filter(|expected| expected.0 != actual) else {
        return Ok(());
    };
    let message = format!("the revision is {actual}, not {expected}; read the timeline again");
    let error = Error::new(Code::Aborted, "STALE_REVISION", message);
    Err(Fault::from(error).under("expectedRevision"))
}
