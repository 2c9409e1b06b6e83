"""What a local command's processes add to its state, and what is refused for a remote one."""

import asyncio

import psutil

from tests.live.bed.relay import Relay
from tests.live.bed.script import Shell
from tests.support.monitor import monitor
from tests.support.waiting import eventually
from unstick._core.api.requests import StopCommand

CONFIG = '[limits]\nstall = "5s"\n'
HANG = "python3 -c 'import signal; signal.pause()'"
SPIN = "while :; do :; done"


def row_of(snapshot, run):
    return next((row for row in snapshot["sessions"] if row["id"] == run.id), {})


async def test_cpu_and_output_are_progress_and_a_password_prompt_is_not(opencode, tmp_path):
    compiling = opencode.start(Shell(f"bash -c '{SPIN}'; true"))
    ticking = opencode.start(Shell("seq 20000 | tr -c '\\n' x; while sleep 1; do echo x; done"))
    prompting = opencode.start(Shell(f"echo Connecting; printf 'Password:'; {HANG}"))
    async with monitor(tmp_path, CONFIG, [opencode.url]) as m:
        await m.until(lambda snapshot: row_of(snapshot, prompting).get("quiet_s", 0) > 12)

        stalled = await m.session(prompting.id, state="stalled")
        assert "no output and no CPU" in stalled["reason"]
        assert stalled["reason"].endswith("last line `Password:`")
        for run in (compiling, ticking):
            await m.session(run.id, state="working")
        processes = (await m.backend.detail(compiling.id))["processes"]
        assert len(processes) == 2
        assert processes[1]["cpu_percent"] > 0
        assert processes[1]["memory"] > 0


async def test_the_end_of_a_tunnel_is_not_taken_for_a_local_server(opencode, tmp_path):
    run = opencode.start(Shell(f"echo spinning; {SPIN}"))
    with Relay(opencode.url) as tunnel:
        async with monitor(tmp_path, CONFIG, [tunnel.url]) as m:
            row = await m.session(run.id, state="stalled")
            assert "CPU" not in row["reason"]
            assert not (await m.backend.detail(run.id))["processes"]


async def test_a_remote_2x_command_is_stopped_by_its_server(opencode2, tmp_path):
    with Relay(opencode2.url) as tunnel:
        async with monitor(tmp_path, CONFIG, [tunnel.url]) as m:
            await m.server(health="connected")
            command = Shell("echo $((6000 + 42)); echo $$ > pid; sleep 100")
            run = await asyncio.to_thread(opencode2.start, command)
            pid = run.directory / "pid"
            shell = int(await eventually(lambda: pid.exists() and pid.read_text()))
            await m.until(
                lambda s: "stop_command" not in row_of(s, run).get("off", ["stop_command"])
            )

            await m.do(StopCommand(run.id, "wrong target"))

            await m.session(run.id, outcome="finished")
            assert run.script.heard("wrong target")
            assert run.script.heard("6042")
            assert any(line.startswith("DELETE /api/shell/") for line in tunnel.requests)
            await eventually(lambda: not psutil.pid_exists(shell))
