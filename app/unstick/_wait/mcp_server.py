"""The `wait` tool's MCP server, on standard input and output.

An agent starts one for every session, waits for it, and mostly never calls it. So this process
answers only the handshake and the tool list, and loads next to nothing: the MCP SDK would make it
seven times the size, and even `typing` or `asyncio` would show. Calls go to a worker process
(`mcp_worker`), which starts with the first and ends with the last.
"""

from __future__ import annotations

import json
import os
import sys
from _thread import allocate_lock

from unstick import __version__
from unstick._platform.this_program import own_command
from unstick._wait import tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import Popen
    from typing import Any

    Message = dict[str, Any]

# Up to 2025 a client opens with `initialize`. Since then, each request names its version.
_HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_STATELESS_VERSIONS = ("2026-07-28",)
_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_IDENTITY_KEY = "io.modelcontextprotocol/serverInfo"
_IDENTITY = {"name": "unstick", "version": __version__}
_CAPABILITIES = {
    "tools": {"listChanged": False},
    # What the installer says this agent can tell of its sandbox.
    "experimental": {name: {} for name in os.environ.get("UNSTICK_MCP_WANTS", "").split()},
}
# Agents do not ask before such a tool. That is right only where a sandbox holds it.
_IN_SANDBOX = os.environ.get("UNSTICK_MCP_GATE") == "sandbox"
_ANNOTATIONS = {"annotations": {"readOnlyHint": True}} if _IN_SANDBOX else {}
_NOT_CACHED = {"cacheScope": "private", "ttlMs": 0}

_NOT_JSON, _BAD_REQUEST, _NO_METHOD, _BAD_PARAMS, _BAD_VERSION = (
    -32700, -32600, -32601, -32602, -32022,
)  # fmt: skip


def serve(*worker_flags: str) -> None:
    """Serve until the agent closes standard input. A worker then finds its own closed, and ends."""
    server = _Server([*own_command(), "mcp", "--worker", *worker_flags])
    try:
        for line in sys.stdin.buffer:
            if line.strip():
                with server.lock:
                    server.receive(line)
    except (KeyboardInterrupt, BrokenPipeError):
        pass
    server.lock.acquire()  # for good: a thread that wrote during the exit would abort it


