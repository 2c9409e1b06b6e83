"""Notice the end of commands that an agent has put in the background. ACP never tells of it."""

import asyncio
from contextlib import suppress

import psutil

from unstick._adapters.interface import RuntimeFaultError
from unstick._adapters.reporting.orders import BaseOrder
from unstick._adapters.reporting.reporter import Reporter
from unstick._adapters.reporting.reports import Call, Session
from unstick._core.model.size_caps import SAME_MOMENT
from unstick._platform import command_lines
from unstick._platform.processes import is_alive

LOOK_EVERY = 1.0


class CommandGone(BaseOrder, tag="command_gone"):
    """Between the supervisor and the proxy only: no process runs this call's command."""

    session: str
    call: str


async def follow(reporter: Reporter[Session]) -> None:
    """The proxy reports such a command as a call that has its result and no end."""
    found: dict[tuple[str, str], psutil.Process | None] = {}
    while True:
        await asyncio.sleep(LOOK_EVERY)
        before, found = found, {}
        for session in reporter.sessions.values():
            for call in session.calls:
                if call.result and call.ended is None and (call.detached or session.running):
                    known = before.get(key := (session.id, call.id))
                    is_there = known and is_alive(known)
                    found[key] = known if is_there else _process_of(call, reporter.process)
        for (session_id, call_id), process in found.items():
            if process is None and (session_id, call_id) in before:  # a new one may yet start
                with suppress(RuntimeFaultError):  # it is told again
                    await reporter.order(CommandGone(reporter.ids.own_session(session_id), call_id))


def _process_of(call: Call, proxy: psutil.Process) -> psutil.Process | None:
    below = []
    with suppress(psutil.Error):
        below = proxy.children(recursive=True)
    for process in below:
        with suppress(psutil.Error):
            if process.create_time() >= call.started - SAME_MOMENT and (
                command_lines.runs(process, call.summary)
                or command_lines.became(process, call.summary)
            ):
                return process
    return None
