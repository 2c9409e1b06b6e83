"""A few of the gallery's hangs and look-alikes, a loop and a halted agent, on every real agent."""

import fcntl
import os
import socket
from contextlib import ExitStack

import psutil
import pytest

from tests.live.bed.script import Shell, Stream
from tests.platform.gallery.cases import python
from unstick._core.api.requests import ReplyToAsk
from unstick._core.model.abilities import Ability

WORK = python(
    "while 1:\n end = time.process_time() + 0.02\n"
    " while time.process_time() < end: pass\n time.sleep(0.2)"
)
HEALTHY = (None, "your_turn")  # Codex ends its turn in time, and lets the command run on


def kind_of(row):
    return (row["cause"] or {}).get("kind")


async def named(m, run, kind):
    def found(snapshot):
        return next(
            (r for r in snapshot["sessions"] if r["id"] == run.id and kind_of(r) == kind), None
        )

    found.__doc__ = f"{run.id} has the cause {kind}"
    return await m.until(found)


async def with_stall(stage, limit):
    m = await stage.watch()
    await m.configure(f'[limits]\nstall = "{limit}"\n')
    return m


async def start(stage, m, command):
    run = await stage.start(Shell(command, timeout=600))
    if not stage.agent.tells_commands and not command.startswith("sleep"):  # so it asks
        ask = await m.ask(session_id=run.id)
        await m.do(ReplyToAsk(ask["id"], "once"))
    return run


@pytest.fixture
def obstacles(stage):
    """A file that is locked, and a port that never answers."""
    with ExitStack() as stack:
        held = stage.agent.project / "held"
        fcntl.flock(stack.enter_context(held.open("w")), fcntl.LOCK_EX)
        yield held, stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]


@pytest.mark.needs(Ability.SEE_PROGRESS)
async def test_hangs_and_a_suspended_agent_are_named_and_look_alikes_left_alone(stage, obstacles):
    held, port = obstacles
    m = await with_stall(stage, "2m")
    lock = await start(stage, m, f"flock {held} true")
    network = await start(stage, m, f"curl 127.0.0.1:{port} > /dev/null")
    editor = await start(stage, m, "tail -f /dev/null | vim -n -u NONE")
    sleep = await start(stage, m, "sleep 500")
    work = await start(stage, m, WORK)

    cause = (await named(m, lock, "lock"))["cause"]
    assert (cause["file"], cause["holder_pid"]) == (str(held), os.getpid())
    assert (await named(m, network, "network"))["cause"]["address"] == f"127.0.0.1:{port}"
    assert (await named(m, editor, "input"))["cause"]["wants"] == "editor"
    assert (await named(m, sleep, "sleep"))["cause"]["until_at"]

    await with_stall(stage, "8s")
    for run in (lock, network, editor):
        await m.session(run.id, needs_you="stalled")
    await m.until(lambda s: any(r["id"] == sleep.id and r["quiet_s"] > 9 for r in s["sessions"]))
    for run in (sleep, work):
        assert (await m.session(run.id))["needs_you"] in HEALTHY

    with stage.agent.frozen():
        row = await named(m, work, "suspended")
        assert row["needs_you"] and psutil.Process(row["cause"]["pid"]).status() == "stopped"
    await m.until(
        lambda s: any(r["id"] == work.id and r["needs_you"] in HEALTHY for r in s["sessions"])
    )


async def test_a_cycle_is_a_loop_though_its_durations_differ(stage):
    m = await with_stall(stage, "2m")
    round_ = [Shell("echo 1 failed in 0.${RANDOM}s"), Shell("echo look")]
    run = await stage.start(*round_ * 5, Stream())

    assert (await named(m, run, "loop"))["cause"]["of"] == "cycle"