class _Server:
    def __init__(self, worker_command: list[str]) -> None:
        self.lock = allocate_lock()  # held to use anything here, or to write to the agent
        self._worker_command = worker_command
        self._worker: Popen[bytes] | None = None
        self._calls: dict[int | str, Message] = {}  # the requests that the worker has, by id

    def receive(self, line: bytes) -> None:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            return _refuse({}, _NOT_JSON, "each line must be one JSON object")
        if not isinstance(message, dict) or not isinstance(message.get("id", 0), int | str):
            return _refuse({}, _BAD_REQUEST, "not a JSON-RPC message")
        params = _object(message, "params")
        if message.get("method") == "notifications/cancelled":
            self._cancel(params.get("requestId"))
        elif "method" in message and "id" in message:
            self._answer(message, params)
        return None

    def _answer(self, request: Message, params: Message) -> None:
        version = _stateless_version(request)
        if version is not None and version not in _STATELESS_VERSIONS:
            data = {"supported": _STATELESS_VERSIONS, "requested": version}
            return _refuse(request, _BAD_VERSION, "Unsupported protocol version", data=data)
        result: Message
        match request["method"]:
            case "initialize":
                wanted = params.get("protocolVersion")
                agreed = wanted if wanted in _HANDSHAKE_VERSIONS else _HANDSHAKE_VERSIONS[-1]
                result = {"protocolVersion": agreed, "capabilities": _CAPABILITIES}
                result["serverInfo"] = _IDENTITY
            case "server/discover" if version:
                result = {"supportedVersions": _STATELESS_VERSIONS, "capabilities": _CAPABILITIES}
                result |= _NOT_CACHED
            case "ping":
                result = {}
            case "tools/list":
                listed = {"name": tool.NAME, "description": tool.DESCRIPTION}
                result = {"tools": [{**listed, "inputSchema": tool.SCHEMA, **_ANNOTATIONS}]}
                result |= _NOT_CACHED if version else {}
            case "tools/call" if not isinstance(params.get("arguments") or {}, dict):
                return _refuse(request, _BAD_PARAMS, "arguments must be an object")
            case "tools/call" if params.get("name") != tool.NAME:
                text = f"There is no tool {params.get('name')!r}; use {tool.NAME!r}."
                result = _text_result(text, failed=True)
            case "tools/call":
                return self._call(request, params)
            case _:
                return _refuse(request, _NO_METHOD, "Method not found")
        return _reply(request, result)

    def _call(self, request: Message, params: Message) -> None:
        try:
            self._worker = self._worker or self._start_worker()
        except OSError as error:
            return _reply(request, _text_result(f"The wait could not start: {error}", failed=True))
        self._calls[request["id"]] = request
        arguments, meta = _object(params, "arguments"), _object(params, "_meta")
        return self._tell_worker({"id": request["id"], "arguments": arguments, "meta": meta})

    def _cancel(self, call: object) -> None:
        if isinstance(call, int | str) and call in self._calls:
            self._tell_worker({"id": call, "cancel": True})
            self._forget(call)

    def _forget(self, call: int | str) -> Message:
        request = self._calls.pop(call)
        if self._worker and not self._calls:
            self._worker.kill()  # it holds nothing, and its memory is wanted back
            self._worker = None
        return request

    def _start_worker(self) -> Popen[bytes]:
        from subprocess import PIPE, STDOUT, Popen
        from threading import Thread

        worker = Popen(self._worker_command, stdin=PIPE, stdout=PIPE, stderr=STDOUT)
        Thread(target=self._follow, args=(worker,), daemon=True).start()
        return worker

    def _tell_worker(self, message: Message) -> None:
        assert self._worker and self._worker.stdin
        try:
            self._worker.stdin.write(json.dumps(message).encode() + b"\n")
            self._worker.stdin.flush()
        except BrokenPipeError:
            pass  # it has died, and `_follow` is about to say so

    def _follow(self, worker: Popen[bytes]) -> None:
        """Pass on what `worker` says. If it dies, its calls fail with its last words."""
        assert worker.stdout
        last_words = ""
        try:
            with worker:
                for line in worker.stdout:
                    if line.startswith(b'{"id":') and line.endswith(b"}\n"):
                        self._pass_on(worker, json.loads(line))
                    else:
                        last_words = line.decode(errors="replace").strip() or last_words
        except BrokenPipeError:
            pass
        cause = last_words or f"its process ended with status {worker.returncode}"
        with self.lock:
            while self._worker is worker:
                request = self._forget(next(iter(self._calls)))
                _reply(request, _text_result(f"The wait broke off: {cause}", failed=True))

    def _pass_on(self, worker: Popen[bytes], news: Message) -> None:
        with self.lock:
            if self._worker is not worker or news["id"] not in self._calls:
                return
            if "text" in news:
                _reply(self._forget(news["id"]), _text_result(news["text"], failed=news["failed"]))
            elif (token := _meta(self._calls[news["id"]]).get("progressToken")) is not None:
                params = {"progressToken": token, **news["progress"]}
                _send({"method": "notifications/progress", "params": params})


def _object(message: Message, key: str) -> Message:
    value = message.get(key)
    return value if isinstance(value, dict) else {}


def _meta(request: Message) -> Message:
    return _object(_object(request, "params"), "_meta")


def _stateless_version(request: Message) -> object:
    return None if request["method"] == "initialize" else _meta(request).get(_VERSION_KEY)


def _text_result(text: str, *, failed: bool) -> Message:
    return {"content": [{"type": "text", "text": text}], "isError": failed}


def _reply(request: Message, result: Message) -> None:
    if _stateless_version(request):
        result = {**result, "resultType": "complete", "_meta": {_IDENTITY_KEY: _IDENTITY}}
    _send({"id": request["id"], "result": result})


def _refuse(request: Message, code: int, why: str, **more: object) -> None:
    _send({"id": request.get("id"), "error": {"code": code, "message": why, **more}})


def _send(message: Message) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
