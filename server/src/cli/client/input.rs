//! Text and JSON from arguments, files and standard input. What is wrong gets its line and column.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use bytesize::ByteSize;

use super::{Failure, Result};
use crate::document::Json;
use crate::error::Error;

/// Far above what a server takes in one request, and there to stop an endless pipe.
const LARGEST: ByteSize = ByteSize::gib(1);

/// The UTF-8 in a file, or for `-` in standard input.
pub fn text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let mut read = |from: &mut dyn Read| from.take(LARGEST.as_u64() + 1).read_to_end(&mut bytes);
    let outcome = match path.to_str() {
        Some("-") => read(&mut io::stdin()),
        _ => File::open(path).and_then(|mut file| read(&mut file)),
    };
    let name = name(path);
    let size = outcome.map_err(|error| Failure::io(format_args!("cannot read {name}"), error))?;
    if size as u64 > LARGEST.as_u64() {
        let message = format!("{name} is over {LARGEST}; send it in parts");
        return Err(Failure::new("REQUEST_TOO_LARGE", message));
    }
    String::from_utf8(bytes).map_err(|error| {
        let sound = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let sound = String::from_utf8_lossy(sound);
        let lines = without_bom(&sound).split('\n').zip(1..);
        let (start, line) = lines.last().unwrap_or(("", 1));
        let column = start.chars().count() + 1;
        let message = format!("not UTF-8 at line {line} column {column}; save it as UTF-8");
        let error = Error::invalid("INVALID_UTF8", message).at(name);
        error.with("line", line).with("column", column).into()
    })
}

/// The JSON that an argument holds, or names as `@FILE` or `-`.
pub fn json(argument: &str) -> Result<Json> {
    let path = argument.strip_prefix('@');
    if let Some(path) = path.or((argument == "-").then_some("-")).map(Path::new) {
        return Ok(parse(&text(path)?).map_err(|error| error.at(name(path)))?);
    }
    parse(argument).map_err(|error| {
        if !Path::new(argument).is_file() {
            return error.into();
        }
        let message = format!("{argument} is not JSON; to read that file, write @{argument}");
        Failure::new(error.reason(), message)
    })
}

/// As [`Json::parse`], but a column counts characters, as editors do, and not bytes.
fn parse(text: &str) -> crate::error::Result<Json> {
    Json::parse(text).map_err(|error| {
        let number = |name| error.detail(name)?.parse::<usize>().ok();
        let Some((line, bytes)) = number("line").zip(number("column")) else {
            return error;
        };
        let culprit = without_bom(text).split('\n').nth(line.saturating_sub(1));
        let starts = culprit.unwrap_or_default().char_indices();
        let column = starts.take_while(|(start, _)| *start < bytes).count();
        let message =
            (error.message()).replace(&format!("column {bytes}"), &format!("column {column}"));
        let error = Error::invalid(error.reason(), message);
        error.with("line", line).with("column", column)
    })
}

fn without_bom(text: &str) -> &str {
    text.trim_prefix('\u{feff}')
}

fn name(path: &Path) -> String {
    match path.to_str() {
        Some("-") => "standard input".into(),
        _ => path.display().to_string(),
    }
}
