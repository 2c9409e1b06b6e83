"""What Codex's live tests share."""

import asyncio
import re
import sys
from pathlib import Path

import psutil

from tests.live.bed.script import Hang, Tool
from tests.support.monitor import monitor
from unstick._supervisor.options import Timings

QUICK_STALL = '[limits]\nstall = "2s"'
OPS = {"command": sys.executable, "args": [str(Path(__file__).with_name("mcp_server.py"))]}


def watch(agent, config="", **options):
    options = options or agent.monitor_options()
    return monitor(agent.unstick_home, config=config, timings=Timings(poll=2), **options)


def left_running(command, **more):
    return Tool("exec_command", {"cmd": command, "login": False, "yield_time_ms": 250, **more})


def write_stdin(script, chars="", milliseconds=5000):
    """A call on the command that `script` left running. With no `chars` it only polls."""
    handle = int(re.search(r"session ID (\d+)", script.received)[1])
    return Tool(
        "write_stdin", {"session_id": handle, "chars": chars, "yield_time_ms": milliseconds}
    )


def sleeping(seconds):
    """The process of `sleep SECONDS`, if there is one."""
    processes = psutil.process_iter(["cmdline"])
    return next((p for p in processes if p.info["cmdline"] == ["sleep", str(seconds)]), None)


async def child_of(m, parent, **values):
    def find(snapshot):
        return [row for row in snapshot["sessions"] if row["parent_id"] == parent]

    await m.until(find)
    return await m.session(find(await m.backend.snapshot())[0]["id"], **values)


async def because(m, session, text, **values):
    """Wait until the session's row has these values, and `text` in its reason."""

    def find(snapshot):
        rows = (r for r in snapshot["sessions"] if r["id"] == session and text in r["reason"])
        return next((r for r in rows if all(r[k] == v for k, v in values.items())), None)

    find.__doc__ = f"{session} with {values} because of {text!r}"
    return await m.until(find)


async def started(codex, m, first, *moves):
    """Start a session whose first move waits until Unstick has joined it."""
    gate = Hang(then=first)
    run = await asyncio.to_thread(codex.start, gate, *moves)
    await m.session(run.id, running=True)
    gate.release.set()
    return run


async def caused(m, session, state, **cause):
    """Wait until the session is in that state, with these facts in its cause."""

    def find(snapshot):
        rows = (r for r in snapshot["sessions"] if (r["id"], r["state"]) == (session, state))
        return next((r for r in rows if cause.items() <= (r["cause"] or {}).items()), None)

    find.__doc__ = f"{session} {state} with the cause {cause}"
    return await m.until(find)
