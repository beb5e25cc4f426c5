//! Finding a server, and being let in.

use super::*;
use crate::daemon::database::output_of;

const SECRET: &str = "a-secret-of-at-least-thirty-two-bytes";

#[test]
fn with_no_server_the_error_says_how_to_start_one() {
    let mut shell = Shell::new();
    shell.daemon.kill();
    let error = shell.fails("list");
    assert_has(
        &error,
        &format!("no server answers at http://{}", shell.daemon.address),
    );
    assert_has(&error, "`scened serve`");
    assert_has(&shell.fails("mcp"), "`scened serve`");
}

#[test]
fn the_credential_comes_from_the_flag_the_token_or_the_secret() {
    let secret_file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&secret_file, SECRET).unwrap();
    let flags = ["--secret-file", secret_file.path().to_str().unwrap()];
    let shell = Shell::with(Daemon::start_with(&flags));
    let with = |variables: &[(&str, &str)], line: &str| {
        let mut command = shell.command(line);
        command.envs(variables.iter().copied()).output().unwrap()
    };
    assert_has(&shell.fails("list"), "TOKEN_MISSING");
    let secret = ("SCENED_SECRET", SECRET);
    succeeded(with(&[secret], "create doc 1"));

    let token = succeeded(with(&[secret], "token --session default --read-only"));
    let both = [secret, ("SCENED_TOKEN", &token)];
    assert_has(&succeeded(with(&both, "list")), "doc");
    assert_has(&failed(with(&both, "create doc 2")).1, "READ_ONLY");
    succeeded(with(&both, &format!("create doc 2 --token {SECRET}")));

    let help = succeeded(with(&both, "list --help"));
    assert!(!help.contains(SECRET) && !help.contains(token.trim()));
}

#[test]
fn tls_trusts_the_system_or_the_named_authority() {
    let folder = TempDir::new().unwrap();
    let [certificate, key] =
        ["cert.pem", "key.pem"].map(|name| format!("{}/{name}", folder.path().display()));
    let generate = || rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let identity = generate();
    std::fs::write(&certificate, identity.cert.pem()).unwrap();
    std::fs::write(&key, identity.signing_key.serialize_pem()).unwrap();
    let flags = ["--tls-cert", &certificate, "--tls-key", &key];
    let shell = Shell::with(Daemon::start_with(&flags));
    shell.write("ours.pem", identity.cert.pem());
    shell.write("other.pem", generate().cert.pem());

    shell.ok("list --ca-cert ours.pem");
    let mut by_url = shell.command(&format!("list --server https://{}", shell.daemon.address));
    succeeded(by_url.env("SSL_CERT_FILE", "ours.pem").output().unwrap());
    let (_, error) = failed(by_url.env("SSL_CERT_FILE", "other.pem").output().unwrap());
    assert_has(&error, "cannot trust");
    assert_has(&shell.fails("list --ca-cert other.pem"), "cannot trust");
    assert_has(
        &shell.fails("list --ca-cert absent.pem"),
        "cannot read absent.pem",
    );
    assert_has(&shell.fails("list"), "https");
    let in_the_clear = format!(
        "list --ca-cert ours.pem --server http://{}",
        shell.daemon.address
    );
    assert_has(&shell.fails(&in_the_clear), "not encrypted");
}

#[test]
#[ignore = "needs openssl"]
fn the_secret_and_the_certificate_of_the_manual_let_a_client_in() {
    let blocks = examples(include_str!("../../../docs/operations.md"), "console").concat();
    let blocks = blocks.replace("\\\n", "");
    let commands = blocks.lines().filter_map(|line| line.strip_prefix("$ "));
    let script = Vec::from_iter(commands.filter(|it| it.contains("openssl"))).join("\n");
    let folder = TempDir::new().unwrap();
    let mut bash = Command::new("bash");
    let script = format!("{script}\necho $SCENED_SECRET | tee secret");
    let secret = output_of(bash.current_dir(&folder).args(["-euc", &script]));

    let [chain, key, file] = ["chain.pem", "key.pem", "secret"]
        .map(|name| format!("{}/{name}", folder.path().display()));
    let flags = [
        "--tls-cert",
        &chain,
        "--tls-key",
        &key,
        "--secret-file",
        &file,
    ];
    let shell = Shell::with(Daemon::start_with(&flags));
    let server = shell.daemon.address.replace("127.0.0.1", "localhost");
    let list = format!("list --server {server} --ca-cert {chain}");
    assert_has(&shell.fails(&list), "TOKEN_MISSING");
    shell.ok(&format!("{list} --token {secret}"));
}
