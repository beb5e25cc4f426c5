//! Each case is a text and the events it gives, in a short notation.

mod properties;
mod references;
mod texts;

use super::*;
use crate::error::Error;

const OPTIONS: Options = Options {
    record_limit: 400,
    prose: true,
};

fn parser(options: Options) -> Parser {
    let policy = |_, tool: &str| match tool {
        "forbidden" => Err(Error::invalid("TOOL_NOT_ALLOWED", "not here")),
        _ => Ok(()),
    };
    Parser::new(options, Box::new(policy))
}

/// The events of a text that comes in `deltas`, with adjacent prose joined.
fn parse<'a>(deltas: impl IntoIterator<Item = &'a [u8]>) -> Vec<Event> {
    let mut parser = parser(OPTIONS);
    let mut events = Vec::new();
    for delta in deltas {
        parser.feed(delta);
        events.extend(&mut parser);
    }
    parser.finish();
    events.extend(parser);
    events.dedup_by(|next, previous| match (previous, next) {
        (Event::Prose(text), Event::Prose(more)) => {
            text.push_str(more);
            true
        }
        _ => false,
    });
    events
}

/// The events of `text`, which must be the same for every split and for one-byte deltas.
#[track_caller]
fn parse_every_way(text: &[u8]) -> Vec<Event> {
    let whole = parse([text]);
    for at in 0..text.len() {
        assert_eq!(parse([&text[..at], &text[at..]]), whole, "split at {at}");
    }
    assert_eq!(parse(text.chunks(1)), whole, "a byte at a time");
    whole
}

fn outline(events: &[Event]) -> String {
    let word = |event: &Event| {
        Some(match event {
            Event::Prose(_) => return None,
            Event::Begin(_) => "begin".to_owned(),
            Event::Record(record) => record.place.seq.to_string(),
            Event::Skipped(Skipped { problem, .. }) => {
                format!("skip{}:{}", problem.place.seq, problem.error.reason())
            }
            Event::Problem(problem) if problem.fatal => format!("fatal:{}", problem.error.reason()),
            Event::Problem(problem) => format!("note:{}", problem.error.reason()),
            Event::End { complete: true } => "end".to_owned(),
            Event::End { complete: false } => "cut".to_owned(),
        })
    };
    let words: Vec<_> = events.iter().filter_map(word).collect();
    words.join(" ")
}

/// Spells out `OPEN`, `BEGIN`, `R1` to `R4` and `END0` to `END4`.
fn expand(text: &str) -> String {
    let mut text = text
        .replace("OPEN", "```ms-scene-v1")
        .replace("BEGIN", Format::Scene.sample_begin());
    for seq in 0..=4 {
        let record = format!(r#"{{"op":"tool","seq":{seq},"tool":"t","args":{{"a":[1]}}}}"#);
        let end = format!(r#"{{"op":"end","lastSeq":{seq}}}"#);
        text = text.replace(&format!("R{seq}"), &record);
        text = text.replace(&format!("END{seq}"), &end);
    }
    text
}

/// Also checks the text with a byte order mark and CRLF line ends.
#[track_caller]
fn check(text: &str, expected: &str) {
    let text = expand(text);
    for text in [format!("\u{feff}{}", text.replace('\n', "\r\n")), text] {
        let events = parse_every_way(text.as_bytes());
        assert_eq!(outline(&events), expected, "{text}\n{events:#?}");
    }
}

fn records(events: &[Event]) -> impl Iterator<Item = &Record> {
    events.iter().filter_map(|event| match event {
        Event::Record(record) => Some(record),
        _ => None,
    })
}

/// The canonical text of the first block.
fn canonical(events: &[Event]) -> Option<String> {
    let mut block = events.split(|event| matches!(event, Event::End { .. }));
    let block = block.next()?;
    let mut text = block.iter().find_map(|event| match event {
        Event::Begin(begin) => Some(Canonical::new(begin)),
        _ => None,
    })?;
    records(block).for_each(|record| text.push(record));
    Some(text.finish())
}
