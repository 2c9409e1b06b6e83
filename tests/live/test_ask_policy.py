"""Asks answered by rule and policy, on both real OpenCode dialects."""

import asyncio
import json
import shlex

import pytest

from tests.live.bed.relay import Fault, Relay
from tests.live.bed.script import Question, Read, Say, Shell, Subagent, Together
from tests.support.monitor import UNSTICK, monitor, watching
from tests.support.waiting import eventually
from unstick._core.api.requests import ReplyToAsk, SetPolicy
from unstick._core.model.config import Policy
from unstick._runtimes.opencode.permissions import config_block

REPLY = r"POST .*/reply"
RULES = """
[asks]
rules = [
  { permission = "bash", pattern = "touch ok*", action = "allow" },
  { permission = "shell", pattern = "touch no*", action = "deny" },
]
"""


@pytest.fixture
def start(opencode, tmp_path):
    return lambda *moves: asyncio.to_thread(opencode.start, *moves, directory=tmp_path / "project")


def made(run):
    return sorted(path.name for path in run.directory.iterdir())


async def replies(m):
    """Once none is on its way: a turn can end before its reply is journalled as confirmed."""

    async def settled():
        return all(entry["outcome"] != "pending" for entry in await m.backend.history())

    await eventually(settled)
    entries = await m.backend.history()
    return [(e["reply"], e["actor"], e["outcome"]) for e in entries if e["action"] == "reply"]


async def test_under_deny_a_read_outside_is_rejected_and_the_turn_finishes(
    opencode, start, tmp_path
):
    (tmp_path / "secret.txt").write_text("the-secret-text")
    # OpenCode 2.2 lets a subagent read outside without asking, unless it is told to ask.
    dialect = "v" + opencode.runtime.name[-1]
    (tmp_path / "project").mkdir()
    (tmp_path / "project" / "opencode.json").write_text(
        json.dumps(config_block(dialect, Policy.PROMPT))
    )
    child = Subagent(Read(tmp_path / "secret.txt"))
    async with monitor(tmp_path / "u", '[asks]\npolicy = "deny"', [opencode.url]) as m:
        run = await start(child, Question())
        await m.session(run.id, outcome="finished")
        assert child.script.heard("standing policy denies this")
        assert not child.script.heard("the-secret-text")
        assert run.script.heard("Nobody is there")
        assert await replies(m) == [("reject", "policy", "done")] * 2


async def test_a_policy_for_one_tree_leaves_others_alone(opencode, start, tmp_path):
    ours, other = await start(Subagent(Shell("touch ours"))), await start(Shell("touch other"))
    flags = (
        "--no-discover",
        "--server",
        opencode.url,
        "--policy",
        "deny",
        "--session",
        ours.id[:-2],
    )
    async with watching(tmp_path / "u", *flags) as m:
        await m.ask(session_id=other.id)
        await m.session(ours.id, outcome="finished")
        await m.ask(session_id=other.id, decision=None, timeout=0)
        await m.do(SetPolicy(other.id, Policy.ALLOW))
        await m.session(other.id, outcome="finished")
        assert made(other) == ["other"]


async def test_a_rule_allows_nothing_chained_or_wrapped(opencode, start, tmp_path):
    smuggled = [
        "touch ok1 && touch x",
        "touch ok2; touch x",
        "touch ok3 $(touch x)",
        "touch ok4 `touch x`",
        "touch ok5 | touch x",
        "touch ok6\ntouch x",
        "touch ok7 && echo x > x",
    ]
    async with monitor(tmp_path / "u", RULES, [opencode.url]) as m:
        for command in smuggled:
            await start(Shell(command))
            await m.ask(command=command)
        run = await start(Shell("touch ok"), Shell("touch ok8 && touch no"))
        await m.session(run.id, outcome="finished")
        assert made(run) == ["ok"]
        assert [ask["command"] for ask in (await m.backend.snapshot())["asks"]] == smuggled
        assert await replies(m) == [("once", "rule", "done"), ("reject", "rule", "done")]


