"""A blocking client of Codex's server, which plays the part of a terminal or an editor.

It shares no code with Unstick's own client, so that it can check it.
"""

import asyncio
import itertools
import json
import threading
from contextlib import suppress
from pathlib import Path

import aiohttp


class CodexClient:
    def __init__(self, socket: Path):
        self.requests = {}  # Codex's unanswered requests, by id
        self.notifications = []
        self._ids = itertools.count(1)
        self._answers = {}
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._run(self._open(socket))
        info = {"name": "bed", "version": "1"}
        self.call("initialize", clientInfo=info, capabilities={"experimentalApi": True})
        self.send({"method": "initialized"})

    def call(self, method, **params):
        answer = self.attempt(method, **params)
        assert "result" in answer, f"{method}: {answer}"
        return answer["result"]

    def attempt(self, method, **params) -> dict:
        return self._run(self._call(method, params))

    def send(self, message):
        self._run(self._send(message))

    def close(self):
        self._run(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(90)

    async def _open(self, socket):
        self._http = aiohttp.ClientSession(connector=aiohttp.UnixConnector(str(socket.resolve())))
        self._socket = await self._http.ws_connect("http://localhost/", max_msg_size=0)
        self._reader = asyncio.create_task(self._read())

    async def _close(self):
        await self._socket.close()
        await self._reader
        await self._http.close()

    async def _call(self, method, params):
        number = next(self._ids)
        answer = self._answers[number] = self._loop.create_future()
        await self._send({"id": number, "method": method, "params": params})
        return await answer

    async def _send(self, message):
        await self._socket.send_json(message)

    async def _messages(self):
        async for frame in self._socket:
            if frame.type is not aiohttp.WSMsgType.TEXT:
                return
            yield frame.json()

    async def _read(self):
        async for message in self._messages():
            if "method" not in message:
                self._answers.pop(message["id"]).set_result(message)
            elif "id" in message:
                self.requests[message["id"]] = message
            elif message["method"] == "serverRequest/resolved":
                self.requests.pop(message["params"]["requestId"], None)
            else:
                self.notifications.append(message)


class EditorClient(CodexClient):
    """It is made with a socket that is the server's standard input and output."""

    async def _open(self, socket):
        self._lines, self._writer = await asyncio.open_connection(sock=socket, limit=2**26)
        self._reader = asyncio.create_task(self._read())

    async def _close(self):
        self._writer.close()
        await self._reader

    async def _send(self, message):
        self._writer.write(json.dumps(message).encode() + b"\n")
        await self._writer.drain()

    async def _messages(self):
        with suppress(ConnectionError):
            async for line in self._lines:
                if line.endswith(b"\n"):  # the server may have been killed in the middle of one
                    yield json.loads(line)
