"""Codex's hangs and loops are named, and their healthy twins are left alone."""

import asyncio
import socket

from tests.live.bed.script import Hang, Say, Shell, Tool
from tests.runtimes.codex.harness import Codex
from tests.runtimes.codex.model import FullContext
from tests.runtimes.codex.watching import (
    OPS,
    QUICK_STALL,
    caused,
    left_running,
    sleeping,
    started,
    watch,
    write_stdin,
)
from tests.support.waiting import eventually
from unstick._core.api.requests import Cancel, RetrySession, StopCommand


async def test_a_hook_that_hung_before_unstick_joined_is_named(tmp_path):
    with Codex(tmp_path, prepare=lambda bed: bed.write_hook("SessionStart", "sleep 931")) as codex:
        codex.trust_hooks()
        thread = codex.open_session("Hello", codex.project, "hooked", None)
        async with watch(codex, QUICK_STALL) as m:
            await caused(m, thread, "stalled", kind="hook", name="sleep 931")
            await m.do(Cancel(thread))


async def test_an_mcp_server_that_does_not_start_is_named(tmp_path):
    slow = OPS | {"args": [*OPS["args"], "600"], "startup_timeout_sec": 600}
    servers = {"ops": slow, "off": slow | {"enabled": False}}
    config = {"mcp_servers": servers, "mcp_optional_startup_grace_ms": 600_000}
    with Codex(tmp_path, config=config) as codex:
        thread = codex.open_session("Hello", codex.project, "slow", None)
        async with watch(codex, QUICK_STALL) as m:
            await caused(m, thread, "stalled", kind="mcp", name="ops")
            await m.do(Cancel(thread))


async def test_a_call_that_codex_refuses_again_and_again_is_a_loop(codex):
    async with watch(codex) as m:
        run = await started(codex, m, *[Tool("exec_command", {})] * 8, Hang())
        row = await caused(m, run.id, "looping", kind="loop")
    assert "exec_command" in row["reason"]


async def test_a_stop_hook_that_blocks_every_answer_is_a_loop(tmp_path):
    blocks = "echo 'The tests fail.' >&2; exit 2"
    with Codex(tmp_path, prepare=lambda bed: bed.write_hook("Stop", blocks)) as codex:
        codex.trust_hooks()
        async with watch(codex) as m:
            run = await started(codex, m, *[Say("They pass.")] * 6, Hang())
            row = await caused(m, run.id, "looping", kind="loop", of="hook")
        assert "The tests fail." in row["reason"]


async def test_retry_compacts_a_full_context_first_and_counts_only_what_was_spent(tmp_path):
    with Codex(tmp_path, config={"model_context_window": 100_000}) as codex:
        async with watch(codex) as m:
            moves = Shell("true"), FullContext(), Say("A summary."), Say("Went on.")
            run = await asyncio.to_thread(codex.start, *moves)
            assert (await caused(m, run.id, "failed", kind="context_full"))["tokens"] == 1100
            await m.do(RetrySession(run.id, f"Go on. {run.script.prompt}"))
            await m.session(run.id, needs_you="your_turn", last_words="Went on.", tokens=3300)
        assert run.script.heard("A summary.")
        assert "exec_command" not in run.script.received


async def test_a_sandboxed_command_at_a_prompt_is_named_and_stopped_but_one_in_use_is_not(codex):
    thinking = Hang()
    async with watch(codex) as m:
        repl = await started(
            codex,
            m,
            left_running("python3 -i", tty=True),
            lambda: write_stdin(repl.script, "1 + 1\n", 250),
            thinking,
        )
        await eventually(lambda: len(repl.script.requests) == 3)
        prompt = left_running("sleep 1; read -p 'Overwrite? '; echo", tty=True)
        stuck = await started(codex, m, prompt, lambda: write_stdin(stuck.script, "", 300_000))

        await caused(m, stuck.id, "stalled", kind="input", prompt="Overwrite?")

        await m.session(repl.id, state="working", needs_you=None)
        await m.do(StopCommand(stuck.id))
        await m.session(stuck.id, outcome="finished")
    assert stuck.script.heard("keyboard")


async def test_a_sandboxed_sleep_outlasts_the_step_limit(tmp_path):
    with Codex(tmp_path, config={"sandbox_mode": "workspace-write"}) as codex:
        async with watch(codex) as m:
            sleep = left_running("sleep 935; touch green")
            run = await started(codex, m, sleep, lambda: write_stdin(run.script, "", 300_000))
            await caused(m, run.id, "working", kind="sleep")
            hung = await asyncio.to_thread(codex.start, Hang())  # it shows that the limit acts
            m.paths.config.write_text('enforce = true\n[limits]\nstep = "3s"\ngrace = "1s"')
            await m.entry(session_id=hung.id, actor="deadline", outcome="done")
            assert not await m.backend.history(session=run.id)
            sleeping(935).terminate()
            await m.session(run.id, outcome="finished")
        assert (codex.project / "green").exists()


async def test_a_suspended_daemon_stays_listed(tmp_path):
    with Codex(tmp_path) as codex:
        hang = Hang()
        run = codex.start(hang)
        async with watch(codex, discover=True) as m:
            await m.session(run.id, running=True)
            with codex.frozen():
                await caused(m, run.id, "stalled", kind="suspended", pid=codex.process.pid)
            hang.release.set()
            await m.session(run.id, outcome="finished")


async def test_a_prompt_behind_a_cancelled_compaction_is_withdrawn(codex):
    async with watch(codex) as m:
        run = await asyncio.to_thread(codex.start, FullContext(), Hang())
        await caused(m, run.id, "failed", kind="context_full")
        await m.do(RetrySession(run.id))
        assert codex.client.call("thread/queue/list", threadId=run.id)["data"]
        await m.do(Cancel(run.id))
        await eventually(
            lambda: not codex.client.call("thread/queue/list", threadId=run.id)["data"]
        )


async def test_a_server_that_is_left_running_is_no_stall_and_a_dead_connection_is(tmp_path):
    with (
        Codex(tmp_path, config={"sandbox_mode": "danger-full-access"}) as codex,
        socket.create_server(("127.0.0.1", 0)) as dead,
    ):
        async with watch(codex, QUICK_STALL) as m:
            server = await started(codex, m, left_running("python3 -m http.server -b 127.0.0.1 0"))
            await caused(m, server.id, "waiting", kind="server")
            fetch = f"curl -s http://127.0.0.1:{dead.getsockname()[1]}/"
            hung = await started(codex, m, left_running(fetch))
            await caused(m, hung.id, "stalled", kind="network")
            await caused(m, server.id, "waiting", kind="server")
