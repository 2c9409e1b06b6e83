"""Wait on conditions, never on sleeps."""

import asyncio
import inspect
import time


async def eventually(condition, timeout=60, describe=None):
    """Poll a function or coroutine function until it gives something true, and return that."""
    end = time.monotonic() + timeout
    while True:
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        if time.monotonic() > end:
            raise AssertionError(
                f"not true within {timeout}s: {describe() if describe else condition}"
            )
        await asyncio.sleep(0.05)
