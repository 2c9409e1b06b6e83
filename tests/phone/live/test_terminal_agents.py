"""An ask in an agent's own terminal, allowed from the phone while its person is away."""

import asyncio

import pytest

from tests.live.bed.script import Say, Shell
from tests.phone.live.ntfy_server import NtfyServer
from tests.runtimes.claude_code.harness import ClaudeCode
from tests.runtimes.codex.harness import Codex
from tests.support.monitor import monitor
from tests.support.waiting import eventually
from unstick._core.api.requests import GoAway
from unstick._phone.follower import run_phone


@pytest.fixture(params=[ClaudeCode, Codex], ids=lambda bed: bed.__name__)
def agent(request, tmp_path):
    with request.param(tmp_path) as agent:
        yield agent


async def test_allow_once_runs_the_command(agent, tmp_path):
    with NtfyServer(tmp_path) as ntfy:
        config = f'[phone]\nserver = "{ntfy.url}"\ntopic = "t"\nafter = "1h"\nallow = true\n'
        async with monitor(agent.unstick_home, config, **agent.monitor_options()) as m:
            backend, record = m.backend, tmp_path / "phone.json"
            backend.keep_running(
                "the phone", lambda tell: run_phone(backend, lambda: backend.config, tell, record)
            )
            await m.do(GoAway())
            run = await asyncio.to_thread(agent.start, Shell("touch allowed"), Say())
            message = await ntfy.shown("t", "touch allowed", "Allow once")
            assert not (run.directory / "allowed").exists()

            await ntfy.press(message, "Allow once")

            await eventually((run.directory / "allowed").exists)
            await ntfy.shown("t", "Allowed once.")
            await m.entry(actor="phone", reply="once", outcome="done")
