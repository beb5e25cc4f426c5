//! Serving TLS.

use scened_client::proto::ListSessionsRequest;
use scened_client::proto::scene_service_client::SceneServiceClient;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint};

use super::complaint;
use crate::daemon::Daemon;

#[tokio::test]
async fn with_a_certificate_it_speaks_tls_and_nothing_else() {
    let home = tempfile::tempdir().unwrap();
    let write = |name: &str, text: String| {
        let path = home.path().join(name);
        std::fs::write(&path, text.replace('\n', "\r\n")).unwrap();
        path.to_str().unwrap().to_owned()
    };
    let identity = || rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let (ours, other) = (identity(), identity());
    let chain = write("chain.pem", ours.cert.pem());
    let key = write("key.pem", ours.signing_key.serialize_pem());
    let daemon = Daemon::start_with(&["--tls-cert", &chain, "--tls-key", &key]);

    let is_served = async |root: Option<String>| {
        let scheme = if root.is_some() { "https" } else { "http" };
        let mut endpoint = Endpoint::from_shared(format!("{scheme}://{}", daemon.address)).unwrap();
        if let Some(root) = root {
            let tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(root));
            endpoint = endpoint.tls_config(tls.domain_name("localhost")).unwrap();
        }
        let mut scenes = SceneServiceClient::new(endpoint.connect_lazy());
        scenes
            .list_sessions(ListSessionsRequest::default())
            .await
            .is_ok()
    };
    assert!(!is_served(None).await);
    assert!(!is_served(Some(other.cert.pem())).await);
    assert!(is_served(Some(ours.cert.pem())).await);

    let other_key = write("other.pem", other.signing_key.serialize_pem());
    for (chain, key, cause) in [
        (&*chain, &*other_key, "is not a key for"),
        (&key, &key, "cannot read a certificate"),
        (&chain, &chain, "cannot read a private key"),
        (&chain, "no-such-file", "No such file"),
    ] {
        let flags = [
            "serve",
            "--listen",
            "127.0.0.1:0",
            "--tls-cert",
            chain,
            "--tls-key",
            key,
        ];
        let error = complaint(None, &flags);
        assert!(error.contains(cause), "{error}");
    }
}
