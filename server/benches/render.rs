//! What drawing and exporting cost: `SCENED_FIXTURES=… cargo bench --bench render`.
//!
//! Times are of whole frames and files on one thread, from the timeline to the encoded bytes.

use std::path::Path;
use std::time::{Duration, Instant};

use scened::document::Json;
use scened::render::{Export, ExportFormat, Exporter, ImageFormat, Reel, Still};
use scened::timeline::Timeline;
use serde_json::{Value, json};

#[path = "../../tests/support/daemon.rs"]
mod daemon;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const WIDTH: u32 = 960;
const FRAMES: u32 = 100;
/// Each frame counts with its fastest round, which leaves out what else the machine did.
const ROUNDS: usize = 7;

fn reel(content: &Value) -> Reel {
    let timeline = Timeline::open(&Json::parse(&content.to_string()).unwrap());
    Reel::new(&timeline.unwrap(), |_| None).unwrap()
}

/// The timeline that a model's reply builds.
#[tokio::main(flavor = "current_thread")]
async fn built_by(reply: &str) -> Reel {
    let daemon = daemon::Daemon::start();
    let session = daemon.session("bench").await;
    assert!(session.run(reply).await.unwrap().accepted);
    reel(&session.get("comp-1").await.unwrap().content)
}

/// Titles of a second each, one after another, each with a fade.
fn with_clips(count: u32) -> Reel {
    let mut content = json!({"tracks": {"v": {"type": "video"}}});
    for start in 0..count {
        content["clips"][format!("clip-{start}")] = json!({
            "trackId": "v", "kind": "text", "start": start, "duration": 1,
            "text": {"text": format!("Title {start:05}")},
            "keyframes": {"opacity": [{"time": 0, "value": 0.1}, {"time": 0.4, "value": 1}]},
        });
    }
    reel(&content)
}

fn frames(name: &str, reel: &Reel, seconds: f64) {
    print!("{name:<16}");
    for format in [ImageFormat::Svg, ImageFormat::Png] {
        let mut times = vec![Duration::MAX; FRAMES as usize];
        let mut bytes = 0;
        for frame in (0..ROUNDS).flat_map(|_| 0..FRAMES) {
            let time = (seconds * f64::from(frame) / f64::from(FRAMES)).floor();
            let still = Still {
                time: time + f64::from(frame % 10) / 10.0,
                format,
                width: Some(WIDTH),
            };
            let began = Instant::now();
            bytes = bytes.max(reel.image(still, &|| true).unwrap().data.len());
            times[frame as usize] = times[frame as usize].min(began.elapsed());
        }
        times.sort();
        let [median, slowest] = [times.len() / 2, times.len() - 1].map(|at| times[at]);
        print!(
            "{median:>12.2?}{slowest:>12.2?}{:>8} kB",
            bytes.div_ceil(1000)
        );
    }
    println!();
}

fn export(name: &str, reel: &Reel, format: ExportFormat, (count, unit): (u32, &str)) {
    let round = |_| {
        let (began, mut bytes) = (Instant::now(), 0);
        let export = Export {
            format,
            ..Export::default()
        };
        let mut exporter = Exporter::new(reel.clone(), export).unwrap();
        while let Some(piece) = exporter.next(&|| true).unwrap() {
            bytes += piece.data.len();
        }
        (began.elapsed(), bytes)
    };
    let (time, bytes) = (0..3).map(round).min().unwrap();
    let rate = f64::from(count) / time.as_secs_f64();
    println!(
        "{name:<28}{time:>10.2?}{:>9} kB{rate:>10.0} {unit}/s",
        bytes / 1000
    );
}

fn main() {
    let fixtures = std::env::var_os("SCENED_FIXTURES").expect("SCENED_FIXTURES names a folder");
    let read = |name| std::fs::read_to_string(Path::new(&fixtures).join("streams").join(name));
    let fight = built_by(&read("fight.md").unwrap());
    let demo = built_by(include_str!("../src/cli/demo/scene.md"));
    let long = with_clips(50_000);

    println!("{FRAMES} frames, {WIDTH} wide: median, slowest and largest as SVG, then as PNG");
    frames("fight", &fight, 10.0);
    frames(
        "lower third",
        &built_by(&read("lower-third.md").unwrap()),
        6.0,
    );
    frames("demo", &demo, 6.0);
    frames("100 clips", &with_clips(100), 100.0);
    frames("50,000 clips", &long, 50_000.0);

    println!();
    export(
        "GIF of the fight, 480 wide",
        &fight,
        ExportFormat::Gif,
        (300, "frames"),
    );
    export(
        "GIF of the demo, 480 wide",
        &demo,
        ExportFormat::Gif,
        (180, "frames"),
    );
    export(
        "OTIO of 50,000 clips",
        &long,
        ExportFormat::Otio,
        (50_000, "clips"),
    );
}
