//! Tables for people, JSON for scripts, and files.
//!
//! Invariant: whatever users wrote stays text. It cannot command a terminal or break a row.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt::{Display, Write as _};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{env, fs};

use scened_proto::{Origin, PatchMode, SceneHandle};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::{Failure, Result};
use crate::document::{Json, Raw, to_text};

/// The characters of a JSON value that a row shows.
const EXCERPT_CHARS: usize = 72;

/// JSON text. As a `serde_json::Value`, a large scene would take many times its size.
pub type Text = Raw;

/// Makes the [`Text`] of an object: `object! {"id": id, "version": 3}`.
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        $crate::cli::client::output::members(&[$(($key, $crate::document::to_text(&$value))),*])
    };
}
pub(super) use object;

pub fn members(members: &[(&str, String)]) -> Text {
    let members = members
        .iter()
        .map(|(key, value)| format!("\"{key}\":{}", defuse_json(value)));
    Raw::from_json(format!("{{{}}}", Vec::from_iter(members).join(",")))
}

/// JSON text from the server, to be written as it is. An absent one is null.
pub fn raw(text: &str) -> Raw<&str> {
    serde_json::from_str(text).unwrap_or(Raw::from_json("null"))
}

pub struct Output {
    pub json: bool,
    /// The reader has left. That is no failure, and whatever is under way goes on.
    closed: Cell<bool>,
}

impl Output {
    pub fn new(json: bool) -> Self {
        let closed = Cell::new(false);
        Self { json, closed }
    }

    pub fn is_closed(&self) -> bool {
        self.closed.get()
    }

    /// Prints `value` for a script, or else `line` for a person.
    pub fn either(&self, value: impl Serialize, line: impl Display) -> Result<()> {
        if self.json {
            self.value(value)
        } else {
            self.line(line)
        }
    }

    pub fn value(&self, value: impl Serialize) -> Result<()> {
        self.write(format!("{}\n", defuse_json(&to_text(&value))).as_bytes())
    }

    pub fn line(&self, line: impl Display) -> Result<()> {
        self.write(format!("{}\n", plain(&line.to_string())).as_bytes())
    }

    /// Prints text that has line breaks of its own.
    pub fn prose(&self, text: &str) -> Result<()> {
        self.write(prose(text).as_bytes())
    }

    /// Prints JSON text with indentation.
    pub fn pretty(&self, text: &str) -> Result<()> {
        let pretty = serde_json::to_string_pretty(&Json::parse(text)?).unwrap_or_default();
        self.write(format!("{}\n", defuse_json(&pretty)).as_bytes())
    }

    /// Prints items as an array of their `value`s, or as a table of their `row`s.
    pub fn list<T, const N: usize>(
        &self,
        items: &[T],
        value: impl Fn(&T) -> Text,
        headings: [&str; N],
        row: impl Fn(&T) -> [String; N],
    ) -> Result<()> {
        if self.json {
            return self.value(Vec::from_iter(items.iter().map(value)));
        }
        let rows = items.iter().map(row);
        let rows = rows.map(|row| row.map(|cell| plain(&cell).into_owned()));
        let rows = Vec::from_iter([headings.map(String::from)].into_iter().chain(rows));
        let widths: [_; N] = std::array::from_fn(|column| {
            let widths = rows.iter().map(|row| row[column].width());
            widths.max().unwrap_or_default()
        });
        let mut table = String::new();
        for row in &rows {
            for (cell, width) in row.iter().zip(widths) {
                table += cell;
                table.extend(std::iter::repeat_n(' ', width - cell.width() + 2));
            }
            table.truncate(table.trim_end_matches(' ').len());
            table.push('\n');
        }
        self.write(table.as_bytes())
    }

    /// Writes a drawing or an export to its file, or for `-` to standard output.
    pub fn save(&self, path: &Path, bytes: impl Read, not_drawn: &[String]) -> Result<()> {
        if !self.json || path == "-" {
            for what in not_drawn {
                note(format_args!("not drawn: {}", plain(what)));
            }
        }
        if path == "-" {
            return self.write(bytes);
        }
        let file = path.to_string_lossy();
        let size = write_whole(path, bytes)
            .map_err(|error| Failure::io(format_args!("cannot write {file}"), error))?;
        self.either(
            object! {"file": file, "bytes": size, "not_drawn": not_drawn},
            format_args!("wrote {file}, {}", bytesize::ByteSize::b(size)),
        )
    }

