"""A real proxy process, with the test playing both the editor and the agent, byte by byte."""

import asyncio
import json
import subprocess
import sys
from contextlib import asynccontextmanager, suppress

from tests.support.monitor import UNSTICK, environment

SESSION = "ses_0123456789abcdef"
OPTIONS = [
    {"optionId": "a", "kind": "allow_always", "name": "Always"},
    {"optionId": "yes", "kind": "allow_once", "name": "Allow"},
    {"optionId": "no", "kind": "reject_once", "name": "Reject"},
]

# The agent's program only connects its input and output to the test.
_AGENT = """
import os, socket, sys, threading
test = socket.socket(socket.AF_UNIX); test.connect(sys.argv[1])
def onward():
    while data := os.read(0, 65536): test.sendall(data)
    test.shutdown(socket.SHUT_WR)
threading.Thread(target=onward, daemon=True).start()
while data := test.recv(65536): sys.stdout.buffer.write(data); sys.stdout.flush()
os._exit(7)
"""


class Side:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    def send(self, message):
        self.writer.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    async def receive(self):
        message = json.loads(await asyncio.wait_for(self.reader.readline(), 90))
        del message["jsonrpc"]
        return message


class Puppets:
    def __init__(self, process, agent):
        self.process, self.agent = process, agent
        self.editor = Side(process.stdout, process.stdin)

    async def from_editor(self, **message):
        """Send a message, and check that it is the very next one that the agent gets."""
        self.editor.send(message)
        assert await self.agent.receive() == message

    async def from_agent(self, **message):
        self.agent.send(message)
        assert await self.editor.receive() == message

    async def open(self, version=1, session=SESSION, name="P"):
        await self.from_editor(id=0, method="initialize", params={"protocolVersion": version})
        await self.from_agent(
            id=0, result={"protocolVersion": version, "agentInfo": {"name": name}}
        )
        await self.from_editor(id=1, method="session/new", params={"cwd": "/project"})
        await self.from_agent(id=1, result={"sessionId": session})

    async def prompt(self, id=2, text="Do it", session=SESSION):
        params = {"sessionId": session, "prompt": [{"type": "text", "text": text}]}
        await self.from_editor(id=id, method="session/prompt", params=params)

    async def update(self, kind, **fields):
        params = {"sessionId": SESSION, "update": {"sessionUpdate": kind, **fields}}
        await self.from_agent(method="session/update", params=params)

    async def say(self, text):
        await self.update("agent_message_chunk", content={"type": "text", "text": text})

    async def ask(self, id=2, command="touch x"):
        call = {"toolCallId": f"c{id}", "kind": "execute", "rawInput": {"command": command}}
        params = {"sessionId": SESSION, "toolCall": call, "options": OPTIONS}
        await self.from_agent(id=id, method="session/request_permission", params=params)


@asynccontextmanager
async def proxied(home):
    connected = asyncio.Queue()
    path = home / f"agent{len(list(home.glob('agent*')))}.sock"
    server = await asyncio.start_unix_server(
        lambda *ends: connected.put_nowait(Side(*ends)), path, limit=2**27
    )
    process = await asyncio.create_subprocess_exec(
        *(*UNSTICK, "acp", "--", sys.executable, "-S", "-c", _AGENT, path),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment(home),
        limit=2**27,
    )
    try:
        agent = await asyncio.wait_for(connected.get(), 90)
        try:
            yield Puppets(process, agent)
        finally:
            agent.writer.close()
    finally:
        server.close()
        with suppress(ProcessLookupError):
            process.terminate()
        process.stdin.close()
        await process.stdout.read()
        await process.wait()
