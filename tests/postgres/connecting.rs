//! Starting on a database: TLS, passwords, settings and the schema.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};

use crate::*;

fn password(database: &Database) -> &str {
    database.url.split([':', '@']).nth(2).unwrap()
}

/// What a server says when it will not start, which never includes the password.
#[track_caller]
fn refusal(database: &Database) -> String {
    let arguments = [
        "serve",
        "--listen",
        "127.0.0.1:0",
        "--database-url",
        &database.url,
    ];
    let output = daemon::command().args(arguments).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(
        !output.status.success() && !said.contains(password(database)),
        "{said}"
    );
    said
}

fn authority(name: &str) -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params
        .distinguished_name
        .push(rcgen::DnType::CommonName, name);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn tls_checks_the_certificate_and_its_name() {
    let (cluster, database) = Cluster::start();
    let said = refusal(&database.with("sslmode=require"));
    assert!(said.contains("sslmode=disable"), "{said}");

    let (issuer, key) = (authority("ours"), KeyPair::generate().unwrap());
    let params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    let certificate = params.signed_by(&key, &issuer).unwrap();
    let data = cluster.folder.join("data");
    for (name, text) in [
        ("server.crt", certificate.pem()),
        ("server.key", key.serialize_pem()),
        ("ours.pem", issuer.pem()),
        ("other.pem", authority("other").pem()),
        ("postgresql.auto.conf", "ssl = on".into()),
        (
            "pg_hba.conf",
            "hostssl all all 127.0.0.1/32 scram-sha-256".into(),
        ),
    ] {
        let path = data.join(name);
        fs::write(&path, text).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        chown(&path, Some(data.metadata().unwrap().uid()), None).unwrap();
    }
    cluster.control("restart").await;

    let trusting = |name| database.with(&format!("sslrootcert={}", data.join(name).display()));
    let ours = trusting("ours.pem").with("sslmode=verify-full&channel_binding=require");
    let daemon = Daemon::replica(&ours);
    assert_eq!(Lists::create(&daemon).await.push("x", 1).await.unwrap(), 2);

    for (database, complaint) in [
        (database.clone(), "no encryption"),
        (database.with("sslmode=require"), "UnknownIssuer"),
        (database.with("sslmode=prefer"), "sslrootcert=FILE"),
        (trusting("other.pem"), "UnknownIssuer"),
        (trusting("pg_hba.conf"), "no certificate"),
        (
            ours.at(ours.url.replace("127.0.0.1", "localhost")),
            "not valid for name",
        ),
    ] {
        let said = refusal(&database);
        assert!(said.contains(complaint), "{said}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_password_is_never_shown() {
    let (cluster, database) = Cluster::start();
    let wrong = database.at(database.url.replace("password-", "mistyped-"));
    assert!(refusal(&wrong).contains("authentication failed"));
    for subcommand in ["serve", "migrate"] {
        let variables = ["SCENED_DATABASE_URL", "SCENED_FROM", "SCENED_TO"];
        let mut help = daemon::command();
        help.args([subcommand, "--help"]);
        help.envs(variables.map(|name| (name, &database.url)));
        assert!(!daemon::database::output_of(&mut help).contains(password(&database)));
    }

    let mut daemon = Daemon::on(Some(database.clone()), &["--log", "trace"]);
    daemon.launch();
    let lists = Lists::create(&daemon).await;
    cluster.control("stop").await;
    let status = lists.read().await.unwrap_err();
    daemon.stop().await;
    assert!(daemon.log().contains("the database is down"));
    assert!(!(daemon.log() + status.message()).contains(password(&database)));
    assert!(refusal(&database).contains("cannot reach the database"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn replicas_may_start_together_and_refuse_a_newer_schema() {
    let (_, database) = Cluster::start();
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| Daemon::replica(&database));
        }
    });
    assert_eq!(database.sql("select version from scened_schema"), "1");
    database.sql("insert into scened_schema values (2)");
    assert!(refusal(&database).contains("upgrade scened"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn commits_are_synchronous_whatever_the_database_defaults_to() {
    let (cluster, database) = Cluster::start();
    database.sql("alter system set synchronous_commit = off");
    database.sql("alter system set wal_writer_delay = '10s'");
    cluster.control("restart").await;
    let daemon = Daemon::replica(&database);
    let lists = Lists::create(&daemon).await;
    for number in 1..=20 {
        lists.push("x", number).await.unwrap();
    }
    cluster.control("restart --mode immediate").await;
    eventually(async || lists.read().await.is_ok()).await;
    assert_eq!(lists.read().await.unwrap().0["x"], up_to(20));
}
