"""How a stream is read over HTTP and HTTPS, and what a person is told when HTTPS fails."""

import asyncio
import queue
import ssl
from base64 import b64encode
from contextlib import aclosing, asynccontextmanager
from urllib.parse import parse_qs, urlsplit

import pytest
import trustme

from tests.support.loopback import LoopbackServer
from tests.support.waiting import eventually
from unstick._adapters.interface import Endpoint, RuntimeFaultError
from unstick._runtimes.opencode import client
from unstick._runtimes.opencode.v1.poll import session_route


class Dictated(LoopbackServer):
    """Sends an event for each text that is put in `texts`."""

    def __init__(self, tls=None):
        self.texts = queue.SimpleQueue()
        super().__init__(tls)

    def serve(self, request):
        request.begin(200, "text/event-stream")
        while (text := self.texts.get()) is not None:
            request.wfile.write(f"data: {text}\n\n".encode())

    def close(self):
        self.texts.put(None)
        super().close()


@pytest.fixture
def certified(tmp_path, monkeypatch):
    """Makes a server's TLS context for a name, signed by an authority that is trusted or not."""

    def context(name="127.0.0.1", *, trusted=True):
        authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(name).configure_cert(tls)
        if trusted:
            authority.cert_pem.write_to_path(tmp_path / "ca.pem")
            monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        return tls

    client._trusted.cache_clear()
    yield context
    client._trusted.cache_clear()


@asynccontextmanager
async def following(url):
    taken = []
    async with aclosing(client.Client(Endpoint(url))) as connection, asyncio.TaskGroup() as group:
        task = group.create_task(connection.follow("/event", lambda: None, taken.append))
        yield taken
        task.cancel()


async def test_https_is_followed(certified):
    words = [str(number) for number in range(2000)]
    with Dictated(certified()) as server:
        async with following(server.url) as taken:
            for word in words:
                server.texts.put(word)
            await eventually(lambda: taken == words)


@asynccontextmanager
async def answering(answer):
    """A client of a server that sends these bytes and hangs up, and the requests that it got."""
    requests = []

    async def serve(reader, writer):
        requests.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(answer)
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/under/"
        async with aclosing(client.Client(Endpoint(url, password="pä€ss"))) as connection:
            yield connection, requests


@pytest.mark.parametrize("secure", [False, True], ids=["HTTP", "HTTPS"])
async def test_the_last_events_before_a_break_are_not_lost(certified, secure):
    taken = []

    async def serve(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n")
        writer.write(b"Transfer-Encoding: chunked\r\n\r\n9\r\ndata: a\n\n\r\n")
        await eventually(lambda: taken)
        writer.write(b"9\r\ndata: b\n\n\r\n")
        writer.close()

    tls = certified() if secure else None
    async with await asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls) as server:
        url = f"http{'s' * secure}://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        async with aclosing(client.Client(Endpoint(url))) as connection:
            with pytest.raises(client.BrokenError):
                await connection.follow("/event", lambda: None, taken.append)
    assert taken == ["a", "b"]


async def test_a_request_whose_answer_was_lost_is_not_repeated_unseen():
    async with answering(b"") as (connection, requests):
        with pytest.raises(client.BrokenError):
            await connection.request("DELETE", "/api/shell/sh_1")
    assert len(requests) == 1


async def test_a_redirect_is_not_followed():
    moved = b"HTTP/1.1 307 Moved\r\nLocation: /other\r\nContent-Length: 0\r\n\r\n"
    async with answering(moved) as (connection, requests):
        with pytest.raises(RuntimeFaultError, match="307"):
            await connection.get("/session")
    assert len(requests) == 1


async def test_an_id_a_directory_and_a_password_arrive_as_they_are():
    directory = "/a b+c&d=%41#é"
    async with answering(b"HTTP/1.1 204 OK\r\n\r\n") as (connection, requests):
        await connection.get(session_route("../x?y"), {"directory": directory})
    target = urlsplit(requests[0].split()[1].decode())
    assert target.path == "/under/session/..%2Fx%3Fy"
    assert parse_qs(target.query) == {"directory": [directory]}
    assert b64encode("opencode:pä€ss".encode()) in requests[0]


async def test_a_directory_that_cannot_be_spelt_is_not_taken_for_another():
    async with answering(b"HTTP/1.1 204 OK\r\n\r\n") as (connection, requests):
        with pytest.raises(RuntimeFaultError, match="not a valid address"):
            await connection.get("/session", {"directory": "/a\udcffb"})
    assert not requests


@pytest.mark.parametrize(
    ("certificate", "cause"),
    [
        ({"trusted": False}, "certificate is not trusted: unable to get local issuer"),
        ({"name": "other.example"}, "certificate is not trusted: IP address mismatch"),
        (None, "does not speak HTTPS"),
    ],
)
async def test_a_failed_handshake_names_its_cause(certified, certificate, cause):
    with Dictated(certificate and certified(**certificate)) as server:
        url = server.url.replace("http:", "https:")
        async with aclosing(client.Client(Endpoint(url))) as connection:
            with pytest.raises(RuntimeFaultError, match=cause):
                await connection.get("/global/health")
