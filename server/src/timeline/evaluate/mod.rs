//! What a timeline looks like at a time.

pub mod curves;
pub mod placement;
