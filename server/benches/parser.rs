//! How fast the stream parser frames and checks records: `cargo bench --bench parser`.
//!
//! Most cases come in two sizes. The same throughput for both shows linear time.

use divan::Bencher;
use divan::counter::BytesCount;
use scened::stream::{Event, Options, Parser};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const OPEN: &str = "```ms-scene-v1\n{\"op\":\"begin\",\"schemaVersion\":1,\"scene\":\"Bench\"}\n";
const CLOSE: &str = "{\"op\":\"end\"}\n```\n";
const KIB: usize = 1 << 10;

fn main() {
    divan::main();
}

fn record(seq: usize) -> String {
    let body = match seq % 3 {
        0 => r#""createTrack","args":{"type":"video","name":"Impact flash"}"#,
        1 => {
            r##""createSolidClip","args":{"trackId":{"$ref":"sky","field":"trackId"},"start":0,"duration":10,"color":"#1b2140","name":"Night sky"}"##
        }
        _ => {
            r#""addKeyframe","args":{"clipId":{"$ref":"hero","field":"clipId"},"keys":{"opacity":[[0,0],[0.4,1,"ease-out"]]}}"#
        }
    };
    format!("{{\"op\":\"tool\",\"seq\":{seq},\"ref\":\"r{seq}\",\"tool\":{body}}}\n")
}

fn block(lines: impl Iterator<Item = String>) -> String {
    [OPEN, &lines.collect::<String>(), CLOSE].concat()
}

/// Parses `text` in deltas of `delta` bytes, and checks that it holds `records` good records.
fn measure(bencher: Bencher, text: &str, delta: usize, records: usize) {
    bencher.counter(BytesCount::of_str(text)).bench(|| {
        let mut parser = Parser::new(Options::default(), Box::new(|_, _| Ok(())));
        let mut found = 0;
        for delta in text.as_bytes().chunks(delta) {
            parser.feed(delta);
            let events = parser.by_ref();
            found += events.filter(|e| matches!(e, Event::Record(_))).count();
        }
        assert_eq!(found, records);
    });
}

#[divan::bench(args = [5_000, 50_000], sample_count = 30)]
fn records(bencher: Bencher, count: usize) {
    measure(bencher, &block((1..=count).map(record)), 16 * KIB, count);
}

#[divan::bench(args = [1_000, 10_000], sample_count = 10)]
fn records_in_one_byte_deltas(bencher: Bencher, count: usize) {
    measure(bencher, &block((1..=count).map(record)), 1, count);
}

#[divan::bench(args = [300, 3_000], sample_count = 10)]
fn kib_record_in_one_byte_deltas(bencher: Bencher, kib: usize) {
    let text = "x".repeat(kib * KIB);
    let record = format!(r#"{{"op":"tool","seq":1,"tool":"t","args":{{"text":"{text}"}}}}"#);
    measure(bencher, &block([record].into_iter()), 1, 1);
}

/// Every other record is left open, and swallows the next.
#[divan::bench(args = [5_000, 50_000], sample_count = 10)]
fn recovery(bencher: Bencher, count: usize) {
    let lines = (1..=count).map(|seq| match seq % 2 {
        1 => format!("{{\"op\":\"tool\",\"seq\":{seq},\"args\":\n"),
        _ => record(seq),
    });
    measure(bencher, &block(lines), 16 * KIB, count / 2);
}

/// The worst case: each line opens a record inside the one before.
#[divan::bench(args = [1_000, 10_000], sample_count = 10)]
fn recovery_from_nested_records(bencher: Bencher, count: usize) {
    let lines = (0..count).map(|_| "{\"op\":\"tool\",\"args\":\n".to_owned());
    measure(bencher, &block(lines), 16 * KIB, 0);
}

#[divan::bench(sample_count = 10)]
fn prose_on_one_line(bencher: Bencher) {
    measure(bencher, &"A model talks on".repeat(4 << 20), 16 * KIB, 0);
}
