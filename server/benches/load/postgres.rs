//! One replica beside `pgbench`, in turn on the same throwaway cluster with default settings.
//!
//! It needs PostgreSQL's programs, such as Debian's `postgresql`.

use std::process::Command;

use serde_json::json;

use crate::daemon::Daemon;
use crate::daemon::database::{Cluster, Database, output_of};
use crate::measure::*;
use crate::throughput::record_rate;

const CALLERS: usize = 64;

const TABLES: &str = "
    create table scenes (id int primary key, version bigint, content jsonb);
    create table journal (id int, version bigint, patch jsonb, primary key (id, version));
    insert into scenes select id, 1, '{}' from generate_series(0, 1000) as id";

/// A jsonb update and a journal insert for a scene of each client, in one prepared statement.
fn pgbench(database: &Database) -> f64 {
    let patch = payload(0).replace(':', ": ");
    let script = tempfile::NamedTempFile::new().unwrap();
    let statement = format!(
        "with patched as (
            update scenes set content = content || '{patch}', version = version + 1
            where id = :client_id returning id, version
        ) insert into journal select id, version, '{patch}' from patched;"
    );
    std::fs::write(&script, statement).unwrap();
    let mut command = Command::new("pgbench");
    command.args(["--no-vacuum", "--protocol=prepared", "--time=3"]);
    command.arg(format!("--client={CALLERS}")).arg("--file");
    let report = output_of(command.arg(script.path()).arg(&database.url));
    let (_, rate) = report.split_once("tps = ").unwrap();
    rate.split(' ').next().unwrap().parse().unwrap()
}

pub async fn postgres() {
    let (_, database) = Cluster::start();
    database.sql(TABLES);
    let daemon = Daemon::replica(&database);
    let client = daemon.client().await;
    let sessions = seed(&client, "s", CALLERS, &json!({})).await;
    let ratio = |(ours, theirs): &(Figures, f64)| ours.per_second / theirs;
    let pair = median(ratio, async || {
        let ours = patch(&daemon, &client, &sessions, CALLERS, BRIEF).await;
        (ours, pgbench(&database))
    })
    .await;
    println!("   64 callers, pgbench      {:>7.0}/s", pair.1);
    println!(
        "   64 callers, 64 sessions  {}  ratio {:.2}",
        pair.0,
        ratio(&pair)
    );
    for callers in [CALLERS, 1] {
        let run = async || patch(&daemon, &client, &sessions[..1], callers, BRIEF).await;
        println!(
            "  {callers:>3} callers,  1 session   {}",
            median_rate(run).await
        );
    }

    let others = [(); 2].map(|()| Daemon::replica(&database));
    let stubs = [&daemon, &others[0], &others[1]].map(async |it| it.client().await.scenes());
    let stubs = futures_util::future::join_all(stubs).await;
    let spread = move |caller: usize, round: usize| {
        let mut stub = stubs[(caller + round) % stubs.len()].clone();
        async move { drop(stub.patch_scene(patch_request("s-0", round)).await.unwrap()) }
    };
    for callers in [CALLERS, 1] {
        let run = async || drive(daemon.pid(), callers, BRIEF, spread.clone()).await;
        let Figures {
            per_second,
            p50,
            p99,
            ..
        } = median_rate(run).await;
        println!(
            "  {callers:>3} callers,  1 session   {per_second:>7.0}/s  p50 {p50:>8.2?}  \
             p99 {p99:>8.2?}  over three replicas in turn"
        );
    }

    let run = async || record_rate(&Daemon::replica(&database.new_schema()), None).await;
    let (rate, cpu) = median(|run: &(f64, _)| run.0, run).await;
    println!("  one stream                {rate:>7.0} records/s  server cpu {cpu:.1?}");
}
