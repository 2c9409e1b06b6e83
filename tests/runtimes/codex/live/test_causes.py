"""Codex's hangs and loops are named, and their healthy twins are left alone."""

import asyncio

from tests.live.bed.script import Hang, Say, Shell, Tool
from tests.runtimes.codex.harness import Codex
from tests.runtimes.codex.model import FullContext
from tests.runtimes.codex.watching import OPS, QUICK_STALL, caused, started, watch
from unstick._core.api.requests import Cancel, RetrySession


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
