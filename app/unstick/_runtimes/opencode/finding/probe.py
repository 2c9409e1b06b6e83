"""Tell what is at an address, by the body of its answer."""

import asyncio
import re
from contextlib import suppress
from typing import NamedTuple

from unstick._adapters.interface import RefusedError, RuntimeFaultError
from unstick._core.model.abilities import Runtime
from unstick._core.text import one_line
from unstick._runtimes.opencode.client import Client, NotJsonError
from unstick._runtimes.opencode.manifest import KILO, OPENCODE_1, OPENCODE_2

# Each dialect answers the other's route with 200 and its web page.
_PROBES = ((OPENCODE_1, "/global/health", "healthy"), (OPENCODE_2, "/api/info", "pid"))
_FIRST_TRIES = (1.5, 3.0)  # seconds


class NotOpenCodeError(RuntimeFaultError):
    """Something else answers at that address."""


class Identity(NamedTuple):
    runtime: Runtime
    version: str


async def identify(client: Client) -> Identity:
    # OpenCode 1.19 never answers a request that comes just as its port opens.
    for patience in _FIRST_TRIES:
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                return await _probe(client)
    return await _probe(client)


async def _probe(client: Client) -> Identity:
    for runtime, route, mark in _PROBES:
        try:
            body = await client.get(route)
        except (NotJsonError, RefusedError) as error:
            answer = str(error)
            continue
        if isinstance(body, dict) and mark in body and "version" in body:
            version = one_line(str(body["version"]), 40)
            # Kilo is a fork of OpenCode 1 that answers alike, but numbers its versions from 7.
            is_kilo = runtime is OPENCODE_1 and re.match(r"([7-9]|\d\d)\.", version)
            return Identity(KILO if is_kilo else runtime, version)
        answer = f"GET {route} gave no version"
    raise NotOpenCodeError(f"this is not an OpenCode server ({answer})")
