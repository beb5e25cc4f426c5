//! Measures the real binary over loopback, with default settings and every write synced.
//!
//! `cargo bench --bench load` runs every scenario; `cargo bench --bench load -- NAME` some.

mod bystanders;
mod clients;
#[path = "../../../tests/support/daemon.rs"]
mod daemon;
mod etcd;
mod measure;
mod postgres;
mod runs;
mod scale;
mod throughput;
mod wide;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// `etcd` names `etcd_writes` too.
fn is_named(scenario: &str, name: &str) -> bool {
    scenario == name || scenario.split('_').next() == Some(name)
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let names: Vec<String> = std::env::args()
        .skip(1)
        .filter(|arg| !arg.starts_with('-'))
        .collect();
    macro_rules! scenarios {
        ($($module:ident::$name:ident),*) => {$(
            if names.is_empty() || names.iter().any(|name| is_named(stringify!($name), name)) {
                println!("\n{}", stringify!($name));
                $module::$name().await;
            }
        )*};
    }
    scenarios!(
        throughput::patches,
        throughput::reads,
        throughput::watchers,
        throughput::records,
        runs::rerun,
        runs::undo,
        runs::neighbours,
        bystanders::bystanders,
        scale::history,
        scale::scene_size,
        scale::sessions,
        clients::layer,
        clients::subcommands,
        wide::wide,
        etcd::etcd_writes,
        etcd::etcd_reads,
        etcd::etcd_watchers,
        etcd::etcd_streams,
        etcd::slow_disk,
        etcd::threads,
        postgres::postgres
    );
}
