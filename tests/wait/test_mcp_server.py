"""`unstick mcp` as a real process, with no monitor running. The MCP SDK's client is the judge."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from mcp import Client, StdioServerParameters

from tests.support.loopback import wait_for

SERVER = [sys.executable, "-P", "-m", "unstick", "mcp"]
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test"}}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.setenv("UNSTICK_HOME", str(tmp_path / "unstick"))
    monkeypatch.setenv("UNSTICK_MCP_GATE", "none")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log").write_text("private\nlistening on 8080\n")


class Raw(subprocess.Popen):
    """The server, spoken to line by line."""

    def __init__(self, command=SERVER, **options):
        super().__init__(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
        self.send("initialize", HELLO, id="hello")
        assert self.answer()["result"]["protocolVersion"] == "2025-06-18"
        self.send("notifications/initialized", {})

    def write(self, line):
        self.stdin.write(line + b"\n")
        self.stdin.flush()

    def send(self, method, params, **id):
        self.write(
            json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **id}).encode()
        )

    def call(self, id, **arguments):
        arguments = {"seconds": 3600, "reason": "x", **arguments}
        self.send("tools/call", {"name": "wait", "arguments": arguments}, id=id)

    def answer(self):
        return json.loads(self.stdout.readline())

    def workers(self):
        return psutil.Process(self.pid).children()


@pytest.mark.parametrize(
    ("mode", "flags", "environment"),
    [("legacy", [], {"UNSTICK_MCP_LIMIT": "905"}), ("auto", ["--limit", "905"], {})],
)
async def test_an_mcp_client_lists_and_calls_the_tool(mode, flags, environment):
    progress = []

    async def on_progress(done, total, message):
        progress.append((total, message))
        if message.startswith("log: 26 B of 52 B"):
            Path("log").write_bytes(bytes(52))

    command, *arguments = *SERVER, *flags
    server = StdioServerParameters(command=command, args=arguments, env=os.environ | environment)
    async with Client(server, mode=mode) as mcp:
        assert mcp.protocol_version == {"legacy": "2025-11-25", "auto": "2026-07-28"}[mode]
        [tool] = (await mcp.list_tools()).tools
        unknown = await mcp.call_tool("sleep", {})
        refused = await mcp.call_tool("wait", {"seconds": 5, "reason": "x", "until_url": "ftp://h"})
        arguments = {"seconds": 3600, "reason": "x", "until_file": "log", "min_size_bytes": 52}
        arguments["stable_ms"] = 0
        met = await mcp.call_tool("wait", arguments, progress_callback=on_progress)
    assert (tool.name, tool.input_schema["required"]) == ("wait", ["seconds", "reason"])
    assert unknown.is_error and refused.is_error
    assert refused.content[0].text.startswith("until_url must be")
    assert not met.is_error
    assert met.content[0].text.startswith("Met after")
    # Short of the agent's limit, so that the result is in time.
    assert {total for total, _ in progress} == {900}


def test_the_server_leaves_with_its_agent_even_in_the_middle_of_a_wait():
    with socket.create_server(("127.0.0.1", 0)) as site, Raw() as server:
        server.call(2, until_url=f"http://127.0.0.1:{site.getsockname()[1]}")
        with site.accept()[0]:
            [worker] = server.workers()
            server.stdin.close()
            assert server.wait(60) == 0
            wait_for(lambda: not worker.is_running(), what="the worker's end")


def test_the_handshake_loads_nothing_heavy(tmp_path):
    with (
        (tmp_path / "imports").open("w") as log,
        Raw([sys.executable, "-X", "importtime", *SERVER[1:]], stderr=log) as server,
    ):
        server.send("tools/list", {}, id=1)
        assert server.answer()["result"]["tools"]
        assert not server.workers()
    loaded = set((tmp_path / "imports").read_text().split())
    assert "unstick._wait.tool" in loaded
    assert not loaded & {"asyncio", "click", "dataclasses", "mcp", "msgspec", "subprocess"}


def test_waits_share_one_worker_which_ends_with_the_last_of_them(tmp_path):
    with Raw() as server:
        server.call(0, cancel_if_file="first")
        server.call("b", cancel_if_file="second")
        server.call(2)
        server.send("notifications/cancelled", {"requestId": 0})
        server.send("ping", {}, id=3)
        assert server.answer() == {"jsonrpc": "2.0", "id": 3, "result": {}}
        assert len(server.workers()) == 1
        (tmp_path / "first").touch()
        (tmp_path / "second").touch()
        assert server.answer()["id"] == "b"
        server.send("notifications/cancelled", {"requestId": 2})
        wait_for(lambda: not server.workers(), what="the worker's end")
        server.call(4, cancel_if_file="log")
        answer = server.answer()
        assert answer["id"] == 4
        assert answer["result"]["content"][0]["text"].startswith("Soft-cancelled")
        wait_for(lambda: not server.workers(), what="the second worker's end")


def test_a_worker_that_dies_fails_its_calls_and_the_next_call_works():
    with Raw() as server:
        server.call(1)
        wait_for(server.workers)[0].kill()
        result = server.answer()["result"]
        assert result["isError"] and "status -9" in result["content"][0]["text"]
        server.call(2, cancel_if_file="log")
        assert not server.answer()["result"]["isError"]


def test_a_worker_that_cannot_start_says_why():
    with Raw(env=os.environ | {"UNSTICK_MCP_LIMIT": "soon"}) as server:
        server.call(1)
        result = server.answer()["result"]
    assert result["isError"] and "UNSTICK_MCP_LIMIT" in result["content"][0]["text"]


def test_bad_lines_get_an_error_and_the_server_goes_on():
    future = {"_meta": {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}}
    lines = {
        b"not json": -32700,
        b"\xff\xfe\xfd": -32700,
        b"[" * 100_000: -32700,
        b"[]": -32600,
        b'{"id": [], "method": "tools/call"}': -32600,
        b'{"id": 1, "method": "resources/list"}\r': -32601,
        b'{"id": 1, "method": "tools/call", "params": {"name": "wait", "arguments": 3}}': -32602,
        json.dumps({"id": 1, "method": "tools/list", "params": future}).encode(): -32022,
    }
    with Raw() as server:
        for line, code in lines.items():
            server.write(b"\n" + line)
            assert server.answer()["error"]["code"] == code
        assert not server.workers()
