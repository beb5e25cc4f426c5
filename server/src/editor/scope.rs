//! Who calls tools, on what, and which ones they may.

use std::sync::Arc;

use compact_str::{CompactString, format_compact};

use super::compositions;
use crate::error::{Error, Result};
use crate::id;
use crate::store::Origin;

/// What all the tool calls of one request have in common.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub session_id: String,
    pub agent_id: String,
    /// The active composition. Empty for the session's first.
    pub composition_id: String,
    pub playhead: f64,
    /// Empty for all.
    pub allowed_tools: Vec<String>,
    /// Empty for a new step.
    pub step_id: CompactString,
}

impl Scope {
    /// Checks it, and fills in its defaults.
    pub(super) fn settled(mut self) -> Result<Arc<Self>> {
        id::check("session_id", &self.session_id)?;
        id::check_label("agent_id", &self.agent_id)?;
        id::check_label("step_id", &self.step_id)?;
        if self.composition_id.is_empty() {
            self.composition_id = compositions::FIRST.to_owned();
        }
        id::check("composition_id", &self.composition_id)?;
        if !(0.0..f64::INFINITY).contains(&self.playhead) {
            let message = format!("playhead is {}; give seconds, from 0", self.playhead);
            return Err(Error::invalid("INVALID_PLAYHEAD", message).with("field", "playhead"));
        }
        if self.step_id.is_empty() {
            self.step_id = format_compact!("step_{:016x}", fastrand::u64(..));
        }
        Ok(Arc::new(self))
    }

    pub(super) fn origin(&self, tool: &str) -> Origin {
        Origin {
            step_id: self.step_id.clone(),
            tool: tool.into(),
            ..Origin::default()
        }
    }
}
