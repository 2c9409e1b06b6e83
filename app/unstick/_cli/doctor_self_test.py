"""`unstick doctor --self-test`: really try each thing that depends on the operating system.

The test suite runs only on Linux, so this is how someone with a Mac finds out what works there.
It uses a scratch folder and processes of its own, and touches no agent.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import click
import psutil

from unstick._cli.doctor_checks import Finding
from unstick._control.client import RemoteBackend
from unstick._core.api.backend import BackendError
from unstick._core.api.requests import Show
from unstick._notify.desktop import Desktop, DesktopError
from unstick._notify.schedule import AlertButton, Announcement
from unstick._platform import local_sockets
from unstick._platform.cocoa import no_app_nap
from unstick._platform.cpu_time import cpu_seconds
from unstick._platform.process_trees import command_tree, end_tree
from unstick._platform.processes import Scanner, is_alive
from unstick._platform.system import is_macos
from unstick._platform.this_program import own_command
from unstick._store.paths import Paths
from unstick._ui.display_check import display_problem

PATIENCE = 120.0  # for one trial, a person's part in it included

_BUSY_CHILD = "(i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done); echo done; sleep 600; true"


class TrialError(Exception):
    """What was seen instead."""


async def try_everything() -> list[Finding]:
    trials: dict[str, Callable[[Paths], Awaitable[str]]] = {
        "processes": _processes,
        "wait tool": _wait_tool,
        **({"App Nap": _app_nap} if is_macos() else {}),
        "window": _window,
        "notifications": _notifications,
    }
    findings = []
    with tempfile.TemporaryDirectory(prefix="unstick-") as folder:
        paths = Paths.under(Path(folder))
        for topic, trial in trials.items():
            try:
                async with asyncio.timeout(PATIENCE):
                    finding = Finding("ok", topic, f"self-test: {await trial(paths)}")
            except TimeoutError:
                finding = Finding("problem", topic, f"self-test: not done in {PATIENCE:.0f} s")
            except Exception as error:  # any of them is the result that was asked for
                cause = error if isinstance(error, TrialError | DesktopError) else repr(error)
                finding = Finding("problem", topic, f"self-test: {cause}")
            findings.append(finding)
    return findings


async def _processes(paths: Paths) -> str:
    with _started(paths, "/bin/sh", "-c", _BUSY_CHILD) as shell:
        await _line_from(shell)
        process = psutil.Process(shell.pid)
        found = Scanner([process.name()]).scan()
        _expect(any(each.pid == shell.pid for each in found), "a running program was not found")
        own = sum(process.cpu_times()[:2])
        _expect(cpu_seconds(process) > own + 0.01, "a finished child's CPU time was not counted")
        while len(tree := command_tree(shell.pid, os.getpid())) < 2:
            await asyncio.sleep(0.05)
        await end_tree(tree)
        _expect(not any(map(is_alive, tree)), "a stopped command's processes are still running")
    return "a command was found, its children's CPU time counted, and all of it stopped"


async def _wait_tool(paths: Paths) -> str:
    call = {"name": "wait", "arguments": {"seconds": 1, "reason": "a self-test"}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    with _started(paths, *own_command(), "mcp") as server:
        print(json.dumps(request), file=server.stdin, flush=True)
        answer = await _line_from(server)
        _expect("Met after" in answer, f"it answered {answer!r}")
        size = psutil.Process(server.pid).memory_info().rss / 2**20
    return f"a wait was served, by a server of {size:.0f} MiB"


async def _app_nap(_: Paths) -> str:
    with no_app_nap():
        return "macOS took the request to keep timers on time"


async def _window(paths: Paths) -> str:
    if problem := display_problem():
        raise TrialError(problem)
    with _started(paths, *own_command(), "demo") as demo:
        while not await _is_raised(paths):
            if demo.poll() is not None:
                raise TrialError(f"the demo ended: {demo.communicate()[0][-500:]}")
            await asyncio.sleep(0.2)
        process = psutil.Process(demo.pid)
        _expect(local_sockets.listener_pid(paths.socket) == demo.pid, "a socket's peer is unknown")
        _expect(str(paths.socket) in local_sockets.held_by(process), "its socket is not listed")
        home = process.environ().get("UNSTICK_HOME")
        _expect(home == str(paths.state_dir), "its environment cannot be read")
        seen = "the demo opened, and its socket and environment could be read"
        if is_macos() and sys.stdin.isatty():
            question = "Close the demo's window, then click its icon in the Dock. Did it come back?"
            _expect(click.confirm(question, err=True), "a click in the Dock did not reopen it")
            seen += "; the Dock reopened it"
    return seen


async def _is_raised(paths: Paths) -> bool:
    with suppress(BackendError):
        async with RemoteBackend(paths) as backend:
            return (await backend.submit(Show(), "command line")).done
    return False


async def _notifications(_: Paths) -> str:
    """Two alike, on asyncio's own loop: macOS can lose the second's buttons, or `watch` all."""
    loop, presses = asyncio.get_running_loop(), asyncio.Queue[str]()
    buttons = (AlertButton("It works", ()), AlertButton("Show", ()))

    def pressed(_: Announcement, button: AlertButton) -> None:
        loop.call_soon_threadsafe(presses.put_nowait, button.label)

    desktop = Desktop()
    try:
        await desktop.open()
        for number in (1, 2):
            title = f"Unstick's self-test, {number} of 2"
            notice = Announcement(uuid.uuid4().hex, title, "A test.", buttons, lasting=True)
            await desktop.send(notice, pressed)
            if not sys.stdin.isatty():
                return "one was sent; run this in a terminal to try its buttons"
            if not desktop.has_buttons:
                shown = click.confirm("Did a notification appear?", err=True)
                _expect(shown, "none appeared (on macOS, allow them for Script Editor)")
                return "one appeared; this copy's have no buttons"
            click.echo(f"Press “It works” on notification {number} of 2.", err=True)
            while await presses.get() != buttons[0].label:
                await desktop.withdraw(notice.id, pressed=True)
                await desktop.send(notice, pressed)
            await desktop.withdraw(notice.id, pressed=True)
    finally:
        await desktop.close()
    return "two were shown, and the button of each was heard"


@contextmanager
def _started(paths: Paths, *command: str) -> Iterator["subprocess.Popen[Any]"]:
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | {"UNSTICK_HOME": str(paths.state_dir)},
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            process.kill()


async def _line_from(process: "subprocess.Popen[str]") -> str:
    assert process.stdout
    return await asyncio.to_thread(process.stdout.readline)


def _expect(holds: bool, otherwise: str) -> None:
    if not holds:
        raise TrialError(otherwise)
