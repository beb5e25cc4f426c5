"""MCP, driven by the official client over every transport, as docs/mcp.md sets it up."""

import asyncio
import base64
import json
import os
import re
import signal
import subprocess
import urllib.error
import urllib.request
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

PAGE = (Path(__file__).parents[2] / "docs/mcp.md").read_text()
ENTRIES = re.findall(r"```json\n(.*?)```", PAGE, re.DOTALL)
SET_UPS = dict(zip(["embedded", "stdio", "http"], ENTRIES, strict=True))
SECRET = "a-secret-of-at-least-thirty-two-bytes"
READERS = {
    "scene_get",
    "scene_list",
    "getStreamProtocol",
    "listScenes",
    "getTimelineState",
    "renderFrame",
}
WRITERS = {"scene_create", "scene_patch", "scene_delete", "runEditorStream", "undo", "redo"}
BEGIN = '```ms-scene-v1\n{"op":"begin","schemaVersion":1,"scene":"Sky"}\n'
CLIP = '{"op":"tool","seq":1,"tool":"createSolidClip","args":{"color":"navy"}}\n'
MISSPELT = '{"op":"tool","seq":2,"tool":"addMarker","args":{"tme":1}}\n'
END = '{"op":"end"}\n```\n'
INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 0,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    },
}


