//! The yardstick: etcd's durable puts and scened's patches, in turn, from the same generator.
//!
//! It needs `etcd` on the `PATH`, such as Debian's `etcd-server`.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::json;
use tempfile::TempDir;
use tonic::client::Grpc;
use tonic::transport::{Channel, Endpoint};
use tonic::{Request, Status};
use tonic_prost::ProstCodec;

use crate::daemon::Daemon;
use crate::measure::*;

/// The fields of `etcdserverpb.PutRequest` that a plain put needs.
#[derive(Clone, prost::Message)]
struct Put {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(string, tag = "2")]
    value: String,
}

struct Etcd {
    process: Child,
    channel: Channel,
    _data: TempDir,
}

impl Etcd {
    async fn start() -> Self {
        let ports = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [clients, peers] = ports.map(|port| format!("http://{}", port.local_addr().unwrap()));
        let data = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let process = Command::new("etcd")
            .arg("--data-dir")
            .arg(data.path())
            .args([
                "--listen-client-urls",
                &clients,
                "--advertise-client-urls",
                &clients,
            ])
            .args([
                "--listen-peer-urls",
                &peers,
                "--initial-advertise-peer-urls",
                &peers,
            ])
            .args(["--initial-cluster", &format!("default={peers}")])
            .stderr(Stdio::null())
            .spawn()
            .expect("etcd is not on the PATH");
        let channel = Endpoint::from_shared(clients).unwrap().connect_lazy();
        let etcd = Self {
            process,
            channel,
            _data: data,
        };
        for _ in 0..100 {
            if put(etcd.channel.clone(), 0, 0).await.is_ok() {
                return etcd;
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        panic!("etcd did not start");
    }
}

impl Drop for Etcd {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

async fn put(channel: Channel, key: usize, round: usize) -> Result<(), Status> {
    let request = Request::new(Put {
        key: format!("s-{key}"),
        value: payload(round),
    });
    let mut grpc = Grpc::new(channel);
    grpc.ready()
        .await
        .map_err(|error| Status::unavailable(error.to_string()))?;
    let path =
        const { tonic::codegen::http::uri::PathAndQuery::from_static("/etcdserverpb.KV/Put") };
    grpc.unary(request, path, ProstCodec::<Put, ()>::default())
        .await
        .map(drop)
}

pub async fn etcd() {
    for callers in [1, 64, 256] {
        let (etcd, daemon) = (Etcd::start().await, Daemon::start());
        let client = daemon.client().await;
        let sessions = seed(&client, "s", callers, &json!({})).await;
        let channel = etcd.channel.clone();
        let call = move |caller, round| {
            let put = put(channel.clone(), caller, round);
            async move { put.await.unwrap() }
        };
        let ratio = |(theirs, ours): &(Figures, Figures)| ours.per_second / theirs.per_second;
        let in_turn = async || {
            let theirs = drive(etcd.process.id(), callers, BRIEF, call.clone()).await;
            (
                theirs,
                patch(&daemon, &client, &sessions, callers, BRIEF).await,
            )
        };
        let run = median(ratio, in_turn).await;
        println!("  {callers:>3} callers  etcd    {}", run.0);
        println!("               scened  {}  {:.2}x", run.1, ratio(&run));
    }
}
