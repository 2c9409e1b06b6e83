"""What an administrator's requirements keep from rules and policies."""

import asyncio

import pytest

from tests.live.bed.script import Shell
from tests.runtimes.codex.harness import Codex
from tests.runtimes.codex.watching import watch
from unstick._core.api.requests import ReplyToAsk

RULE = """[[rules.prefix_rules]]
pattern = [{token = "touch"}, {token = "kept"}]
decision = "prompt"
"""
ALLOW = '[asks]\nrules = [{permission = "bash", pattern = "touch *", action = "allow"}]'


@pytest.mark.parametrize(
    ("requirements", "first"),
    [(RULE, [Shell("touch free")]), ('allowed_approval_policies = ["on-request"]', [])],
    ids=["a rule", "approvals"],
)
async def test_a_reserved_ask_waits_for_a_person(tmp_path, requirements, first):
    with Codex(tmp_path, requirements=requirements) as codex:
        async with watch(codex, ALLOW) as m:
            run = await asyncio.to_thread(codex.start, *first, Shell("touch kept"))
            ask = await m.ask(command="touch kept")
            assert "administrator" in ask["reserved"]
            assert not ask["always"]
            await m.do(ReplyToAsk(ask["id"], "once"))
            await m.session(run.id, outcome="finished")
            replies = [e["actor"] for e in await m.backend.history() if e["action"] == "reply"]
        assert replies == ["rule"] * len(first) + ["window"]
        assert (codex.project / "kept").exists()
