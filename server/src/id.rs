//! Session and scene ids, and the other names that callers choose.

use compact_str::CompactString;

use crate::error::{Error, Result, quoted};

const LONGEST: usize = 128;
const LONGEST_LABEL: usize = 512;
const GENERATED_PREFIX: &str = "scene_";

pub fn is_valid(id: &str) -> bool {
    (1..=LONGEST).contains(&id.len())
        && !id.starts_with('.')
        && id
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_.:@-".contains(&byte))
}

/// `field` is the name that the caller knows the id by.
pub fn check(field: &'static str, id: &str) -> Result<()> {
    if is_valid(id) {
        return Ok(());
    }
    let problem = match id {
        "" => "is required".to_owned(),
        _ => format!("{} is not a valid id", quoted(id)),
    };
    let message = format!(
        "{field} {problem}: use 1 to {LONGEST} of A-Z a-z 0-9 _ . : @ -, not starting with a dot"
    );
    Err(Error::invalid("INVALID_ID", message).with("field", field))
}

/// Checks free text that is stored with many events, such as a schema or an agent id.
pub fn check_label(field: &'static str, label: &str) -> Result<()> {
    if label.len() <= LONGEST_LABEL {
        return Ok(());
    }
    let message = format!(
        "{field} has {} bytes; shorten it to {LONGEST_LABEL}",
        label.len()
    );
    Err(Error::invalid("LABEL_TOO_LONG", message).with("field", field))
}

pub fn generate_scene_id() -> CompactString {
    compact_str::format_compact!("{GENERATED_PREFIX}{:012x}", fastrand::u64(..1 << 48))
}

pub fn looks_generated(id: &str) -> bool {
    let digits = id.strip_prefix(GENERATED_PREFIX).unwrap_or_default();
    digits.len() == 12 && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
}
