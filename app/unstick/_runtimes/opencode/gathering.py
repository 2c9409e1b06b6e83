"""Leave a model's words in the socket for a moment, while nothing else is among them.

A read through httpx costs many times what its few words do, and rows show words only once a second.
A thread peeks at what has come, so that any other event is read within `PEEK_EVERY`.
"""

import asyncio
import re
import socket
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

PEEK_EVERY = 0.02
LONGEST = 0.4
_MOST = 32_768  # bytes
_WORD = re.compile(rb'"type":"[\w.]+\.delta"')  # in either dialect


@contextmanager
def gathering_words(stream: Any) -> Iterator[None]:
    """`stream` is the network stream of a response that holds server-sent events."""
    read, after_words = stream.read, False
    thread = ThreadPoolExecutor(1, "gathering words")  # a shared pool could keep an ask waiting

    async def read_later(max_bytes: int, timeout: float | None = None) -> bytes:
        nonlocal after_words
        if after_words:
            with suppress(OSError):  # it is closed, which the read will tell
                copy = stream.get_extra_info("socket").dup()
                waiting = thread.submit(_wait_for_more_than_words, copy)
                waiting.add_done_callback(lambda _: copy.close())
                await asyncio.wrap_future(waiting)
        data: bytes = await read(max_bytes, timeout)
        after_words = len(data) < _MOST and _only_words(data)
        return data

    stream.read = read_later
    try:
        yield
    finally:
        thread.shutdown(wait=False)


def _wait_for_more_than_words(connection: socket.socket) -> None:
    """What is encrypted never looks like words, so it waits for one peek only."""
    end, seen = time.monotonic() + LONGEST, 0
    connection.settimeout(LONGEST)
    with suppress(OSError):
        while time.monotonic() < end:
            time.sleep(PEEK_EVERY)
            data = connection.recv(_MOST, socket.MSG_PEEK)
            if len(data) in (0, _MOST) or (data[seen:] and not _only_words(data[seen:])):
                return
            seen = len(data)


def _only_words(data: bytes) -> bool:
    return 0 < data.count(b"data:") == len(_WORD.findall(data))
