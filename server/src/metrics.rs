//! What the process counts, for Prometheus. Labels come from fixed lists, never from users.

use std::sync::LazyLock;

use prometheus::{
    Histogram, HistogramVec, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, TextEncoder,
    register_histogram, register_histogram_vec, register_int_counter, register_int_counter_vec,
    register_int_gauge, register_int_gauge_vec,
};

pub const CONTENT_TYPE: &str = prometheus::TEXT_FORMAT;

/// From a quick sync to a long export.
const SECONDS: [f64; 16] = [
    0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5,
    10.0, 60.0,
];

/// Declares the metrics, and [`text`], which shows each of them from the first scrape on.
macro_rules! metrics {
    ($($name:ident: $kind:ty = $registration:expr;)*) => {
        $(pub static $name: LazyLock<$kind> =
            LazyLock::new(|| $registration.expect("the names here are valid and distinct"));)*

        /// All metrics, in Prometheus' text format.
        pub fn text() -> String {
            $(LazyLock::force(&$name);)*
            let text = TextEncoder.encode_to_string(&prometheus::gather());
            text.expect("gather leaves out empty families")
        }
    };
}

metrics! {
    CALLS: IntCounterVec = register_int_counter_vec!(
        "scened_calls_total", "Finished calls.", &["method", "code"]);
    CALL_SECONDS: HistogramVec = register_histogram_vec!(
        "scened_call_duration_seconds", "The time to answer a unary call.", &["method"],
        SECONDS.into());
    SYNC_SECONDS: Histogram = register_histogram!(
        "scened_sync_duration_seconds", "The time to make one batch of commits durable.",
        SECONDS.into());
    RECORDS: IntCounterVec = register_int_counter_vec!(
        "scened_records_total", "Stream records, without those of dry runs.", &["status"]);
    WATCHERS: IntGauge = register_int_gauge!("scened_watchers", "Open watches.");
    WATCHER_LAG: IntGauge = register_int_gauge!(
        "scened_watcher_lag_commits", "How many commits the slowest watch is behind.");
    IN_USE: IntGaugeVec = register_int_gauge_vec!(
        "scened_cap_used", "How much of each cap is taken.", &["cap"]);
    CAPS: IntGaugeVec = register_int_gauge_vec!(
        "scened_cap_limit", "The size of each cap.", &["cap"]);
    REFUSALS: IntCounterVec = register_int_counter_vec!(
        "scened_cap_refusals_total", "Connections and calls turned away by a cap.", &["cap"]);
    HANDSHAKE_FAILURES: IntCounter = register_int_counter!(
        "scened_handshake_failures_total", "Connections that failed TLS, or sent nothing.");
}
