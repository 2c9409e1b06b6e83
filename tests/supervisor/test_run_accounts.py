"""A run is charged what it spent and no more, and nothing healthy is stopped on its account."""

import asyncio
from math import inf, nan

import pytest

from tests.support.scripted import in_virtual_time, now
from unstick._core.api import requests as r
from unstick._core.model import events as e
from unstick._core.model import orders
from unstick._core.model.config import Budget


@in_virtual_time
async def test_a_crash_of_a_subagent_whose_parent_is_unknown_is_listed(night):
    await night.watch()
    night.agent.tell(e.SessionSeen("kid", "unlisted"), e.TurnStarted("kid", now()))
    await asyncio.sleep(2)
    night.kill(night.agent)
    await asyncio.sleep(20)
    row = (await night.rows())["kid"]
    assert (row["state"], row["needs_you"], row["off"].get("dismiss")) == ("failed", "failed", None)


@in_virtual_time
async def test_an_old_total_told_just_after_the_turn_starts_is_not_charged(night):
    await night.watch("enforce = true\n[budget]\ntokens = 100000\n")
    await asyncio.sleep(100)
    night.agent.tell(e.SessionSeen("old"), e.TurnStarted("old", now()))
    await asyncio.sleep(0.5)
    night.agent.tell(e.SessionSeen("old", tokens=5_000_000, earlier=True))
    await asyncio.sleep(5)
    assert night.agent.given(orders.Cancel) == []


@in_virtual_time
async def test_a_new_run_is_not_charged_for_what_the_last_spent_out_of_contact(night):
    await night.watch("enforce = true\n[budget]\ncost = 5\n")
    agent = night.agent
    await asyncio.sleep(100)
    agent.start("s")
    await asyncio.sleep(5)
    agent.cut()
    await asyncio.sleep(5)
    agent.tell(e.SessionSeen("s", cost=4.5))
    agent.finish("s")
    await asyncio.sleep(60)
    agent.tell(e.TurnStarted("s", now()), e.StepStarted("s", now()), e.SessionSeen("s", cost=5.1))
    agent.reachable = True
    await asyncio.sleep(20)
    assert agent.given(orders.Cancel) == []


@in_virtual_time
async def test_a_turn_that_ended_out_of_contact_keeps_its_true_end(night):
    await night.watch()
    night.agent.start("s")
    await asyncio.sleep(5)
    night.agent.cut()
    await asyncio.sleep(5)
    night.agent.finish("s")
    ended = now()
    await asyncio.sleep(1000)
    night.agent.reachable = True
    await asyncio.sleep(20)
    assert (await night.runs("ended_at"))[0][0] - ended == pytest.approx(0, abs=2)


@in_virtual_time
async def test_a_session_removed_right_after_it_finished_is_a_finished_run(night):
    await night.watch()
    night.agent.start("s")
    await asyncio.sleep(5.5)
    night.agent.tell(e.SessionSeen("s", cost=2.0))
    night.agent.finish("s")
    night.agent.tell(e.SessionRemoved("s"))
    del night.agent.replays["s"]
    await asyncio.sleep(5)
    assert await night.runs("outcome", "cost", "last_words") == [("finished", 2.0, "Done.")]


@in_virtual_time
async def test_a_crashed_tree_keeps_its_cost_across_a_restart(night):
    m = await night.watch()
    night.agent.start("s")
    night.agent.start("kid", "s")
    night.agent.tell(e.SessionSeen("s", cost=1.0), e.SessionSeen("kid", cost=4.0))
    await asyncio.sleep(2)
    night.kill(night.agent)
    await m.session("s", state="failed", cost=5.0)
    await night.watch()
    assert (await night.rows())["s"]["cost"] == 5.0


@in_virtual_time
async def test_no_prompt_follows_a_reset_once_the_terminal_was_closed(night):
    await night.watch("[retry]\nafter_reset = true\n")
    night.agent.start("s")
    await asyncio.sleep(2)
    night.agent.finish("s", outcome=e.Outcome.FAILED, error="limit", resets_at=now() + 300)
    await asyncio.sleep(2)
    night.agent.tell(e.SessionSeen("s", clients=(), closed=True))
    await asyncio.sleep(400)
    assert night.agent.given(orders.Prompt) == []


@pytest.mark.parametrize("cost", [inf, nan])
@in_virtual_time
async def test_away_with_an_endless_budget_is_refused_or_survives(night, cost):
    m = await night.watch()
    result = await m.backend.submit(r.GoAway(budget=Budget(cost=cost)), "command line")
    m = await night.watch()
    await m.backend.report()
    assert bool((await m.backend.snapshot())["supervisor"]["away"]) == result.done


