//! Every call of the product on a usual input and on ten times that, by its distance from what
//! the work should cost.
//!
//! [`world`] says what is usual, and `rows.txt` what is timed. A row should cost one plain call
//! of its kind, plus an allowance for each byte that it sends, gets or has to go through: what
//! `CreateScene` takes for a byte. `SCENED_ROWS=undo,graph` runs only the rows with such a word.

mod steps;
mod world;

use std::time::{Duration, Instant};

use prost::Message;
use prost_types::FileDescriptorSet;
use scened_client::proto::FILE_DESCRIPTOR_SET;

use crate::measure::median;
use world::World;

/// A row is repeated until it has had its time, within these bounds.
const ROUNDS: [usize; 2] = [3, 15];
const ROW_TIME: Duration = Duration::from_millis(150);

struct Row {
    name: String,
    follows: &'static str,
    steps: Vec<&'static str>,
    timed: usize,
}

/// Medians, for the usual input and the larger one.
struct Outcome {
    seconds: [f64; 2],
    distance: f64,
}

impl Row {
    fn parse(line: &'static str) -> Self {
        let cells = Vec::from_iter(line.split('|').map(str::trim));
        let [follows, remark, steps] = cells.try_into().expect(line);
        let mut steps = Vec::from_iter(steps.split(';').map(str::trim));
        let timed = steps.iter().position(|step| step.starts_with('*'));
        let timed = timed.unwrap_or(steps.len() - 1);
        steps[timed] = steps[timed].trim_start_matches('*');
        let words = Vec::from_iter(steps[timed].split(' '));
        let naming = 1 + usize::from(matches!(words[0], "CallTool" | "mcp" | "scened"));
        Self {
            name: format!("{} {remark}", words[..naming].join(" ")),
            follows,
            steps,
            timed,
        }
    }

    /// The two sizes and the plain call take turns, so that all see the same machine.
    async fn measure(&self, worlds: &mut [World; 2], plain: &mut World, per_byte: f64) -> Outcome {
        let (started, mut rounds) = (Instant::now(), Vec::new());
        while rounds.len() < ROUNDS[0] || rounds.len() < ROUNDS[1] && started.elapsed() < ROW_TIME {
            let mut round = [[0.0; 2]; 2];
            for (side, world) in worlds.iter_mut().enumerate() {
                let sample = world.play(&self.steps).await[self.timed];
                let bytes = sample.bytes + world.size_of(self.follows);
                let floor = plain.play(&[sample.plain]).await[0].seconds;
                round[side] = [sample.seconds, floor + per_byte * bytes as f64];
            }
            rounds.push(round);
        }
        let mut middle = |side: usize, figure: usize| {
            rounds.sort_by(|a, b| a[side][figure].total_cmp(&b[side][figure]));
            rounds[rounds.len() / 2][side][figure]
        };
        let [usual, large] = [0, 1].map(|side| [middle(side, 0), middle(side, 1)]);
        Outcome {
            seconds: [usual[0], large[0]],
            distance: (usual[0] / usual[1]).max(large[0] / large[1]),
        }
    }
}

/// How the name of a row begins, for each RPC and subcommand.
fn all_calls() -> Vec<String> {
    let files = FileDescriptorSet::decode(FILE_DESCRIPTOR_SET).unwrap().file;
    let services = files.iter().flat_map(|file| &file.service);
    let methods = services.flat_map(|service| &service.method);
    let help = crate::daemon::command().arg("--help").output().unwrap();
    let help = String::from_utf8(help.stdout).unwrap();
    let (_, commands) = help.split_once("Commands:\n").unwrap();
    let commands = commands.lines().take_while(|line| !line.is_empty());
    let commands = commands.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let commands = commands.filter(|name| !name.is_empty());
    let rpcs = methods.map(|method| format!("{} ", method.name()));
    rpcs.chain(commands.map(|name| format!("scened {name} ")))
        .collect()
}

pub async fn wide() {
    let lines = include_str!("rows.txt").lines();
    let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    let mut rows = Vec::from_iter(lines.map(Row::parse));
    let mut missing = all_calls();
    missing.retain(|call| !rows.iter().any(|row| row.name.starts_with(call)));
    assert!(missing.is_empty(), "rows.txt has no row for {missing:?}");
    if let Ok(words) = std::env::var("SCENED_ROWS") {
        let is_wanted = |name: &str| words.split(',').any(|word| name.contains(word));
        rows.retain(|row| is_wanted(&row.name));
    }

    let mut plain = World::plain().await;
    let mut worlds = [World::usual_times(1).await, World::usual_times(10).await];
    let create = async || {
        let sample = worlds[1].play(&["new", "CreateScene $report"]).await[1];
        sample.seconds / sample.bytes as f64
    };
    let per_byte = median(|seconds| *seconds, create).await;
    let mut table = Vec::new();
    for row in &rows {
        table.push((row, row.measure(&mut worlds, &mut plain, per_byte).await));
    }
    table.sort_by(|a, b| b.1.distance.total_cmp(&a.1.distance));

    println!("  a byte is allowed {:.1} ns", per_byte * 1e9);
    println!(
        "  {:<56}{:>9}{:>9}{:>7}  {:<9}{:>9}",
        "ms", "usual", "10x", "ratio", "follows", "distance"
    );
    for (Row { name, follows, .. }, Outcome { seconds, distance }) in table {
        let [usual, large] = seconds.map(|seconds| seconds * 1e3);
        let ratio = large / usual;
        println!("  {name:<56}{usual:>9.2}{large:>9.2}{ratio:>7.1}  {follows:<9}{distance:>9.1}");
    }
}
