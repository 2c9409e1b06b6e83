"""The control socket: the `Backend` as HTTP and JSON on a Unix socket. See docs/json.md."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from socket import SOMAXCONN, socket
from typing import Any, Protocol

import msgspec
from aiohttp import web

from unstick._adapters.interface import MAX_EVENT_BYTES, RefusedError, RuntimeFaultError
from unstick._control.lock import inode
from unstick._core.api import requests as r
from unstick._core.api.backend import Backend, BackendError
from unstick._core.api.conversation import PAGE
from unstick._core.api.rows import Entry, Report
from unstick._platform import local_sockets

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


class Journalled(Protocol):
    async def history(
        self, *, search: str, session: str, since: float, limit: int
    ) -> list[Entry]: ...

    async def report(self, since: float | None) -> Report: ...


class Served(Backend, Protocol):
    """The supervisor, as the socket sees it. A `pid` is the kernel's word for who is calling."""

    async def serve(self, request: r.Request, caller: r.Caller) -> r.Result: ...

    @property
    def alone(self) -> Journalled:
        """Its history and report without its hosts'."""

    async def receive_from_wait(self, body: Any, pid: int | None) -> Any: ...

    async def receive_from_agent(
        self, source: str, route: str, body: Any, pid: int | None
    ) -> Any: ...


@asynccontextmanager
async def serving(path: Path, backend: Served) -> AsyncIterator[None]:
    """The caller holds the supervisor's lock, so a socket that is there already is a dead one."""
    routes = _Routes(backend)
    app = web.Application(middlewares=[_errors_as_json], client_max_size=MAX_EVENT_BYTES)
    app.add_routes(
        [
            web.get("/v1/snapshot", routes.snapshot),
            web.get("/v1/updates", routes.updates),
            web.get("/v1/detail", routes.detail),
            web.get("/v1/conversation", routes.conversation),
            web.get("/v1/changes", routes.changes),
            web.get("/v1/history", routes.history),
            web.get("/v1/report", routes.report),
            web.post("/v1/submit", routes.submit),
            web.post("/v1/waits", routes.waits),
            web.post("/v1/agents/{source}/{route:.+}", routes.agents),
        ]
    )
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    ours = listener = None
    try:
        try:
            listener = local_sockets.listen(path)
            await web.SockSite(runner, listener, backlog=SOMAXCONN).start()
        except OSError as error:
            raise BackendError(
                f"cannot listen on {path}: {error}; set UNSTICK_HOME to a short path"
            ) from error
        ours = inode(path)
        yield
    finally:
        if inode(path) == ours:  # not another supervisor's
            path.unlink(missing_ok=True)
        if listener:
            await _stop_accepting(listener)
        await runner.cleanup()


async def _stop_accepting(listener: socket) -> None:
    """asyncio sets a new connection up over two turns of its loop, and leaves it open for good if
    the server closes between them (CPython issue 109564).
    """
    asyncio.get_running_loop().remove_reader(listener.fileno())
    for _ in range(3):
        await asyncio.sleep(0)


@web.middleware
async def _errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (
        json.JSONDecodeError,
        UnicodeDecodeError,
        msgspec.ValidationError,
        RefusedError,
    ) as error:
        return web.json_response({"error": str(error)}, status=400)
    except RecursionError:
        return web.json_response({"error": "the JSON is nested too deeply"}, status=400)
    except web.HTTPRequestEntityTooLarge:
        problem = f"the request is larger than {MAX_EVENT_BYTES // 2**20} MiB"
        return web.json_response({"error": problem}, status=413)
    except (BackendError, RuntimeFaultError) as error:
        return web.json_response({"error": str(error)}, status=503)


class _HistoryQuery(msgspec.Struct):
    search: str = ""
    session: str = ""
    since: float = 0
    limit: int = 1000


class _ConversationQuery(msgspec.Struct):
    session: str
    before: str = ""
    limit: int = PAGE


class _ReportQuery(msgspec.Struct):
    since: float | None = None


class _Envelope(msgspec.Struct):
    action: str
    actor: r.Actor = "command line"


class _Routes:
    def __init__(self, backend: Served) -> None:
        self._backend = backend

    def _journal(self, request: web.Request) -> Journalled:
        return self._backend.alone if _is_relayed(request) else self._backend

    async def snapshot(self, request: web.Request) -> web.Response:
        return web.json_response(await self._backend.snapshot())

    async def detail(self, request: web.Request) -> web.Response:
        return web.json_response(await self._backend.detail(request.query.get("session", "")))

    async def conversation(self, request: web.Request) -> web.StreamResponse:
        query = msgspec.convert(dict(request.query), _ConversationQuery, strict=False)
        page = await self._backend.conversation(
            query.session, before=query.before or None, limit=query.limit
        )
        return await _in_pieces(request, page)

    async def changes(self, request: web.Request) -> web.StreamResponse:
        changes = await self._backend.changes(request.query.get("session", ""))
        return await _in_pieces(request, changes)

    async def history(self, request: web.Request) -> web.StreamResponse:
        query = msgspec.convert(dict(request.query), _HistoryQuery, strict=False)
        return await _in_pieces(
            request, await self._journal(request).history(**msgspec.structs.asdict(query))
        )

    async def report(self, request: web.Request) -> web.StreamResponse:
        query = msgspec.convert(dict(request.query), _ReportQuery, strict=False)
        return await _in_pieces(request, await self._journal(request).report(query.since))

    async def updates(self, request: web.Request) -> web.StreamResponse:
        response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
        await response.prepare(request)
        with suppress(ConnectionError):
            async with aclosing(
                self._backend.subscribe(window="window" in request.query)
            ) as updates:
                async for update in updates:
                    await response.write(json.dumps(update).encode() + b"\n")
        return response

    async def submit(self, request: web.Request) -> web.Response:
        body = await request.json()
        envelope = msgspec.convert(body, _Envelope)
        if envelope.action not in r.ACTIONS:
            raise RefusedError(f"unknown action; the actions are {', '.join(r.ACTIONS)}")
        wish: r.Request = msgspec.convert(body, r.ACTIONS[envelope.action].request)
        caller = r.Caller(envelope.actor, _peer_pid(request), _is_relayed(request))
        return web.json_response(asdict(await self._backend.serve(wish, caller)))

    async def waits(self, request: web.Request) -> web.Response:
        body = await request.json()
        return web.json_response(await self._backend.receive_from_wait(body, _peer_pid(request)))

    async def agents(self, request: web.Request) -> web.Response:
        source, route = request.match_info["source"], request.match_info["route"]
        body, pid = await request.json(), _peer_pid(request)
        return web.json_response(await self._backend.receive_from_agent(source, route, body, pid))


async def _in_pieces(request: web.Request, value: object) -> web.StreamResponse:
    """Send JSON that may be large, with other tasks getting their turn meanwhile."""
    response = web.StreamResponse(headers={"Content-Type": "application/json; charset=utf-8"})
    await response.prepare(request)
    pieces = json.JSONEncoder().iterencode(value)
    with suppress(ConnectionError):
        while text := "".join(islice(pieces, 10_000)):
            await response.write(text.encode())
            await asyncio.sleep(0)
    return response


def _is_relayed(request: web.Request) -> bool:
    return "Unstick-Relayed" in request.headers


def _peer_pid(request: web.Request) -> int | None:
    connection = request.get_extra_info("socket")
    return local_sockets.peer(connection) if connection else None
