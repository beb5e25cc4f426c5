"""Whole programs: the examples, the manual, the benchmark, and the package once installed."""

import json
import re
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from helpers import ROOT, run

import scened
from scened.v1 import editor_service_pb2, scene_service_pb2

PACKAGE = ROOT / "client/python"


def python(server, *args, **options):
    env = {"PYTHONPATH": str(PACKAGE / "src"), "SCENED_SERVER": server.address}
    return run(sys.executable, "-W", "error", *args, **env, **options)


def code_blocks(page):
    return re.findall(r"^```python\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def test_the_manual(server):
    blocks = code_blocks(ROOT / "docs/python.md")
    assert len(blocks[0].splitlines()) <= 10
    output = python(server, "-c", "\n".join(blocks))
    assert re.match(r"1 \w+ executed\n", output)
    assert "Snapshot(revision=1" in output
    assert "Again.\n[Scene" in output
    assert python(server, "-c", *code_blocks(PACKAGE / "README.md")) == "{'text': 'Hello, world'}\n"


def test_every_rpc_has_a_method():
    source = "".join(path.read_text() for path in (PACKAGE / "src/scened").glob("*.py"))
    for module in (scene_service_pb2, editor_service_pb2):
        [service] = module.DESCRIPTOR.services_by_name.values()
        missing = [
            name
            for name in service.methods_by_name
            if not re.search(rf"_link\.\w+\.{name}\b", source)
        ]
        assert missing == []


def test_the_dashboard(server):
    output = python(server, ROOT / "examples/dashboard.py", "--session", "board")
    with scened.Client(server.address) as client:
        [handle] = client.session("board").list()
        content = client.session("board").get(handle.id).content
    assert json.loads(output.splitlines()[-1]) == content
    assert [len(chart["data"]["values"]) for chart in content["charts"].values()] == [6, 6, 6]
    assert content["summary"].startswith("Revenue grew by half")
    assert output.count("gives way") == 2


class Model(BaseHTTPRequestHandler):
    """Answers each request with the next of the server's `replies`, as an OpenAI stream."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], request))
        if not self.server.replies:
            self.send_error(429)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(b": keep-alive\r\n\r\n")
        tokens = re.findall(".{1,5}", self.server.replies.pop(0), re.DOTALL)
        deltas = [{"role": "assistant", "content": None}, *({"content": it} for it in tokens), {}]
        for choices in [*([{"index": 0, "delta": delta}] for delta in deltas), []]:
            self.wfile.write(f"data: {json.dumps({'choices': choices})}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")


@pytest.fixture
def model():
    with HTTPServer(("127.0.0.1", 0), Model) as model:
        model.requests, model.replies = [], []
        threading.Thread(target=model.serve_forever).start()
        yield model
        model.shutdown()


def token_stream(server, model, status=0):
    url = f"http://127.0.0.1:{model.server_port}/v1/"
    args = ["--base-url", url, "--model", "replay", "--session", "film", "A lower third"]
    script = ROOT / "examples/token_stream.py"
    return python(server, script, *args, status=status, OPENAI_API_KEY="key", no_proxy="*")


def test_the_token_stream_repairs_a_fault(server, model, fixtures):
    sound = (fixtures / "streams/lower-third.md").read_text()
    expected = json.loads((fixtures / "streams/expected.json").read_text())["lower-third.md"]
    faulty = sound.replace('"shadowBlur"', '"shadowBlurr"')
    model.replies = [faulty, sound]
    output = token_stream(server, model)

    records = expected["records"]
    assert re.findall(r"-- (\d+) ran, (\d+)", output) == [
        (f"{records - 1}", "1"),
        (f"{records}", "0"),
    ]
    assert '"op"' not in output
    _, (path, key, repair) = model.requests
    system, _, answer, feedback = (message["content"] for message in repair["messages"])
    assert (path, key, answer) == ("/v1/chat/completions", "Bearer key", faulty)
    assert "shadowBlurr" in feedback
    with scened.Client(server.address) as client:
        assert system == client.protocol().prompt
        session = client.session("film")
        [built] = session.streams()
        for kind in ("tracks", "clips", "markers"):
            assert getattr(built, kind) == expected[kind]
        session.undo()
        assert session.streams() == []


def test_the_token_stream_reports_a_model_that_refuses(server, model):
    assert token_stream(server, model, status=1).startswith("HTTP Error 429")


def test_the_benchmark_runs(server):
    output = python(server, PACKAGE / "benchmark.py", server.binary, "--rounds", "1")
    assert output.count("%") == 16


def install(folder, *requirements):
    """The interpreter of a new environment that holds nothing else."""
    run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    interpreter = folder / "venv/bin/python"
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        interpreter,
        "install",
        "--no-compile",
        *requirements,
    )
    return interpreter


def run_the_manual(server, folder, interpreter):
    (folder / "manual.py").write_text("\n".join(code_blocks(ROOT / "docs/python.md")))
    assert "executed" in run(interpreter, "manual.py", cwd=folder, SCENED_SERVER=server.address)


def test_a_wheel_on_the_oldest_dependencies(server, tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path, PACKAGE)
    bounds = re.findall(r'"([\w-]+)>=([\d.]+)"', (PACKAGE / "pyproject.toml").read_text())
    oldest = [f"{name}=={version}" for name, version in bounds if name != "hatchling"]
    interpreter = install(tmp_path, *tmp_path.glob("*.whl"), *oldest)
    run_the_manual(server, tmp_path, interpreter)


def test_pip_install_from_git(server, tmp_path):
    # A repository of the files as they are now, which the checkout may not have committed.
    repository = tmp_path / "repository"
    shutil.copytree(PACKAGE, repository / "client/python")
    shutil.copy(ROOT / ".gitignore", repository)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "Test"]):
        run(*git, *command)
    interpreter = install(tmp_path, f"git+{repository.as_uri()}#subdirectory=client/python")
    run_the_manual(server, tmp_path, interpreter)
