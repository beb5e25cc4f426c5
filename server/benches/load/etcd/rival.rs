//! An etcd with default settings, and the fields of its messages that the scenarios need.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use bytes::Bytes;
use tempfile::TempDir;

use super::wire::Rpc;
use crate::measure::payload;

pub const PUT: &str = "/etcdserverpb.KV/Put";
pub const RANGE: &str = "/etcdserverpb.KV/Range";
pub const WATCH: &str = "/etcdserverpb.Watch/Watch";

#[derive(Clone, prost::Message)]
pub struct Put {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(string, tag = "2")]
    pub value: String,
}

/// A `RangeRequest` or a `WatchCreateRequest` for one key.
#[derive(Clone, prost::Message)]
pub struct Key {
    #[prost(string, tag = "1")]
    pub key: String,
}

#[derive(Clone, prost::Message)]
pub struct WatchRequest {
    #[prost(message, tag = "1")]
    pub create: Option<Key>,
}

#[derive(Clone, prost::Message)]
pub struct WatchResponse {
    #[prost(bytes = "bytes", repeated, tag = "11")]
    pub events: Vec<Bytes>,
}

pub fn put(key: &str, round: usize) -> Put {
    Put {
        key: key.to_owned(),
        value: payload(round),
    }
}

pub struct Etcd {
    pub address: String,
    process: Child,
    _data: TempDir,
}

impl Etcd {
    pub async fn start(launcher: &str) -> Self {
        let ports = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [address, peers] = ports.map(|port| port.local_addr().unwrap().to_string());
        let data = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let process = Command::new("env")
            .args(launcher.split_whitespace())
            .arg("etcd")
            .arg("--data-dir")
            .arg(data.path())
            .arg(format!("--listen-client-urls=http://{address}"))
            .arg(format!("--advertise-client-urls=http://{address}"))
            .arg(format!("--listen-peer-urls=http://{peers}"))
            .arg(format!("--initial-advertise-peer-urls=http://{peers}"))
            .arg(format!("--initial-cluster=default=http://{peers}"))
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let etcd = Self {
            address,
            process,
            _data: data,
        };
        for _ in 0..100 {
            if std::net::TcpStream::connect(&etcd.address).is_ok() {
                // It answers once it has elected itself.
                Rpc::connect(&etcd.address, PUT)
                    .await
                    .call(put("ready", 0))
                    .await;
                return etcd;
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        panic!("etcd did not start; is it on the PATH?");
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }
}

impl Drop for Etcd {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}
