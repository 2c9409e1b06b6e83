"""Cancelling and retrying, by a person and by a deadline."""

import asyncio
from contextlib import aclosing

import pytest

from tests.support.scripted import in_virtual_time, now
from unstick._adapters.interface import RefusedError, RuntimeFaultError
from unstick._core.api import requests as r
from unstick._core.model import events as e
from unstick._core.model import orders

ENFORCE = 'enforce = true\n[limits]\nstep = "20s"\nsubagent = "30s"\nstall = "5s"\ngrace = "5s"\n'


@pytest.mark.parametrize(
    "request_for",
    [
        lambda turn: r.Cancel("s", turn=turn),
        lambda turn: r.RetrySession("s", turn=turn),
        lambda turn: r.Extend("s", 60, turn=turn),
        lambda turn: r.SendMessage("s", "hello", turn=turn),
        lambda turn: r.RaiseBudget("s", cost=9, turn=turn),
    ],
)
@in_virtual_time
async def test_an_action_meant_for_one_turn_never_hits_the_next(night, request_for):
    m = await night.watch()
    night.agent.start("s")
    hung = await m.session("s")
    night.agent.finish("s")
    await asyncio.sleep(1)
    night.agent.start("s")
    result = await m.backend.submit(request_for(hung["turn"]), "window")
    assert (result.done, "another has begun" in result.message) == (False, True)
    assert night.agent.orders == []
    await asyncio.sleep(1)
    await m.do(request_for((await m.session("s"))["turn"]))


@in_virtual_time
async def test_a_retry_meant_for_a_hung_turn_leaves_it_alone_once_it_has_finished(night):
    m = await night.watch()
    night.agent.start("s")
    hung = await m.session("s")
    night.agent.finish("s")
    result = await m.backend.submit(r.RetrySession("s", "", hung["turn"], running=True), "window")
    assert (result.done, "finished by itself" in result.message) == (False, True)
    assert night.agent.orders == []
    await asyncio.sleep(1)
    await m.do(r.RetrySession("s", "", hung["turn"]))  # from someone who saw it finish


@in_virtual_time
async def test_stop_command_ends_the_command_that_was_shown_and_no_other(night):
    m = await night.watch()
    night.agent.start("s")
    night.agent.tell(e.CallSeen("s", "first", "bash", e.CallKind.SHELL, now(), "sleep 9"))
    shown = await m.session("s", command="sleep 9")
    night.agent.tell(e.CallEnded("s", "first", at=now()))
    night.agent.tell(e.CallSeen("s", "second", "bash", e.CallKind.SHELL, now(), "make"))
    result = await m.backend.submit(r.StopCommand("s", call=shown["call"]), "window")
    assert (result.done, night.agent.orders) == (False, [])
    await m.do(r.StopCommand("s", call="second"))


@pytest.mark.parametrize(
    ("step", "message"),
    [(RefusedError("no"), "no"), (lambda order: True, "still runs")],
)
@in_virtual_time
async def test_a_cancel_without_effect_has_failed_and_leaves_no_mark(night, step, message):
    m = await night.watch()
    night.agent.start("s")
    night.agent.script = [step]
    result = await m.backend.submit(r.Cancel("s"), "window")
    assert (result.done, message in result.message) == (False, True)
    night.agent.finish("s")
    await m.session("s", reason="finished")
    assert await night.journal("action", "outcome") == [("cancel", "failed")]


@in_virtual_time
async def test_a_cancel_that_loses_to_the_finish_says_so(night):
    m = await night.watch()
    night.agent.start("s")
    night.agent.script = [lambda order: night.agent.finish("s")]
    assert (await m.do(r.Cancel("s"))).message == "it finished just before"


@in_virtual_time
async def test_a_stalled_root_is_retried_until_its_attempts_are_spent(night):
    m = await night.watch(ENFORCE)
    night.agent.start("s")
    row = await m.session("s", state="failed", timeout=300)
    assert (row["needs_you"], "gave up after 3 attempts" in row["reason"]) == ("failed", True)
    assert [action for (action,) in await night.journal("action")] == ["cancel", "retry"] * 2 + [
        "cancel"
    ]
    (run,) = (await m.backend.report())["runs"]
    assert (run["outcome"], run["retries"]) == ("failed", 2)


@in_virtual_time
async def test_a_retry_keeps_its_count_across_a_restart(night):
    m = await night.watch(ENFORCE)
    night.agent.start("s")
    await m.session("s", state="retrying")
    await (await night.watch()).entry(action="retry", outcome="done")
    assert "attempt 2 of 3" in night.agent.given(orders.Prompt)[0].text


