"""A blocked command is named and ended, and its model hears why, with the plugin or without."""

from asyncio import to_thread

from tests.live.bed.script import Say, Shell
from tests.runtimes.opencode.harness import OpenCode1
from tests.runtimes.opencode.live.plugin.plugged import running
from tests.runtimes.opencode.live.test_true_states import caused
from tests.support.monitor import monitor
from tests.support.waiting import eventually
from unstick._core.api.requests import RetrySession, StopCommand

SERVER = "python3 -m http.server 0 --bind 127.0.0.1"


async def ends_and_is_explained(agent, home, remedy):
    async with monitor(home, '[limits]\nstall = "1s"\n', [agent.url]) as m:
        await m.server(health="connected")
        moves = Shell(f"{SERVER}; mkdir rest", timeout=600), Say("in the background next time")
        run = await to_thread(agent.start, *moves)
        await caused(m, run.id, "server", state="stalled")

        await m.do(remedy(run.id))

        await m.session(run.id, outcome="finished", last_words="in the background next time")
        assert run.script.heard("is a server on port")
        await eventually(lambda: not running(agent, SERVER))
        assert not (run.directory / "rest").exists()


async def test_with_the_plugin_the_command_is_stopped_alone(plugged):
    await ends_and_is_explained(plugged, plugged.unstick_home, StopCommand)


async def test_without_it_opencode_1_has_its_turn_tried_again(opencode, tmp_path):
    remedy = RetrySession if isinstance(opencode, OpenCode1) else StopCommand
    await ends_and_is_explained(opencode, tmp_path, remedy)
