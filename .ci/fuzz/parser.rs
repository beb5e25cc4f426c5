//! Any bytes give the same events however they are cut, and canonical text runs again.

#![no_main]

use scened::stream::{Canonical, Event, Format, Options, Parser, Results};

fn parse(text: &[u8], delta: usize) -> Vec<Event> {
    let options = Options {
        record_limit: 300,
        prose: true,
    };
    let mut parser = Parser::new(options, Box::new(|_, _| Ok(())));
    let mut events = Vec::new();
    for delta in text.chunks(delta) {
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

fn canonical_texts(events: &[Event]) -> Vec<String> {
    let mut results = Results::new(Format::Scene);
    let (mut open, mut texts) = (None, Vec::new());
    for event in events {
        match event {
            Event::Begin(begin) => assert!(open.replace(Canonical::new(begin)).is_none()),
            Event::Record(record) => {
                open.as_mut().expect("a block is open").push(record);
                // Either outcome is fine; only a panic is not.
                let _ = record.args().and_then(|args| results.resolve(args));
                results.succeeded(&record.name, serde_json::from_str(r#"{"id":1}"#).unwrap());
            }
            Event::End { .. } => texts.push(open.take().expect("a block is open").finish()),
            _ => {}
        }
    }
    assert!(open.is_none());
    texts
}

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let whole = parse(text, usize::MAX);
    assert_eq!(parse(text, 1), whole);
    assert_eq!(parse(text, 2 + text.len() % 29), whole);

    let texts = canonical_texts(&whole);
    let again = parse(texts.concat().as_bytes(), usize::MAX);
    assert_eq!(canonical_texts(&again), texts);
    assert!(!again.iter().any(|event| match event {
        Event::Problem(problem) => problem.fatal,
        other => matches!(other, Event::Skipped(_)),
    }));
});
