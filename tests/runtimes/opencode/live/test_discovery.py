"""With no flags, running servers are found, and what cannot be reached is named."""

import asyncio
import json
import os
import pty
import threading
from contextlib import ExitStack, suppress

import pytest

from tests.live.bed.relay import Relay
from tests.live.bed.script import Hang, Shell, Stream
from tests.runtimes.opencode.harness import OpenCode1, OpenCode2
from tests.support.loopback import free_port
from tests.support.monitor import monitor
from tests.support.waiting import eventually
from unstick._core.api.requests import Cancel, Dismiss


@pytest.fixture
def started():
    """Starts a bed without blocking the supervisor's loop."""
    with ExitStack() as stack:
        yield lambda agent: asyncio.to_thread(stack.enter_context, agent)


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A bed's root whose home is Unstick's too, as on a person's machine."""
    monkeypatch.setenv("HOME", str(tmp_path / "bed" / "home"))
    return tmp_path / "bed"


def open_in_terminal(agent, *flags):
    screen, terminal = pty.openpty()
    agent.env["TERM"] = "xterm-256color"
    process = agent.spawn(agent.binary, *flags, stdin=terminal, stdout=terminal, stderr=terminal)
    os.close(terminal)

    def discard_output():
        with suppress(OSError):
            while os.read(screen, 65536):
                pass
        os.close(screen)

    threading.Thread(target=discard_output, daemon=True).start()
    return process


async def listed_alone(m, process):
    """Its row. A terminal that is slow to reach its server is listed too until it has."""

    def alone(snapshot):
        rows = snapshot["unreachable"]
        return [row["pid"] for row in rows] == [process.pid] and rows[0]

    return await m.until(alone)


async def test_servers_appear_when_they_start_and_leave_with_their_crashes(root, started, tmp_path):
    async with monitor(tmp_path / "unstick", discover=True) as m:
        two = await started(OpenCode2(root, service=True))
        await m.server(url=two.url, runtime="opencode-2", origin="found", health="connected")
        one = await started(OpenCode1(tmp_path / "one"))
        await m.server(url=one.url, runtime="opencode-1", version="1.19.5", health="connected")
        runs = [await asyncio.to_thread(agent.start, Stream()) for agent in (one, two)]
        for run in runs:
            await m.session(run.id, state="working")
        assert len((await m.backend.snapshot())["servers"]) == 2

        for agent in (one, two):
            await asyncio.to_thread(agent.kill)

        assert two.registration.exists()
        for run in runs:
            await m.session(run.id, state="failed")
            await m.do(Dismiss(run.id))
        await m.until(lambda s: not s["servers"] and not any(r["running"] for r in s["sessions"]))
        snapshot = await m.backend.snapshot()
        assert not snapshot["unreachable"]
        assert not snapshot["supervisor"]["problems"]


async def test_a_restart_of_the_service_is_followed(root, started, tmp_path):
    service = await started(OpenCode2(root, service=True))
    run = await asyncio.to_thread(service.start, Shell("touch lost"), Stream())
    async with monitor(tmp_path / "unstick", discover=True) as m:
        await m.ask(session_id=run.id)

        await asyncio.to_thread(service.kill)
        await asyncio.to_thread(service.launch)

        await m.session(run.id, state="working")  # the service resumes its root sessions
        await m.until(lambda snapshot: not snapshot["asks"] and len(snapshot["servers"]) == 1)
        await m.do(Cancel(run.id))
        shown = json.dumps([await m.backend.snapshot(), await m.backend.history()]).encode()

    stored = [path.read_bytes() for path in (tmp_path / "unstick").rglob("*") if path.is_file()]
    assert stored
    assert not [data for data in (shown, *stored) if service.password.encode() in data]


async def test_a_stale_registration_sends_its_password_nowhere(root, started, tmp_path):
    one = await started(OpenCode1(root))
    folder = one.home / ".local" / "state" / "opencode"
    folder.mkdir(parents=True, exist_ok=True)
    with Relay(one.url) as stranger:
        reused = {"url": stranger.url, "pid": one.process.pid, "password": "stale"}
        (folder / "service.json").write_text(json.dumps(reused))
        (folder / "service-dev.json").write_text('{"url": "http://127')
        async with monitor(tmp_path / "unstick", discover=True) as m:
            await m.server(url=one.url, health="connected")
            assert len((await m.backend.snapshot())["servers"]) == 1
        assert not stranger.requests


async def test_a_plain_1x_terminal_is_listed_with_advice_and_clients_are_not(started, tmp_path):
    one = await started(OpenCode1(tmp_path / "one"))
    open_in_terminal(one, "attach", one.url)
    port = free_port()
    open_in_terminal(one, "--port", str(port))
    plain = open_in_terminal(one)
    async with monitor(tmp_path / "unstick", discover=True) as m:
        await m.server(url=f"http://127.0.0.1:{port}", health="connected", timeout=120)
        row = await listed_alone(m, plain)
        assert (row["directory"], row["install"]) == (str(one.project), "opencode")
        assert "--port" in row["advice"]


async def test_a_standalone_2x_terminal_is_listed_and_a_plain_one_is_not(root, started, tmp_path):
    service = await started(OpenCode2(root, service=True))
    open_in_terminal(service)
    standalone = open_in_terminal(service, "--standalone")
    async with monitor(tmp_path / "unstick", discover=True) as m:
        row = await listed_alone(m, standalone)
        assert "--standalone" in row["advice"]
        await m.server(health="connected")
        assert [row["url"] for row in (await m.backend.snapshot())["servers"]] == [service.url]


async def test_a_session_that_two_1x_servers_list_belongs_to_the_one_that_runs_it(
    started, tmp_path
):
    bystander = await started(OpenCode1(tmp_path / "shared"))
    runner = await started(OpenCode1(tmp_path / "shared"))
    run = await asyncio.to_thread(runner.start, Hang())
    listed = await asyncio.to_thread(bystander.api, "GET", "/experimental/session")
    assert [session["id"] for session in listed] == [run.id]

    async with monitor(tmp_path / "alone", servers=[bystander.url]) as m:
        await m.server(health="connected")
        assert not (await m.backend.snapshot())["sessions"]

    async with monitor(tmp_path / "unstick", discover=True) as m:
        await m.server(url=bystander.url, health="connected")
        server = await m.server(url=runner.url, health="connected")
        await m.session(run.id, server=server["id"], running=True)
        assert len((await m.backend.snapshot())["sessions"]) == 1
        await m.do(Cancel(run.id))
        await eventually(run.script.hung_up.is_set)
