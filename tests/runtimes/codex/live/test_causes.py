"""Codex's hangs and loops are named, and their healthy twins are left alone."""

from tests.runtimes.codex.harness import Codex
from tests.runtimes.codex.watching import OPS, QUICK_STALL, caused, watch
from unstick._core.api.requests import Cancel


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
