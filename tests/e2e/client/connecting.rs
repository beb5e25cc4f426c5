//! Addresses, and a client with no network under it.

use scened::api::{Config, Secret, Service};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;

use super::*;

#[tokio::test]
async fn an_address_may_be_bare_or_a_url() {
    let daemon = Daemon::start();
    let address = &daemon.address;
    for url in [format!("{address}\n"), format!("HTTP://{address}/")] {
        let client = Client::connect(url).await.unwrap();
        assert_eq!(client.sessions().await.unwrap(), []);
    }
    for url in [
        format!("ftp://{address}"),
        "two words".into(),
        String::new(),
    ] {
        let error = Client::connect(url).await.unwrap_err();
        assert!(
            error.message().contains("is not a server's address"),
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_port_that_speaks_another_protocol_is_no_server() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        let (mut socket, _) = listener.accept().await.unwrap();
        let answer = b"HTTP/1.1 400 Bad Request\r\n\r\n";
        socket.write_all(answer).await.unwrap();
    });
    let error = Client::connect(address.to_string()).await.unwrap_err();
    let expected = format!("no server answers at http://{address}: ");
    assert!(error.message().starts_with(&expected), "{error}");
}

#[tokio::test]
async fn a_client_sits_on_a_service_in_its_own_process() {
    let folder = tempfile::tempdir().unwrap();
    let secret = "a secret of at least thirty-two bytes";
    let config = Config {
        data_dir: folder.path().into(),
        secret: Some(Secret::new(secret).unwrap()),
        ..Config::default()
    };
    let service = Service::open(&config).await.unwrap();
    let client = Client::new(service.grpc());
    refused(
        client.sessions().await,
        Code::Unauthenticated,
        "TOKEN_MISSING",
    );

    let client = client.token(secret).unwrap();
    assert!(!format!("{client:?}").contains(secret));
    let session = client.session("s");
    let mut mirror = session.mirror(&[]).await.unwrap();
    count_to(&session, 2).await;
    soon(mirror.reach(2)).await.unwrap();
    assert_eq!(mirror.get("n").unwrap().content, 2);
    service.close().await.unwrap();
}