@pytest.mark.parametrize(
    "odd",
    [{"session": "odd\ud83d"}, {"tokens": 2**63}, {"cost": inf}],
    ids=["id", "tokens", "cost"],
)
@in_virtual_time
async def test_one_odd_session_blinds_nothing(night, odd):
    await night.watch()
    odd = {"session": "odd"} | odd
    night.agent.start("s")
    night.agent.tell(e.TurnStarted(odd["session"], now()), e.SessionSeen(**odd))
    await asyncio.sleep(200)
    assert night.monitor.backend._publisher.sessions["s"]["state"] == "stalled"
    assert len(await night.runs("id")) == 2


@in_virtual_time
async def test_the_wait_for_a_reset_does_not_use_up_the_turn_limit(night):
    await night.watch('enforce = true\n[limits]\nturn = "10m"\n[retry]\nafter_reset = true\n')
    night.agent.start("s")
    await asyncio.sleep(5)
    night.agent.finish("s", outcome=e.Outcome.FAILED, error="limit", resets_at=now() + 900)
    await asyncio.sleep(930)
    assert await night.journal("action") == [("retry",)]


@in_virtual_time
async def test_tokens_count_when_a_resumed_program_counts_from_zero_again(night):
    m = await night.watch()
    night.agent.start("s")
    night.agent.tell(e.SessionSeen("s", tokens=900_000))
    await asyncio.sleep(2)
    night.kill(night.agent)
    await m.session("s", state="failed")
    two = night.launch("two")
    await asyncio.sleep(30)
    two.start("s")
    await asyncio.sleep(2)
    two.tell(e.SessionSeen("s", tokens=500_000))
    await asyncio.sleep(2)
    assert await night.runs("tokens") == [(900_000,), (500_000,)]


@in_virtual_time
async def test_a_queued_prompt_loses_no_cost(night):
    await night.watch()
    night.agent.start("s")
    await asyncio.sleep(5.5)
    night.agent.tell(e.SessionSeen("s", cost=2.0))
    night.agent.finish("s")
    night.agent.tell(e.TurnStarted("s", now()))
    await asyncio.sleep(2)
    assert await night.runs("outcome", "cost") == [("finished", 2.0), ("running", None)]


@in_virtual_time
async def test_a_command_that_hangs_after_your_turn_was_dismissed_is_listed(night):
    m = await night.watch()
    night.agent.start("s")
    night.agent.tell(e.CallSeen("s", "c", "bash", e.CallKind.SHELL, now(), "make", detached=True))
    night.agent.finish("s", "Redis or Postgres?")
    await m.session("s", needs_you="your_turn")
    await m.do(r.Dismiss("s"))  # as Go to does
    await asyncio.sleep(200)
    row = (await night.rows())["s"]
    assert (row["state"], row["needs_you"]) == ("stalled", "stalled")


@in_virtual_time
async def test_stop_command_spares_a_later_command_with_the_same_id(night):
    m = await night.watch()
    night.agent.start("s")
    night.agent.tell(e.CallSeen("s", "call_0", "bash", e.CallKind.SHELL, now(), "sleep 999"))
    seen = await m.session("s", command="sleep 999")
    night.agent.tell(e.CallEnded("s", "call_0", "", now()))
    await asyncio.sleep(5)
    night.agent.tell(e.CallSeen("s", "call_0", "bash", e.CallKind.SHELL, now(), "./migrate"))
    await m.session("s", command="./migrate")
    await m.backend.submit(r.StopCommand("s", call=seen["call"]), "window")
    assert night.agent.given(orders.StopCommand) == []


@in_virtual_time
async def test_a_turn_whose_end_nobody_told_is_not_called_finished(night):
    await night.watch()
    night.agent.start("s")
    await asyncio.sleep(2)
    night.agent.replays["s"][:] = [e.SessionSeen("s")]
    await asyncio.sleep(60)
    assert await night.runs("outcome") == [("interrupted",)]


@in_virtual_time
async def test_two_turns_out_of_contact_are_not_merged(night):
    await night.watch()
    night.agent.start("s")
    await asyncio.sleep(5)
    night.agent.cut()
    await asyncio.sleep(5)
    night.agent.finish("s")
    await asyncio.sleep(100)
    night.agent.tell(e.TurnStarted("s", now()))
    await asyncio.sleep(10)
    night.agent.finish("s", outcome=e.Outcome.FAILED, error="boom")
    night.agent.reachable = True
    await asyncio.sleep(60)
    assert len(await night.runs("outcome")) == 2


@in_virtual_time
async def test_a_raised_budget_of_one_repeat_is_refused(night):
    m = await night.watch("enforce = true\n")
    await asyncio.sleep(100)
    night.agent.start("s")
    night.agent.call("s", "ls")
    await m.session("s")
    await m.backend.submit(r.RaiseBudget("s", repeats=1), "command line")
    await asyncio.sleep(5)
    assert night.agent.given(orders.Cancel) == []