@in_virtual_time
async def test_a_person_calls_off_a_retry(night):
    m = await night.watch(ENFORCE)
    night.agent.start("s")
    await m.session("s", state="retrying")
    await m.do(r.Cancel("s"))
    await asyncio.sleep(120)
    assert night.agent.given(orders.Prompt) == []
    assert (await m.session("s", state="idle"))["needs_you"] is None


@in_virtual_time
async def test_a_refused_prompt_ends_the_retries(night):
    m = await night.watch(ENFORCE)
    night.agent.start("s")
    night.agent.script = [night.agent.obey, RefusedError("no model")]
    await m.session("s", state="failed")
    assert await night.journal("action", "outcome") == [("cancel", "done"), ("retry", "failed")]


@in_virtual_time
async def test_a_cancel_that_fails_is_tried_again_less_and_less_often(night):
    m = await night.watch(ENFORCE)
    night.agent.start("s")
    night.agent.script = [RuntimeFaultError("busy")] * 4
    await m.session("s", running=False, timeout=120)
    assert (await night.journal("outcome"))[:5] == [("failed",)] * 4 + [("done",)]
    assert now() - (await m.session("s"))["started_at"] > 20 + 2 + 4 + 8 + 16


@in_virtual_time
async def test_nothing_is_cancelled_that_a_fresh_poll_shows_to_be_healthy(night):
    await night.watch(ENFORCE)
    night.agent.start("s")
    await asyncio.sleep(19.9)
    night.agent.tell(e.StepStarted("s", now()), silently=True)
    await asyncio.sleep(10)
    assert night.agent.orders == []


@in_virtual_time
async def test_nothing_is_cancelled_that_cannot_be_read_or_reached(night):
    m = await night.watch(ENFORCE)
    night.agent.start("s")
    night.agent.unread = frozenset("s")
    await asyncio.sleep(60)
    assert night.agent.orders == []
    night.agent.cut()
    night.agent.unread = frozenset()
    await m.session("s", state="unknown")
    await asyncio.sleep(60)
    night.agent.reachable = True
    await m.server(health="connected")
    back = now()
    await m.entry(action="cancel", outcome="done")
    assert now() - back >= 4.9


@in_virtual_time
async def test_a_subagent_is_cancelled_alone_and_its_parent_is_told_why(night):
    m = await night.watch(ENFORCE)
    night.agent.start("s")
    night.agent.start("child", "s")
    await m.entry(action="cancel", session_id="child", outcome="done")
    (order,) = night.agent.orders
    assert (order.session.id, "<task_error>" in order.note) == ("child", True)
    assert (await night.rows())["s"]["running"]


@in_virtual_time
async def test_a_message_prompts_an_idle_session_and_reaches_a_running_one(night):
    m = await night.watch()
    night.agent.start("s")
    await m.do(r.SendMessage("s", "also `this` & $that"))
    night.agent.finish("s", "Redis or Postgres?")
    await m.session("s", needs_you="your_turn", marks=["question"])
    await m.do(r.SendMessage("s", "Redis"))
    assert [(type(order), order.text) for order in night.agent.orders] == [
        (orders.Message, "also `this` & $that"),
        (orders.Prompt, "Redis"),
    ]
    assert (await night.rows())["s"]["needs_you"] is None
    assert await night.journal("action", "outcome") == [("message", "done")] * 2


@in_virtual_time
async def test_a_request_that_grants_is_refused_from_a_process_that_cannot_be_named(night):
    m = await night.watch()
    night.agent.start("s")
    night.agent.ask("s", "a")
    unknown = r.Caller("window", None)
    for request in (r.ReplyToAsk("a", "once"), r.SendMessage("s", "hi"), r.GoAway(), r.ComeBack()):
        assert "cannot be told" in (await m.backend.serve(request, unknown)).message
    assert (await m.backend.serve(r.ReplyToAsk("a", "reject"), unknown)).done


@in_virtual_time
async def test_what_time_alone_changes_is_never_late(night):
    m = await night.watch('enforce = true\n[limits]\nstall = "103s"\nstep = "207s"')
    night.agent.start("s")
    began, first = now(), {}
    async with aclosing(m.backend.subscribe()) as updates:
        while "retrying" not in first:
            for row in (await anext(updates))["sessions"]:
                first.setdefault(row["needs_you"] or row["state"], now() - began)
    wanted = {"working": 0, "stalled": 103, "deadline": 177, "retrying": 207}
    assert first == pytest.approx(wanted, abs=1.5)


@in_virtual_time
async def test_a_turn_that_had_finished_before_its_cancel_set_out_is_not_retried(night):
    m = await night.watch(ENFORCE)
    night.agent.start("s")
    night.agent.script = [lambda order: night.agent.tell(e.TurnEnded("s", at=now() - 0.1))]
    await m.session("s", reason="finished")
    await asyncio.sleep(30)
    assert night.agent.given(orders.Prompt) == []
