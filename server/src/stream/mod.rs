//! Finds fenced records in model output.
