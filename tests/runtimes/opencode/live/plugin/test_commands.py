"""Shell commands whose timer the plugin holds, as Unstick extends, stops and abandons them."""

import re
import signal
from asyncio import to_thread

import psutil
import pytest

from tests.live.bed.script import Shell, Together
from tests.runtimes.opencode.live.plugin.plugged import (
    deadline_of,
    held_calls,
    plugin_client,
    plugin_in_touch,
    project_with,
    result_of,
    running,
    watched,
)
from tests.support.monitor import watching
from tests.support.waiting import eventually
from unstick._core.api.requests import Extend, StopCommand

AGENT_ENV = {"BASH_ENV": "$HOME/bash-env"}  # bash expands it
# Inside OpenCode, its timer is always due before the deadline that it lifts, however late both run.
LIFTER = """
setInterval(() => {
  const calls = globalThis[Symbol.for("unstick.calls")]
  const call = calls?.find(({ end, limit, endsAt }) => end && endsAt && limit === 321)
  if (call) calls.move(call, null)
}, 20).unref()
export default { id: "lifter", server: async () => ({}), setup: async () => {} }
"""


async def printed(m, run, text):
    async def in_output():
        return text in (await m.backend.detail(run.id))["output"].split()

    await m.session(run.id)
    await eventually(in_output)


async def test_an_extension_outlives_unstick_and_the_command_still_ends(plugged):
    async with watched(plugged) as m:
        run = await to_thread(plugged.start, Shell("sleep 611", timeout=600))
        await deadline_of(m, run.id, limit="call", owner="unstick")
        await m.do(Extend(run.id, 60))
        await m.entry(action="extend", session_id=run.id, outcome="done")
    (held,) = held_calls(plugged)
    assert held["endsAt"] - held["started"] == pytest.approx(660_000, abs=1)

    with plugin_client(plugged) as client:
        client.post("/unstick/move", json=held | {"endsAt": held["started"] + 1500})

    assert re.search(r"timeout (of )?1500 ms", await to_thread(result_of, run.script))


def test_opencodes_own_timer_does_not_end_a_command_whose_deadline_was_moved(plugged):
    (plugged.config_dir / "plugins" / "lifter.js").write_text(LIFTER)
    command = Shell("sleep 2; echo finished", timeout=0.321)
    run = plugged.start(command, directory=plugged.root / "lifted")
    assert result_of(run.script).strip() == "finished"


async def test_a_command_that_began_before_unstick_is_extended_from_the_command_line(plugged):
    run = await to_thread(plugged.start, Shell("sleep 612"))
    await eventually(lambda: held_calls(plugged))
    async with watched(plugged) as m:
        await deadline_of(m, run.id, limit="call", owner="unstick", estimated=False)
        assert (await m.cli("extend", run.id, "5m")).returncode == 0
        (held,) = held_calls(plugged)
        assert held["endsAt"] - held["started"] == pytest.approx(420_000, abs=1)

        await m.do(Extend(run.id, None))
        assert held_calls(plugged)[0]["endsAt"] is None


async def test_limits_tools_lengthens_the_default_but_not_a_timeout_that_the_model_gave(plugged):
    def lengths():
        return sorted(round(call["endsAt"] - call["started"]) for call in held_calls(plugged))

    async with watched(plugged, '[limits.tools]\nbash = "30m"\n') as m:
        given = await to_thread(plugged.start, Shell("sleep 613", timeout=200))
        await deadline_of(m, given.id, owner="unstick", total_s=pytest.approx(200, abs=0.01))
        default = await to_thread(plugged.start, Shell("sleep 613"))
        await eventually(lambda: lengths() == [200_000, 1_800_000], describe=lengths)
        await deadline_of(m, default.id, owner="unstick", total_s=pytest.approx(1800, abs=0.01))


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
async def test_a_command_ends_at_its_timeout_when_unstick_is_lost_midway(plugged, fate):
    before = plugged.log.read_text()
    async with watching(plugged.unstick_home, "--no-discover", "--server", plugged.url) as m:
        await plugin_in_touch(m)
        command = f"kill -{fate} {m.process.pid}; sleep 614; echo rest"
        run = await to_thread(plugged.start, Shell(command, timeout=3), Shell("echo next"))
        result = await to_thread(result_of, run.script)
        assert (await to_thread(result_of, run.script, 1)).strip() == "next"
        lost = m.process.poll() or psutil.Process(m.process.pid).status()
        assert lost == (-fate if fate == signal.SIGKILL else psutil.STATUS_STOPPED)
        m.process.kill()
    assert re.search(r"timeout (of )?3000 ms", result)
    assert "rest" not in result
    await eventually(lambda: not running(plugged, "sleep 614"))
    assert plugged.log.read_text() == before


@pytest.mark.parametrize("shell", ["bash", "zsh", "dash"])
async def test_under_each_shell_a_command_times_out_or_is_stopped_whole(plugged, shell):
    (plugged.home / "bash-env").write_text("FROM_BASH_ENV=sourced\n")
    directory = project_with(plugged, shell, {"shell": f"/usr/bin/{shell}"})
    command = (
        "ps -o comm= -p $$; echo $FROM_BASH_ENV; "
        "setsid sleep 615 & (trap '' TERM; sleep 615 &); "  # one leaves the group, one is deaf
        "echo begun; sleep 615; mkdir rest"
    )
    async with watched(plugged) as m:
        moves = Shell(command), Shell("sleep 616; mkdir rest", timeout=1)
        run = await to_thread(plugged.start, *moves, directory=directory)
        await deadline_of(m, run.id, limit="call", owner="unstick")
        await printed(m, run, "begun")
        await m.do(StopCommand(run.id, "wrong folder"))

        result = await to_thread(result_of, run.script)
        assert result.split()[:2] == [shell, "sourced" if shell == "bash" else "begun"]
        assert "stopped by the user: wrong folder" in result
        assert "timeout" not in result
        assert " 1000 ms" in await to_thread(result_of, run.script, 1)
        await m.session(run.id, state="idle", outcome="finished")
    await eventually(lambda: not running(plugged, "sleep 61"))
    assert not (directory / "rest").exists()


async def test_stopping_one_command_leaves_its_neighbours_running(plugged):
    async with watched(plugged) as m:
        other = await to_thread(plugged.start, Shell("sleep 617"))
        run = await to_thread(plugged.start, Together(Shell("sleep 618"), Shell("sleep 618")))
        await eventually(lambda: len(held_calls(plugged)) == 3)
        await eventually(lambda: running(plugged, "sleep 617") and running(plugged, "sleep 618"))
        await deadline_of(m, run.id, limit="call", owner="unstick")
        done = await m.cli("cancel", run.id, "--command")
        assert done.returncode == 0, done.stderr
        assert sorted(c["session"] for c in held_calls(plugged)) == sorted([other.id, run.id])
        assert running(plugged, "sleep 617")
        assert running(plugged, "sleep 618")
