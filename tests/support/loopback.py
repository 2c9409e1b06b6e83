"""A threaded HTTP server on loopback, and the other plumbing that the beds share."""

import itertools
import os
import socket
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_PORTS = itertools.count(20_000 + os.getpid() % 100 * 100)


def free_port() -> int:
    """It stays free: it is never given twice, and is below those that the kernel picks from."""
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", next(_PORTS)))
            return probe.getsockname()[1]


def wait_for(condition, timeout=90, what=None):
    """Block until `condition()` is true and return it. In a coroutine, use `eventually`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what or condition}"
        time.sleep(0.1)
    return value


class Handler(BaseHTTPRequestHandler):
    """Answers in HTTP/1.0, so a body of unknown length ends when the connection closes."""

    def do_GET(self):
        self.server.serve(self)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = do_GET

    def log_message(self, *_):
        pass

    def read_body(self) -> bytes:
        return self.rfile.read(int(self.headers.get("content-length", 0)))

    def begin(self, status: int, content_type: str, headers=None):
        self.send_response_only(status)
        for name, value in {"content-type": content_type, **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()

    def answer(self, status: int, content_type: str, body: bytes, headers=None):
        self.begin(status, content_type, {"content-length": len(body), **(headers or {})})
        self.wfile.write(body)


class LoopbackServer(ThreadingHTTPServer):
    """Serves from construction until `close()`, or the end of a `with` block."""

    request_queue_size = 256

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def serve(self, request: Handler):
        raise NotImplementedError

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def __exit__(self, *_):
        self.close()