class Host:
    """An MCP host with the manual's set-ups, aimed at a server and a folder of its own."""

    def __init__(self, server, folder):
        self.server = server
        self.data_dir = folder / "embedded"

    def token(self, *flags, session="chat-1"):
        command = [self.server.binary, "token", "--session", session, *flags]
        return subprocess.check_output(command, env={"SCENED_SECRET": SECRET}, text=True).strip()

    @asynccontextmanager
    async def connect(self, set_up, token=None, mode="auto"):
        entry = SET_UPS[set_up].replace("127.0.0.1:50051", self.server.address)
        entry = entry.replace("/home/you/scened-data", str(self.data_dir))
        entry = json.loads(re.sub(r"\bTOKEN\b", token or self.token(), entry))
        entry = entry["mcpServers"]["scened"]
        async with httpx2.AsyncClient(headers=entry.get("headers"), trust_env=False) as http:
            if "url" in entry:
                transport = streamable_http_client(entry["url"], http_client=http)
            else:
                transport = StdioServerParameters(**entry | {"command": self.server.binary})
            async with Client(transport, mode=mode) as client:
                yield client

    def drive(self, set_up, script, **options):
        async def main():
            async with self.connect(set_up, **options) as client:
                await script(client)

        asyncio.run(main())

    def post(self, query, body, **headers):
        """The status and text of one bare HTTP request."""
        headers = {
            "Authorization": f"Bearer {SECRET}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        } | headers
        url = f"http://{self.server.address}/mcp{query}"
        request = urllib.request.Request(url, json.dumps(body).encode(), headers)
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as it:
                return it.status, it.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()


@pytest.fixture
def host(start_server, tmp_path):
    return Host(start_server(SCENED_SECRET=SECRET), tmp_path)


async def call(client, tool, **args):
    result = await client.call_tool(tool, args)
    assert not result.is_error, result.content
    return json.loads(result.content[0].text)


async def refusal(client, tool, **args):
    result = await client.call_tool(tool, args)
    assert result.is_error, result.content
    return result.content[0].text


async def stored(client, **args):
    scene = await call(client, "scene_create", schema="any", **args)
    return (await call(client, "scene_get", scene_id=scene["id"]))["content"]


def tool_call(tool, **args):
    params = {"name": tool, "arguments": args}
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("set_up", SET_UPS)
def test_every_tool_works(host, set_up, mode):
    async def script(client):
        assert "scene_create" in client.instructions
        await call(client, "scene_create", schema="doc", scene_id="d", content={"text": "é"})
        await call(client, "scene_patch", scene_id="d", mode="append", patch='{"/text": "雨"}')
        scene = await call(client, "scene_get", scene_id="d")
        assert scene["content"] == {"text": "é雨"}
        assert scene["history"][1]["agent_id"] == ("mcp" if set_up == "embedded" else "designer")
        assert [it["session_id"] for it in await call(client, "scene_list")] == ["chat-1"]
        assert await call(client, "scene_delete", scene_id="d") == {"deleted": True}

        assert "createSolidClip" in (await call(client, "getStreamProtocol"))["prompt"]
        report = await call(client, "runEditorStream", text=BEGIN + CLIP + MISSPELT + END)
        assert 'did you mean "time"' in report["summary"]["feedback"]
        assert (await call(client, "listScenes"))["scenes"][0]["scene"] == "Sky"
        await call(client, "undo")
        assert (await call(client, "getTimelineState"))["totalClips"] == 0
        await call(client, "redo")

        image, facts = (await client.call_tool("renderFrame", {"width": 64})).content
        assert (image.type, image.mime_type) == ("image", "image/png")
        assert base64.b64decode(image.data).startswith(b"\x89PNG")
        assert json.loads(facts.text) == {"width": 64, "height": 36, "notDrawn": []}

    host.drive(set_up, script, mode=mode)


def test_schemas_are_flat_and_typed(host):
    async def script(client):
        tools = (await client.list_tools()).tools
        assert {tool.name for tool in tools} == READERS | WRITERS
        for tool in tools:
            assert f"`{tool.name}`" in PAGE
            assert tool.annotations.read_only_hint == (tool.name in READERS)
            assert tool.annotations.destructive_hint == (tool.name in WRITERS - {"scene_create"})
            schema = tool.input_schema
            assert schema["type"] == "object"
            assert schema.keys() <= {"type", "properties", "required"}
            assert set(schema.get("required", [])) <= schema["properties"].keys()
            for argument in schema["properties"].values():
                assert argument["type"] in ("string", "integer", "number", "boolean")
                assert argument.keys() <= {"type", "description", "enum", "minimum", "maximum"}

    host.drive("http", script)


def test_arguments_come_as_values_or_as_text(host):
    async def script(client):
        rows = re.findall(r"^\| `([{\"].*)` \| `(.*)` \|$", PAGE, re.MULTILINE)
        assert len(rows) == 5
        for sent, expected in rows:
            assert await stored(client, content=json.loads(sent)) == json.loads(expected)
        exact = {"z": 2**64 - 1, "a": [3.0, 0.1], "text": '{"inner": 1}'}
        for form in (exact, json.dumps(exact)):
            assert json.dumps(await stored(client, content=form)) == json.dumps(exact)

        await call(client, "scene_create", schema="any", scene_id="7", content="{}")
        patch = [{"op": "add", "path": "/a", "value": 1}]
        for version, form in enumerate((patch, json.dumps(patch)), 1):
            checked = {"mode": "json_patch", "expected_version": str(version)}
            await call(client, "scene_patch", scene_id="7", patch=form, **checked)
        await call(client, "runEditorStream", text=BEGIN + CLIP + END, dryRun="true")
        assert (await call(client, "listScenes"))["scenes"] == []

        broken = await refusal(client, "scene_create", schema="any", content='{"a":\n1,}')
        assert broken.startswith("INVALID_JSON: args.content: ")
        assert "line 2 column 3" in broken
        fenced = '```json\n{"a": 2}\n```'
        assert "in quotes" in await refusal(client, "scene_patch", scene_id="7", patch=fenced)
        for whole in (patch, json.dumps(patch), None, json.dumps('{"a": 2}')):
            unasked = await refusal(client, "scene_patch", scene_id="7", patch=whole, mode="")
            assert unasked.startswith("MODE_REQUIRED")
        await call(client, "scene_patch", scene_id="7", patch={"a": 2}, base_version="")
        await call(client, "scene_patch", scene_id="7", patch="Plain", mode="replace")
        assert (await call(client, "scene_get", scene_id="7"))["content"] == "Plain"
        huge = await refusal(client, "scene_create", schema="any", content=f"[{10**25 + 1}]")
        assert huge.startswith("NUMBER_NOT_EXACT")

    host.drive("stdio", script)


@pytest.mark.parametrize("set_up", SET_UPS)
def test_failures_are_results_that_a_model_can_read(host, set_up):
    async def script(client):
        assert (await refusal(client, "scene_get", scene_id="x")).startswith("SCENE_NOT_FOUND: ")
        assert 'did you mean "scene_id"' in await refusal(client, "scene_get", sceneid="x")
        assert "runEditorStream" in await refusal(client, "createSolidClip")
        assert not json.loads(await refusal(client, "runEditorStream", text=BEGIN))["accepted"]

    host.drive(set_up, script)


def test_feedback_from_an_open_stream_reaches_the_model_once(host):
    target = ["--server", host.server.address, "--session", "chat-1", "--agent", "designer"]
    command = [host.server.binary, "stream", *target]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}

    async def script(client):
        _, feedback = (await client.call_tool("getTimelineState")).content
        assert 'did you mean "time"' in feedback.text
        assert len((await client.call_tool("getTimelineState")).content) == 1

    with subprocess.Popen(command, env={"SCENED_SECRET": SECRET}, text=True, **pipes) as stream:
        print(BEGIN + CLIP + MISSPELT, file=stream.stdin, flush=True)
        assert any("failed" in line for line in stream.stdout)
        host.drive("http", script)