async def test_a_reject_takes_neither_an_approval_nor_the_persons_ask(opencode, start, tmp_path):
    async with monitor(tmp_path / "u", "", [opencode.url]) as m:
        await m.server(health="connected")
        run = await start(Together(Shell("touch no"), Shell("touch ok"), Shell("touch mine")))
        # A reject waits only a moment for asks that are still to come.
        await m.until(lambda snapshot: len(snapshot["asks"]) == 3)
        await m.configure(RULES)
        await m.ask(
            command="touch no", held="its reject would take with it an ask that is left for you"
        )
        await m.do(ReplyToAsk((await m.ask(command="touch mine"))["id"], "once"))
        await m.session(run.id, outcome="finished")
        assert made(run) == ["mine", "ok"]


async def test_a_turn_goes_on_after_two_rejects_at_once(opencode, start, tmp_path):
    """OpenCode 1 ends such a turn, so there Unstick must prompt it."""
    async with monitor(tmp_path / "u", RULES, [opencode.url]) as m:
        await m.server(health="connected")
        run = await start(
            Together(Shell("touch no1"), Shell("touch no2")), Shell("touch ok"), Say()
        )
        await eventually(lambda: made(run) == ["ok"])
        await m.session(run.id, state="idle", outcome="finished")


async def test_an_unanswered_ask_times_out(opencode, start, tmp_path):
    async with monitor(tmp_path / "u", "[asks]\ntimeout = 2", [opencode.url]) as m:
        await m.server(health="connected")
        run = await start(Shell("touch late"))
        await m.session(run.id, outcome="finished")
        assert run.script.heard("Nobody is there")
        assert await replies(m) == [("reject", "deadline", "done")]


async def test_an_agent_cannot_approve_itself(opencode, start, tmp_path):
    async with monitor(tmp_path / "u", "", [opencode.url]) as m:
        victim = await start(Shell("touch approved"))
        ask = await m.ask(session_id=victim.id)
        reply = shlex.join(
            ["env", f"UNSTICK_HOME={m.paths.state_dir}", *UNSTICK, "reply", ask["id"]]
        )
        run = await start(Shell(f"{reply} once; echo status=$?"))
        await m.session(run.id, outcome="finished")
        assert run.script.heard("must not approve itself")
        assert run.script.heard("status=1")
        assert (await m.cli("reply", ask["id"], "once")).returncode == 0


@pytest.mark.parametrize(
    "fault", [Fault.ERROR, Fault.DROP, Fault.HTML, Fault.DROP_ANSWER], ids=lambda f: f.name
)
async def test_a_decision_is_made_once_and_retried_until_accepted(opencode, start, tmp_path, fault):
    with Relay(opencode.url) as relay:
        relay.fail(REPLY, fault, times=3)
        async with monitor(tmp_path / "u", RULES, [relay.url]) as m:
            await m.server(health="connected")
            run = await start(Shell("touch ok"))
            await m.session(run.id, outcome="finished")
            await m.entry(action="reply", outcome="done")
            assert (made(run), await replies(m)) == (["ok"], [("once", "rule", "done")])


@pytest.mark.parametrize(
    "delivered", [False, True], ids=["before it is sent", "before it is confirmed"]
)
async def test_a_crash_loses_no_decision_and_changes_none(opencode, start, tmp_path, delivered):
    with Relay(opencode.url) as relay:
        flags = ("--no-discover", "--server", relay.url)
        run = await start(Shell("touch decided"))
        async with watching(tmp_path / "u", *flags) as m:
            ask = await m.ask(session_id=run.id)
            relay.heartbeats_only = True
            relay.fail(REPLY, Fault.DROP_ANSWER, times=delivered)
            relay.fail(REPLY)
            failed = await m.backend.submit(ReplyToAsk(ask["id"], "once"), "window")
            assert (failed.done, "keeps trying" in failed.message) == (False, True)
            m.process.kill()
        relay.heal()
        async with watching(tmp_path / "u", *flags, config='[asks]\npolicy = "deny"') as m:
            await m.session(run.id, outcome="finished")
            await m.entry(outcome="unknown" if delivered else "done")
            assert made(run) == ["decided"]
            assert [reply[:2] for reply in await replies(m)] == [("once", "window")]
