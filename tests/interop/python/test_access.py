"""Secrets, tokens and TLS."""

import re
import sys

import grpc
import pytest
from helpers import ROOT, block, markers, refused, run

import scened

SECRET = "a secret of the test's own, long enough to sign with"


@pytest.fixture
def server(start_server):
    return start_server(SCENED_SECRET=SECRET)


def token(server, *flags):
    return run(server.binary, "token", "--session", "test", *flags, SCENED_SECRET=SECRET)


def uses(session):
    """A call of each shape."""
    return [
        lambda: session.create("doc"),
        lambda: session.stream(block(*markers(3))).finish(),
        lambda: next(session.watch()),
        lambda: session.export("otio"),
    ]


def code_of(use):
    try:
        use()
    except scened.Error as error:
        return error.code.name
    return "OK"


def test_credentials(server, connect, monkeypatch):
    def codes(session_id="test", **options):
        session = connect(server.address, retry_for=1e9, **options).session(session_id)
        return [code_of(use) for use in uses(session)]

    assert codes(token=SECRET) == codes(token=token(server)) == ["OK"] * 4
    assert codes() == codes(token="wrong") == ["UNAUTHENTICATED"] * 4
    assert codes("other", token=token(server)) == ["PERMISSION_DENIED"] * 4
    monkeypatch.setenv("SCENED_TOKEN", token(server, "--read-only"))
    assert codes() == ["PERMISSION_DENIED", "PERMISSION_DENIED", "OK", "OK"]
    with refused("INVALID_TOKEN"):
        codes(token="two\nlines")


def test_the_token_of_the_manual(server, connect):
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/operations.md").read_text(), re.S)
    program = f"import os, time, jwt\n{example}print(token, end='')"
    minted = run(sys.executable, "-c", program, SCENED_SECRET=SECRET)
    session = connect(server.address, token=minted).session("chat-1")
    assert session.list() == []
    with refused("READ_ONLY"):
        session.create("doc")


def test_a_stream_that_is_refused_as_it_sends_says_why(server, connect):
    """gRPC can report the failed send in place of the server's answer."""
    session = connect(server.address, retry_for=0).session("test")
    for _ in range(50):
        with pytest.raises(scened.Error) as caught:
            session.stream(list("some text" * 100)).finish()
        assert caught.value.code == grpc.StatusCode.UNAUTHENTICATED


def certificate(folder, name):
    cert, key = folder / f"{name}.crt", folder / f"{name}.key"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    run("openssl", *request.split(), *names, "-out", cert, "-keyout", key)
    return cert, key


def test_tls(start_server, connect, tmp_path, monkeypatch):
    (cert, key), (other, _) = certificate(tmp_path, "own"), certificate(tmp_path, "other")
    server = start_server("--tls-cert", cert, "--tls-key", key, SCENED_SECRET=SECRET)
    url = f"https://{server.address}"
    session = connect(url, ca_file=cert, token=SECRET).session("test")
    assert [code_of(use) for use in uses(session)] == ["OK"] * 4
    server.restart()
    assert (
        session.list() == connect(server.address, ca_file=cert, token=SECRET).session("test").list()
    )

    for address, ca_file, reason in [
        (url, None, "SERVER_UNTRUSTED"),
        (url, other, "SERVER_UNTRUSTED"),
        (url.replace("127.0.0.1", "localhost"), cert, "SERVER_UNTRUSTED"),
        (url, key, "INVALID_CA_FILE"),
        (server.address, None, "SERVER_UNREACHABLE"),
        (f"http://{server.address}", cert, "INVALID_URL"),
    ]:
        with refused(reason):
            connect(address, ca_file=ca_file).tools()
    with monkeypatch.context() as settings:
        settings.setenv("SCENED_CA_CERT", str(cert))
        assert connect(server.address, token=SECRET).tools()
    monkeypatch.setenv("SSL_CERT_FILE", str(cert))
    assert connect(url, token=SECRET).tools()
