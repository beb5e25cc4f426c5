//! Seeded random texts.

use fastrand::Rng;

use super::*;
use crate::stream::scanner::{Scan, Scanner};

const PIECES: &[&str] = &[
    "\nOPEN\nBEGIN\n",
    "OPEN",
    "BEGIN",
    "R1",
    "R2\n",
    "R3\n",
    "END3",
    "\n```\n",
    "```",
    "~~~",
    "````",
    "\n",
    "\r\n",
    "\n",
    " ",
    "{",
    "}",
    "[",
    "]",
    ",",
    ":",
    "\"",
    "\\",
    "\\u00e9",
    "é😀",
    "//",
    "> ",
    "<think>",
    "</think>",
    "json",
    "\n```js\n",
    "\n```ms-scene\n",
    "{op:'tool',",
    "seq:2",
    "`",
    "\u{feff}",
    "{\"op\":\"tool\",\"args\":",
    "\n{\"a\":[\n",
];

fn soup(rng: &mut Rng) -> Vec<u8> {
    let pieces = (0..rng.usize(..40)).map(|_| PIECES[rng.usize(..PIECES.len())]);
    let mut text = expand(&pieces.collect::<String>()).into_bytes();
    if !text.is_empty() && rng.bool() {
        let at = rng.usize(..text.len());
        text[at] = rng.u8(..);
    }
    text
}

fn random_cuts<'a>(rng: &mut Rng, mut text: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    let longest = rng.usize(1..40);
    std::iter::from_fn(move || {
        let len = rng.usize(..=longest).min(text.len());
        (!text.is_empty()).then(|| text.split_off(..len))?
    })
}

#[test]
fn every_cutting_gives_the_same_events() {
    for seed in 0..3000 {
        let mut rng = Rng::with_seed(seed);
        let text = soup(&mut rng);
        let whole = parse([&*text]);
        assert_eq!(parse(text.chunks(1)), whole, "seed {seed}");
        assert_eq!(parse(random_cuts(&mut rng, &text)), whole, "seed {seed}");
    }
}

#[test]
fn canonical_text_runs_again() {
    for seed in 0..3000 {
        let Some(text) = canonical(&parse([&*soup(&mut Rng::with_seed(seed))])) else {
            continue;
        };
        let again = parse([text.as_bytes()]);
        let outline = outline(&again);
        assert!(
            !outline.contains("fatal") && !outline.contains("skip"),
            "seed {seed}"
        );
        assert_eq!(canonical(&again), Some(text), "seed {seed}");
    }
}

fn record(seq: u64) -> Vec<u8> {
    let args = r#"{"text":"é \"q\" \u00e9 }","keys":[[0,-1.5e3],[true,null]],"o":{"p":{}}}"#;
    format!(r#"{{"op":"tool","seq":{seq},"ref":"r{seq}x","tool":"t","args":{args}}}"#).into_bytes()
}

fn corrupt(rng: &mut Rng, record: &mut Vec<u8>) {
    const NOISE: &[u8] = b"{}[]\",:\\\n` x\xff";
    let (at, noise) = (rng.usize(..record.len()), NOISE[rng.usize(..NOISE.len())]);
    match rng.u8(..4) {
        0 => drop(record.remove(at)),
        1 => record.truncate(at.max(1)),
        2 => record.insert(at, noise),
        _ => record[at] = noise,
    }
}

#[test]
fn corrupting_one_record_is_reported_and_spares_the_others() {
    for seed in 0..10_000 {
        let mut rng = Rng::with_seed(seed);
        let victim = rng.u64(1..=4);
        let mut lines: Vec<_> = (1..=4).map(record).collect();
        let line = &mut lines[victim as usize - 1];
        corrupt(&mut rng, line);
        // Commas around a record are allowed.
        let bare = line.trim_prefix(b",");
        let still_json = serde_json::from_slice::<serde_json::Value>(bare).is_ok();
        let (open, end) = (expand("OPEN\nBEGIN\n"), expand("\nEND4\n```"));
        let events = parse([open.as_bytes(), &lines.join(&b'\n'), end.as_bytes()]);

        for seq in (1..=4).filter(|seq| *seq != victim) {
            let runs = records(&events).filter(|found| found.text().as_bytes() == record(seq));
            assert_eq!(runs.count(), 1, "seed {seed}: {events:#?}");
        }
        assert_eq!(
            events.last(),
            Some(&Event::End { complete: true }),
            "seed {seed}"
        );
        assert!(
            still_json || outline(&events).contains(':'),
            "seed {seed}: {events:#?}"
        );
    }
}

#[test]
fn the_scanner_accepts_what_serde_json_does() {
    for seed in 0..20_000 {
        let mut rng = Rng::with_seed(seed);
        let mut text = record(1);
        corrupt(&mut rng, &mut text);
        text[0] = b'{';
        let mut scanner = Scanner::default();
        let closed = scanner.scan(&text) == Scan::Closed;
        let mut values = serde_json::Deserializer::from_slice(&text).into_iter();
        let accepted = matches!(values.next(), Some(Ok(serde::de::IgnoredAny)));
        assert_eq!(closed, accepted, "seed {seed}");
        assert!(
            !closed || scanner.len == values.byte_offset(),
            "seed {seed}"
        );
    }
}