@pytest.mark.parametrize("set_up", ["stdio", "http"])
def test_a_restart_of_the_server_goes_unnoticed(host, set_up):
    async def script(client):
        await call(client, "scene_create", schema="any", scene_id="n", content=1)
        await asyncio.to_thread(host.server.restart)
        patched = await call(client, "scene_patch", scene_id="n", patch=2, mode="replace")
        assert patched["version"] == 2

    host.drive(set_up, script, mode="legacy")


@pytest.mark.parametrize("set_up", ["stdio", "http"])
def test_a_read_only_token_only_reads(host, set_up):
    async def script(client):
        assert await call(client, "scene_list") == []
        assert (await refusal(client, "scene_create", schema="any")).startswith("READ_ONLY: ")

    host.drive(set_up, script, token=host.token("--read-only"))


def test_http_needs_no_handshake_but_a_session_and_a_right_to_it(host):
    listing = tool_call("scene_list")
    status, text = host.post("?session=a", listing, Host="scened.example")
    assert (status, json.loads(text)["result"]["content"][0]["text"]) == (200, "[]")
    status, text = host.post("", listing)
    assert (status, "/mcp?session=ID" in text) == (400, True)
    assert host.post("?session=a", listing, Authorization="")[0] == 401
    assert host.post("?session=a", listing, Authorization=f"Bearer {host.token()}")[0] == 403
    assert host.post("?session=a", listing, Origin="https://elsewhere.example")[0] == 403


def test_http_bounds_its_requests(start_server, tmp_path):
    host = Host(start_server("--max-request-bytes", "4KiB"), tmp_path)
    large = tool_call("scene_create", schema="any", content="-" * 5000)
    assert host.post("?session=a", large)[0] == 413


@pytest.mark.parametrize("ending", [None, signal.SIGTERM, signal.SIGINT])
def test_an_embedded_store_opens_no_port_and_closes_cleanly(tmp_path, ending):
    command = [os.environ["SCENED_BINARY"], "mcp", "--data-dir", tmp_path, "--log", "trace"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    initialized = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    with subprocess.Popen(command, text=True, **pipes) as process:
        for message in (INITIALIZE, initialized, tool_call("scene_create", schema="kept")):
            print(json.dumps(message), file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["id"] == 0
        files = {os.readlink(it) for it in sockets_of(process.pid)}
        tcp = Path("/proc/net/tcp").read_text().splitlines()[1:]
        assert not files & {f"socket:[{line.split()[9]}]" for line in tcp}
        if ending is None:
            # The call under way is still answered.
            process.stdin.close()
        assert json.loads(process.stdout.readline())["id"] == 1
        if ending is not None:
            process.send_signal(ending)
        assert (process.wait(), process.stdout.read()) == (0, "")
    assert "kept" in (tmp_path / "default/plugins/nexus.scene/scenes.json").read_text()


def sockets_of(pid):
    return [it for it in Path(f"/proc/{pid}/fd").iterdir() if it.is_socket()]
