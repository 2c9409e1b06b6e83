"""A server from before the routes that Unstick needs is named, and not left out."""

import os
import time
from contextlib import aclosing

import pytest
from aiohttp import web

from tests.support.waiting import eventually
from unstick._adapters.interface import Candidate
from unstick._runtimes.opencode.finding import processes
from unstick._runtimes.opencode.finding.discovery import Discovery
from unstick._store.paths import Paths


@pytest.mark.parametrize("status", [200, 500], ids=["its web page", "that page cannot be fetched"])
async def test_a_port_that_lacks_the_routes_is_named(tmp_path, monkeypatch, status):
    async def answer(request):
        return web.Response(status=status, text="<!doctype html>", content_type="text/html")

    runner = web.ServerRunner(web.Server(answer))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    monkeypatch.setattr(processes, "sockets_of", lambda _: processes.Sockets(runner.addresses))
    server = Candidate(os.getpid(), time.time() - 10, "opencode", ("opencode", "serve"))
    try:
        async with aclosing(Discovery(Paths.under(tmp_path))) as discovery:
            (found,) = await eventually(lambda: discovery.find([server]))
    finally:
        await runner.cleanup()

    assert "too old" in found.advice
