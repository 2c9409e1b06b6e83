"""JSON-RPC as Codex speaks it: over a WebSocket on a Unix socket, with no `jsonrpc` member."""

import asyncio
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import aiohttp
import msgspec

from unstick._adapters.interface import MAX_EVENT_BYTES, TOO_LARGE, RefusedError, RuntimeFaultError
from unstick._platform import local_sockets
from unstick._runtimes.codex.schema import Failure, Json, RequestId

T = TypeVar("T")

_PATIENCE = 20.0  # seconds for an answer, and between pings
_OVERLOADED = -32001


class OversizedError(RuntimeFaultError):
    """A message was over the limit, which ends a WebSocket."""


class _Error(Failure):
    code: int = 0


class Message(msgspec.Struct):
    id: RequestId | None = None
    method: str | None = None
    params: Json | None = None
    result: Any = None
    error: _Error | None = None


class Rpc:
    """One connection. Nothing is ever sent in answer to Codex except through `respond`."""

    def __init__(self, http: aiohttp.ClientSession, socket: aiohttp.ClientWebSocketResponse):
        self._http = http
        self._socket = socket
        self._ids = itertools.count(1)
        self._waiting: dict[RequestId, Callable[[Message], None]] = {}
        self._decoder = msgspec.json.Decoder(Message)
        self._lost = False

    @classmethod
    async def open(cls, path: Path) -> "Rpc":
        try:
            with local_sockets.address_of(path) as address:
                return await cls._open(address)
        except (aiohttp.ClientError, OSError) as error:
            cause = getattr(error, "strerror", None) or str(error) or "no answer"
            raise RuntimeFaultError(f"no Codex daemon answers at {path}: {cause}") from error

    @classmethod
    async def _open(cls, address: str) -> "Rpc":
        http = aiohttp.ClientSession(connector=local_sockets.connector(address))
        try:
            async with asyncio.timeout(_PATIENCE):
                socket = await http.ws_connect(
                    "http://localhost/",
                    max_msg_size=MAX_EVENT_BYTES,
                    heartbeat=_PATIENCE,
                    timeout=aiohttp.ClientWSTimeout(ws_close=1),
                )
        except BaseException:
            await http.close()
            raise
        return cls(http, socket)

    @property
    def peer(self) -> int | None:
        """The pid at the other end."""
        socket = self._socket.get_extra_info("socket")
        return local_sockets.peer(socket) if socket else None

    async def aclose(self) -> None:
        try:
            await self._socket.close()
        finally:
            await self._http.close()

    async def receive(self, handle: Callable[[Message | None], None]) -> None:
        """Pass on Codex's notifications and requests (None if unreadable) until contact is lost."""
        try:
            async for frame in self._socket:
                if frame.type is aiohttp.WSMsgType.ERROR:
                    if getattr(frame.data, "code", None) == aiohttp.WSCloseCode.MESSAGE_TOO_BIG:
                        raise OversizedError(f"Codex {TOO_LARGE}")
                    raise RuntimeFaultError(f"lost Codex's daemon: {frame.data}")
                try:
                    message = self._decoder.decode(frame.data)
                except (msgspec.DecodeError, RecursionError):
                    handle(None)
                    continue
                if message.method:
                    handle(message)
                elif message.id is not None and (settle := self._waiting.pop(message.id, None)):
                    settle(message)
            raise RuntimeFaultError("Codex's daemon closed the connection")
        finally:
            self._lost = True
            while self._waiting:
                self._waiting.popitem()[1](
                    Message(error=_Error("contact was lost", code=_OVERLOADED))
                )

    async def call(
        self, method: str, params: Json, shape: type[T], then: Callable[[T], object] | None = None
    ) -> T:
        """Make a request. `then` gets the result in its place among the notifications."""
        answer: asyncio.Future[T | RuntimeFaultError] = asyncio.get_running_loop().create_future()

        def settle(message: Message) -> None:
            result = _result(method, message, shape)
            if then and not isinstance(result, RuntimeFaultError):
                then(result)
            if not answer.done():
                answer.set_result(result)

        number = next(self._ids)
        self._waiting[number] = settle
        try:
            async with asyncio.timeout(_PATIENCE):
                await self._send({"id": number, "method": method, "params": params})
                result = await answer
        except TimeoutError:
            raise RuntimeFaultError(f"Codex did not answer {method}") from None
        finally:
            self._waiting.pop(number, None)
        if isinstance(result, RuntimeFaultError):
            raise result
        return result

    async def notify(self, method: str) -> None:
        await self._send({"method": method})

    async def respond(self, request: RequestId, result: Json) -> None:
        await self._send({"id": request, "result": result})

    async def _send(self, message: Json) -> None:
        if self._lost:
            raise RuntimeFaultError("contact with Codex's daemon is lost")
        try:
            await self._socket.send_json(message)
        except (aiohttp.ClientError, OSError) as error:
            raise RuntimeFaultError(f"lost Codex's daemon: {error}") from error


def _result(method: str, message: Message, shape: type[T]) -> T | RuntimeFaultError:
    if error := message.error:
        kind = RuntimeFaultError if error.code == _OVERLOADED else RefusedError
        # For an unknown method, Codex goes on to list every one that it knows.
        return kind(f"Codex did not do {method}: {error.message.partition(', expected one')[0]}")
    try:
        return msgspec.convert(message.result, shape)
    except msgspec.ValidationError as problem:
        return RuntimeFaultError(f"Codex's protocol has changed: in {method}, {problem}")
