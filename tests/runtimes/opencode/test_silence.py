"""A stream that says nothing at all is given up."""

from contextlib import aclosing

import pytest

from tests.support.loopback import LoopbackServer
from unstick._adapters.interface import Endpoint, RuntimeFaultError
from unstick._runtimes.opencode import client


class Fading(LoopbackServer):
    def serve(self, request):
        request.begin(200, "text/event-stream")
        request.wfile.write(b"data: hello\n\n")
        self.closing.wait()


async def test_silence_ends_a_stream(monkeypatch):
    monkeypatch.setattr(client, "SILENT_AFTER", 0.2)
    with Fading() as server:
        async with aclosing(client.Client(Endpoint(server.url))) as connection:
            with pytest.raises(RuntimeFaultError, match="does not answer"):
                await connection.follow("/event", lambda: None, lambda data: None)
