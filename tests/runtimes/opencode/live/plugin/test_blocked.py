"""A blocked command is named and ended, and its model hears why, with the plugin or without."""

from asyncio import to_thread

import pytest

from tests.live.bed.script import Say, Shell
from tests.live.conformance.stage import told
from tests.runtimes.opencode.live.plugin.plugged import running
from tests.runtimes.opencode.live.test_true_states import caused
from tests.support.monitor import monitor
from tests.support.waiting import eventually

SERVER = "python3 -m http.server 0 --bind 127.0.0.1"


async def stopped_by_enforcement(agent, home) -> str:
    """The journal's action for it."""
    async with monitor(home, servers=[agent.url]) as m:
        await m.server(health="connected")
        moves = Shell(f"{SERVER}; mkdir rest", timeout=600), Say("in the background next time")
        run = await to_thread(agent.start, *moves)
        await caused(m, run.id, "server")

        limits = '[limits]\nstep = "2s"\nstall = "1s"\ngrace = "1s"\n'
        m.paths.config.write_text(f"enforce = true\n{limits}")

        await told(run.script, "is a server on port")
        await m.session(run.id, outcome="finished", last_words="in the background next time")
        await eventually(lambda: not running(agent, SERVER))
        assert not (run.directory / "rest").exists()
        return (await m.backend.history(session=run.id))[-1]["action"]


async def test_with_the_plugin_the_command_is_stopped_alone(plugged):
    assert await stopped_by_enforcement(plugged, plugged.unstick_home) == "stop_command"


@pytest.mark.parametrize(
    ("opencode", "action"),
    [("opencode1", "cancel"), ("opencode2", "stop_command")],
    indirect=["opencode"],
)
async def test_without_it_opencode_1_has_its_turn_tried_again(opencode, action, tmp_path):
    assert await stopped_by_enforcement(opencode, tmp_path) == action
