"""HTTP and server-sent events for one server, with every failure put into plain words."""

import asyncio
import json
import os
import socket
import ssl
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import aclosing, contextmanager, suppress
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, NamedTuple, cast

import httpx
from httpx_sse import aconnect_sse

from unstick._adapters.interface import (
    MAX_EVENT_BYTES,
    TOO_LARGE,
    Endpoint,
    RefusedError,
    RuntimeFaultError,
    UnauthorizedError,
)
from unstick._core.text import one_line
from unstick._platform import local_sockets
from unstick._runtimes.opencode.clock import ServerClock
from unstick._runtimes.opencode.gathering import gathering_words
from unstick._runtimes.opencode.long_texts import LONG, Shortener
from unstick._runtimes.opencode.schema import NOT_JSON

Query = Mapping[str, str | int]

_LIMITS = httpx.Limits(max_connections=64, keepalive_expiry=3)  # OpenCode closes after 5 s idle
# The first request for a directory loads its plugins and MCP servers, which takes a while.
_REQUEST = httpx.Timeout(20, connect=5)
SILENT_AFTER = 45.0  # heartbeats come every 10 s from 1.x and every 15 s from 2.x
_TRY_AGAIN = {408, 425, 429}


class GoneError(RefusedError):
    """What the request names does not exist, or is settled already."""


class BrokenError(RuntimeFaultError):
    """The server's end of the connection was closed."""


class NotJsonError(RuntimeFaultError):
    """The answer was something else, most likely a web page."""


class Answer(NamedTuple):
    body: Any
    headers: Mapping[str, str]


class Client:
    def __init__(self, endpoint: Endpoint) -> None:
        self.clock = ServerClock()
        self._same_clock = False
        self._has_password = bool(endpoint.password)
        url = endpoint.url
        path = url.removeprefix("unix:") if url.startswith("unix:") else None
        user = endpoint.username or os.environ.get("OPENCODE_SERVER_USERNAME") or "opencode"
        if path:
            transport = local_sockets.connect(path)
        else:
            trusted = _trusted(url.startswith("https:"))
            transport = httpx.AsyncHTTPTransport(verify=trusted, limits=_LIMITS)
        self._http = httpx.AsyncClient(
            base_url="http://localhost" if path else url,
            auth=(user, endpoint.password) if endpoint.password else None,
            headers={"accept-encoding": "identity"},  # so that the size cap counts real bytes
            timeout=_REQUEST,
            trust_env=False,  # proxy variables must never capture an agent's traffic
            transport=transport,
        )

    def share_clock(self) -> None:
        """The server is known to run on this machine, so its times need no correcting."""
        self.clock.ahead, self._same_clock = 0.0, True

    async def aclose(self) -> None:
        await self._http.aclose()

    async def get(self, route: str, query: Query | None = None) -> Any:
        return (await self.request("GET", route, query)).body

    async def post(self, route: str, body: object = None, query: Query | None = None) -> Any:
        return (await self.request("POST", route, query, body)).body

    async def request(
        self, method: str, route: str, query: Query | None = None, body: object = None
    ) -> Answer:
        # ASCII, so that a lone surrogate which came from the server can go back to it.
        content = None if body is None else json.dumps(body)
        headers = {} if body is None else {"content-type": "application/json"}
        sent = time.time()
        with _in_plain_words():
            async with self._http.stream(
                method, route, params=query, content=content, headers=headers
            ) as response:
                self._compare_clocks(response, sent)
                received = await _received(response)
        what = f"{method} {route}"
        self._check(response, what, received)
        try:
            return Answer(json.loads(received) if received else None, response.headers)
        except NOT_JSON:
            raise _unexpected(response, what, "JSON") from None

    async def follow(
        self, route: str, opened: Callable[[], None], take: Callable[[str], None]
    ) -> None:
        """Pass each event's data to `take`. Ends only by raising."""
        patience = httpx.Timeout(20, connect=5, read=SILENT_AFTER)
        with _in_plain_words():
            async with aconnect_sse(self._http, "GET", route, timeout=patience) as source:
                response = source.response
                response.stream = capped = _Capped(cast(httpx.AsyncByteStream, response.stream))
                if not response.is_success:
                    self._check(response, f"GET {route}", await _received(response))
                if "text/event-stream" not in response.headers.get("content-type", ""):
                    raise _unexpected(response, f"GET {route}", "event stream")
                with gathering_words(response.extensions["network_stream"]):
                    async with aclosing(source.aiter_sse()) as events:
                        # The server's greeting is the proof that it has subscribed us.
                        if greeting := await anext(events, None):
                            opened()
                            take(greeting.data)
                        async for event in events:
                            capped.count = 0
                            take(event.data)
        raise BrokenError("the server closed its event stream")

    def _compare_clocks(self, response: httpx.Response, sent: float) -> None:
        if not self._same_clock:
            with suppress(ValueError):
                date = parsedate_to_datetime(response.headers.get("date", ""))
                self.clock.compare(date.timestamp(), sent, time.time())

    def _check(self, response: httpx.Response, what: str, body: bytes) -> None:
        status = response.status_code
        if response.is_success:
            return
        if status == 401:
            raise UnauthorizedError(
                "the server rejected the password"
                if self._has_password
                else "the server wants a password: enter it in the window, "
                "or set OPENCODE_SERVER_PASSWORD"
            )
        message = f"{what} answered {status} {httpx.codes.get_reason_phrase(status)}"
        with suppress(*NOT_JSON):
            match json.loads(body):
                case {"data": {"message": str(cause)}} | {"message": str(cause)}:
                    message += f": {one_line(cause, 150)}"
        if status in (404, 409):
            raise GoneError(message)
        if response.is_client_error and status not in _TRY_AGAIN:
            raise RefusedError(message)
        raise RuntimeFaultError(message)


