"""Pings are no work, a trickle is, and a test that listens is no server."""

import os
import socket
from types import SimpleNamespace

import psutil
import pytest

from unstick._platform.blocking.listeners import runs_tests
from unstick._platform.blocking.look import Look
from unstick._platform.blocking.tcp import Socket, Tcp
from unstick._platform.blocking.traffic import Streams, Traffic


@pytest.mark.parametrize(
    ("moved", "works"),
    [
        ([88, 0, 0, 88, 0, 0], False),
        ([36, 52, 0, 36, 52, 0], False),  # the answer falls in the next look
        ([11, 11, 11], True),
        ([0, 0, 4000], True),
    ],
)
def test_a_few_bytes_are_work_only_if_they_keep_coming(moved, works):
    traffic, total, seen = Traffic(), 0, []
    look = Look(psutil.Process(), "ssh", [], sockets=[Socket("connected", 1, "10.0.0.7:22", 22, 9)])
    for more in (0, *moved):
        total += more
        tcp = SimpleNamespace(bytes_moved=lambda *_, n=total: n, other_end=lambda *_: None)
        seen.append(traffic.note([look], tcp))
    assert any(seen) == works


@pytest.mark.parametrize(("size", "streams"), [(40, 0), (4000, 1)])
def test_an_agent_receives_a_stream_on_a_connection_that_it_made(size, streams):
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_connection(server.getsockname()) as made,
        server.accept()[0] as accepted,
    ):
        watch, counts = Streams(), []
        for now in (100, 102, 104):
            for sender, receiver in ((accepted, made), (made, accepted)):
                sender.sendall(bytes(size))
                receiver.recv(size, socket.MSG_WAITALL)
            counts.append(watch.count(os.getpid(), Tcp(), now))
    assert counts == [0, 0, streams]


TESTS = [
    "node --test", "npm run test:e2e", "node /app/node_modules/.bin/vitest run", "node test.js",
    "python3 -m pytest -x", "/venv/bin/python /venv/bin/pytest", "python tests/test_api.py",
    "go test ./...", "cargo test", "make test", "node api.spec.mjs", "bundle exec rspec",
]  # fmt: skip
SERVERS = [
    "npm run dev", "node vite --mode test", "python -m http.server -d tests", "node latest.js",
    "node jest --watchAll", "npm run test:watch", "python test_server.py", "node vitest --ui",
]  # fmt: skip


@pytest.mark.parametrize("line", TESTS + SERVERS)
def test_a_run_of_tests_is_told_by_what_was_run(line):
    assert runs_tests([Look(psutil.Process(), "", line.split())]) == (line in TESTS)
