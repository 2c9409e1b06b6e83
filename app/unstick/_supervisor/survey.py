"""One look at the servers, for when nothing supervises. It takes no lock and decides nothing."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass

from unstick._core import present
from unstick._core.config import Config
from unstick._core.rows import CONNECTING, ServerRow, UnreachableRow
from unstick._runtimes.interface import Source
from unstick._supervisor.fleet import Fleet
from unstick._supervisor.hub import Hub, until
from unstick._supervisor.options import Options

PATIENCE = 15.0


@dataclass(frozen=True, slots=True)
class Survey:
    servers: list[ServerRow]
    unreachable: list[UnreachableRow]
    problems: list[str]


async def survey(config: Config, options: Options, sources: Sequence[Source]) -> Survey:
    """Find servers and connect as a supervisor would, until each has answered or failed."""
    hub = Hub(time.time)
    hub.state.config = config
    fleet = Fleet(hub, sources, options)
    servers = hub.state.servers.values()
    async with AsyncExitStack() as stack:
        for source in sources:
            stack.push_async_callback(source.aclose)
        stack.push_async_callback(hub.aclose)
        fleet.align()
        if options.discover:
            before = asyncio.all_tasks()
            await fleet.discover()  # starts a search per source
            if searches := asyncio.all_tasks() - before:
                await asyncio.wait(searches, timeout=PATIENCE)
        await until(lambda: all(server.problem != CONNECTING for server in servers), PATIENCE)
        return Survey(
            [present.server_row(server) for server in servers],
            fleet.unreachable,
            list(hub.problems.values()),
        )