class _Capped(httpx.AsyncByteStream):
    """Fails once too many bytes have passed since `count` was last set to zero."""

    def __init__(self, stream: httpx.AsyncByteStream) -> None:
        self._stream = stream
        self.count = 0

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            self.count += len(chunk)
            if self.count > MAX_EVENT_BYTES:
                raise RuntimeFaultError(f"the server {TOO_LARGE}")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


async def _received(response: httpx.Response) -> bytes:
    """The body, with any text in it that is too long to show cut short."""
    chunks, size, shortener = [], 0, Shortener()
    async for chunk in response.aiter_bytes():
        chunks.append(chunk)
        if (size := size + len(chunk)) > LONG:
            for each in chunks:
                shortener.feed(each)
                await asyncio.sleep(0)
            chunks.clear()
        if len(shortener.kept) > MAX_EVENT_BYTES:
            raise RuntimeFaultError(f"the server {TOO_LARGE}")
    return b"".join(chunks or [shortener.kept])


def _unexpected(response: httpx.Response, what: str, wanted: str) -> NotJsonError:
    is_page = "html" in response.headers.get("content-type", "")
    return NotJsonError(f"{what} answered with {'a web page' if is_page else f'no {wanted}'}")


@cache
def _trusted(needed: bool) -> ssl.SSLContext:
    """Loading the system's certificates takes 30 ms and 1 MB, so plain HTTP goes without."""
    return ssl.create_default_context() if needed else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


@contextmanager
def _in_plain_words() -> Iterator[None]:
    try:
        yield
    except httpx.ConnectError as error:
        raise RuntimeFaultError(_why_not_connected(error)) from None
    except httpx.TimeoutException:
        raise RuntimeFaultError("the server does not answer (timed out)") from None
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError) as error:
        raise RuntimeFaultError(f"not a valid address: {one_line(str(error))}") from None
    except (httpx.HTTPError, ssl.SSLError):
        raise BrokenError("the connection to the server broke") from None


def _why_not_connected(error: BaseException) -> str:
    cause = error.__cause__
    while cause:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return f"its certificate is not trusted: {cause.verify_message}"
        if isinstance(cause, ssl.SSLError):
            return "it does not speak HTTPS; is it an http:// address?"
        if isinstance(cause, socket.gaierror):
            return "no host has that name"
        if isinstance(cause, ConnectionRefusedError | FileNotFoundError):
            return "connection refused: nothing is listening at that address"
        cause = cause.__cause__ or cause.__context__
    return f"cannot connect: {one_line(str(error))}"
