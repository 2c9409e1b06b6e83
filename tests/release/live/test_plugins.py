"""With a release's plugin installed, starting today's Unstick is enough for the next agent."""

import asyncio
import os
from contextlib import AsyncExitStack
from unittest import mock

import pytest

from tests.live.bed.script import Shell
from tests.live.conformance.stage import Stage
from tests.release.installs import install_released
from tests.runtimes.claude_code.harness import ClaudeCodeWithTimers
from tests.runtimes.opencode.harness import OpenCode1, OpenCode2
from tests.support.monitor import watching
from unstick._core.api.requests import Extend, ReplyToAsk
from unstick._runtimes.registry import all_installers, manifests
from unstick._store.paths import Paths


def upgrade(agent):
    target = next(each.name for each in manifests() if agent.runtime in each.runtimes)
    with mock.patch.dict(os.environ, agent.env, clear=True):
        all_installers(Paths.from_environment())[target].uninstall()
    install_released(target, agent.home, agent.unstick_home, timers=True)

    async def start_unstick():
        async with watching(agent.unstick_home, "--no-discover", env=agent.env) as m:
            await m.entry(action="install", outcome="done")

    asyncio.run(start_unstick())


@pytest.mark.parametrize(
    "bed", [ClaudeCodeWithTimers, OpenCode1, OpenCode2], ids=lambda bed: bed.__name__
)
async def test_the_next_agent_is_fully_reached(bed, tmp_path_factory, bed_password):
    async with AsyncExitStack() as stack:
        agent = bed(tmp_path_factory.mktemp("r"), prepare=upgrade)
        await asyncio.to_thread(stack.enter_context, agent)
        stage = Stage(agent, stack)
        m = await stage.watch("limits.step = 0")
        run = await stage.start(Shell("touch asked"), Shell("sleep 500", timeout=300))
        await m.do(ReplyToAsk((await m.ask(command="touch asked"))["id"], "once"))

        def left(snapshot):
            """The time left on a timer that the plugin holds."""
            rows = (row for row in snapshot["sessions"] if row["command"] == "sleep 500")
            timer = next((row["deadline"] for row in rows), None)
            held = timer and (timer["limit"], timer["owner"]) == ("call", "unstick")
            return timer["remaining_s"] if held else 0

        await m.until(left)
        await m.do(Extend(run.id, 250))
        await m.until(lambda snapshot: left(snapshot) > 300)
        server = await m.server(id=(await m.session(run.id))["server"], health="connected")
        assert server["install"] is None
