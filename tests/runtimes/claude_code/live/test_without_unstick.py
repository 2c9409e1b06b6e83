"""With Unstick absent, killed, frozen or blind to it, Claude Code works as without the plugin."""

import re
import signal
from contextlib import asynccontextmanager

import pytest

from tests.live.bed.script import Hang, Say, Shell, Subagent
from tests.live.conformance.stage import requested, told
from tests.support.monitor import watching
from tests.support.waiting import eventually

NOISE = re.compile(r"unstick|hook|plugin|error|fail|ECONN", re.IGNORECASE)
SIGNALS = {"killed": signal.SIGKILL, "frozen": signal.SIGSTOP}


@asynccontextmanager
async def unstick(stage, fate):
    """Yields a function that waits until Unstick shows a row, and then brings its fate about."""

    async def strike(kind, **wanted):
        if fate in SIGNALS:
            await getattr(m, kind)(**wanted)
            m.process.send_signal(SIGNALS[fate])

    if fate == "absent":
        yield strike
        return
    flags = ["--no-discover", "--server", stage.agent.model.url] if fate == "blind" else []
    async with watching(stage.agent.unstick_home, *flags) as m:
        yield strike
        m.process.kill()


@pytest.mark.parametrize("fate", ["absent", "killed", "frozen"])
async def test_the_terminals_dialogs_work_and_nothing_is_said(stage, fate):
    helper = Subagent(Shell("touch below"))
    async with unstick(stage, fate) as strike:
        run = await stage.start(helper, later := Hang(then=Shell("touch above")), Say("all done"))
        await strike("ask", command="touch below")

        await stage.call(stage.agent.approve, run)
        await eventually((run.directory / "below").exists)
        later.release.set()
        await stage.call(stage.agent.approve, run)

        await eventually(lambda: "all done" in stage.agent.screen(run))
    assert (run.directory / "above").exists()
    assert not NOISE.search(stage.agent.screen(run).replace("pytest-of", ""))


@pytest.mark.parametrize("fate", ["absent", "killed", "frozen", "blind"])
async def test_print_mode_refuses_its_ask_and_finishes(stage, fate):
    stage.agent.env["UNSTICK_HAND_BACK_SECONDS"] = "600"
    async with unstick(stage, fate) as strike:
        run = await stage.start(Shell("touch a"), Shell("touch b"), Say("all done"), mode="print")
        await strike("ask", command="touch a")

        process = stage.agent.printing[run.id]
        await requested(run.script, 3)
        # A request to a frozen Unstick, left open for long, would hold up the exit.
        await eventually(lambda: process.poll() is not None, timeout=35)

    assert process.returncode == 0
    await told(run.script, "permission")
    assert not list(run.directory.iterdir())
    # Claude Code itself warns about the bed's model, from a certain date on.
    printed = [line for line in stage.agent.log.read_text().splitlines() if "Sonnet" not in line]
    assert printed == ["all done"]