    fn write(&self, mut bytes: impl Read) -> Result<()> {
        let mut stdout = io::stdout().lock();
        match io::copy(&mut bytes, &mut stdout).and_then(|_| stdout.flush()) {
            Ok(()) => {}
            Err(error) if error.kind() == ErrorKind::BrokenPipe => self.closed.set(true),
            Err(error) => return Err(Failure::io("cannot write to standard output", error)),
        }
        Ok(())
    }
}

/// The file appears, or replaces an older one, only once it is complete. Returns its size.
fn write_whole(path: &Path, mut bytes: impl Read) -> io::Result<u64> {
    // A rename would put a file in the place of a link, a pipe or a device.
    let path = fs::canonicalize(path).or_else(|_| env::current_dir().map(|dir| dir.join(path)))?;
    let existing = fs::metadata(&path).ok();
    if existing.as_ref().is_some_and(|it| !it.is_file()) {
        return io::copy(&mut bytes, &mut fs::File::create(path)?);
    }
    let mut draft = tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(&path))?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    let size = io::copy(&mut bytes, &mut draft)?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(size)
}

/// Prints a line to standard error, whose reader may have left.
pub fn note(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Control characters, and those that break a line or reorder the rest of it.
fn is_hazard(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Writes hazards as JSON does, other than the `harmless` ones.
fn defuse<'a>(text: &'a str, harmless: &[char]) -> Cow<'a, str> {
    let is_escaped = |c| is_hazard(c) && !harmless.contains(&c);
    if !text.contains(is_escaped) {
        return text.into();
    }
    let mut defused = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            _ if !is_escaped(c) => defused.push(c),
            '\n' => defused += "\\n",
            _ => _ = write!(defused, "\\u{:04x}", u32::from(c)),
        }
    }
    defused.into()
}

/// Text for one line.
pub fn plain(text: &str) -> Cow<'_, str> {
    defuse(text, &[])
}

pub fn prose(text: &str) -> String {
    defuse(&text.replace('\r', ""), &['\n', '\t']).into_owned()
}

/// The value stays the same: outside white space, hazards can stand only in strings.
fn defuse_json(text: &str) -> Cow<'_, str> {
    defuse(text, &['\n', '\t', '\r'])
}

pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(EXCERPT_CHARS) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text.to_owned(),
    }
}

pub fn handle(handle: &SceneHandle) -> Text {
    object! {
        "id": handle.id,
        "session_id": handle.session_id,
        "schema": handle.schema,
        "version": handle.version,
    }
}

/// Reports a change to one scene.
pub fn changed(output: &Output, scene: Option<SceneHandle>) -> Result<()> {
    let scene = scene.unwrap_or_default();
    let line = format_args!("{} is at version {}", scene.id, scene.version);
    output.either(handle(&scene), line)
}

pub fn origin(origin: Option<&Origin>) -> Option<Text> {
    origin.map(
        |it| object! {"step_id": it.step_id, "tool": it.tool, "scene": it.scene, "seq": it.seq},
    )
}

/// The name that `--mode` takes.
pub fn mode(mode: PatchMode) -> Option<String> {
    let name = mode.as_str_name().trim_start_matches("PATCH_MODE_");
    (mode != PatchMode::Unspecified).then(|| name.to_lowercase())
}

/// What made a patch: its tool, or else its mode.
pub fn means(origin: Option<&Origin>, patch_mode: PatchMode) -> String {
    let tool = origin.map(|origin| origin.tool.clone());
    tool.filter(|tool| !tool.is_empty())
        .or_else(|| mode(patch_mode))
        .unwrap_or_else(|| "patched".into())
}

pub fn time(time: Option<prost_types::Timestamp>) -> Option<jiff::Timestamp> {
    time.and_then(|time| jiff::Timestamp::new(time.seconds, time.nanos).ok())
}

/// To the second.
pub fn short_time(moment: Option<prost_types::Timestamp>) -> String {
    time(moment).map_or_default(|time| format!("{time:.0}"))
}
