//! Data tables that validation, evaluation and the reference page all read.

pub mod actions;
pub mod easings;
pub mod effects;
mod hints;
pub mod operators;
pub mod presets;
pub mod properties;
pub mod transitions;

/// The entries of a table in text form: `names: details`, where an indented line continues
/// the one before and `#` opens a comment line. Each name is paired with the details.
fn entries(table: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let starts = table.match_indices('\n').map(|(newline, _)| newline + 1);
    let ends = starts.filter(|start| !table[*start..].starts_with(' '));
    let entries = ends.scan(0, |start, end| {
        Some(&table[std::mem::replace(start, end)..end])
    });
    let entries = entries.filter(|entry| !entry.starts_with('#'));
    let entries = entries.filter_map(|entry| entry.split_once(':'));
    entries.flat_map(|(names, details)| names.split_whitespace().map(|name| (name, details.trim())))
}
