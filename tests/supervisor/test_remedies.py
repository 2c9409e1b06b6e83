"""What a person's remedies, and enforcement, send to an agent whose trouble has a cause."""

import asyncio
from dataclasses import replace

import pytest

from tests.support.scripted import RUNTIME, in_virtual_time, now
from unstick._core.api import report_words
from unstick._core.api import requests as r
from unstick._core.model import blocked, orders
from unstick._core.model import events as e

VIM = blocked.Input("vim", "editor")
CURL = blocked.Network("curl", "127.0.0.1:9", unheard=True)


async def hang(night, blocker, command="git commit", *, background=False):
    agent = night.agent
    agent.start("s")
    agent.tell(e.CallSeen("s", "c", "bash", e.CallKind.SHELL, now(), command, detached=background))
    agent.tell(e.ProcessesSampled("s", "c", (), blocker=blocker))
    if background:
        agent.finish("s")
    await asyncio.sleep(2)


async def submit(night, request, actor="window"):
    return await night.monitor.backend.submit(request, actor)


@pytest.mark.parametrize(
    ("message", "told"),
    [("", "stopped by the user. `git commit` opened vim"), ("Use -m 'Tax'.", "Use -m 'Tax'.")],
)
@in_virtual_time
async def test_stop_command_tells_the_cause_or_the_persons_own_words(night, message, told):
    await night.watch()
    await hang(night, VIM)
    assert (await submit(night, r.StopCommand("s", message=message))).done
    (order,) = night.agent.orders
    assert order.reason == told if message else told in order.reason


@pytest.mark.parametrize("by", ["enforcement", "retry"])
@in_virtual_time
async def test_a_hang_in_the_background_is_stopped_and_its_model_woken_in_the_same_run(night, by):
    await night.watch(
        f"enforce = {by == 'enforcement'!r}\n[limits]\nstall = 10\nstep = 30\ngrace = 0".lower()
    )
    await hang(night, CURL, "curl localhost:9", background=True)
    await asyncio.sleep(40)
    if by == "retry":
        assert (await submit(night, r.RetrySession("s"))).done
    stop, prompt = night.agent.orders
    assert isinstance(stop, orders.StopCommand) and stop.reason == prompt.text
    assert "for an answer from 127.0.0.1:9" in prompt.text
    assert ("the user" in prompt.text) == (by == "retry")
    assert await night.runs("outcome") == [("running",)]
    totals = (await night.monitor.backend.report(0))["totals"]
    assert totals["decided"]["stopped"] == (by == "enforcement")


@in_virtual_time
async def test_the_report_draws_a_loop_as_no_work_and_says_once_that_it_was_stopped(night):
    await night.watch("enforce = true\n[limits]\ngrace = 0\n[budget]\nrepeats = 8")
    night.agent.start("s")
    for step in range(8):
        night.agent.tell(e.StepStarted("s", now(), step + 1))
        night.agent.call("s", "grep TAX")
        await asyncio.sleep(5)
    (run,) = (await night.monitor.backend.report(0))["runs"]
    assert [each["activity"] for each in run["stretches"]] == ["working", "stalled"]
    assert report_words.ending(run).startswith("cancelled: over budget, 8 of 8 repeats")


def test_a_stop_with_a_message_grants_because_it_can_prompt():
    assert r.grants(r.StopCommand("s", message="go on")) and not r.grants(r.StopCommand("s"))


@in_virtual_time
async def test_retry_after_an_error_tells_the_model_of_the_error(night):
    await night.watch()
    night.agent.start("s")
    night.agent.finish("s", "", e.Outcome.FAILED, error="overloaded")
    await submit(night, r.RetrySession("s"))
    assert night.agent.orders[0].text.startswith("Your last turn ended early: overloaded.")


@in_virtual_time
async def test_retry_compacts_a_full_context_first(night):
    night.agent.seen = e.ServerSeen(replace(RUNTIME, compacts=True))
    await night.watch()
    night.agent.start("s")
    night.agent.finish("s", "", e.Outcome.FAILED, context_full=True)
    assert (await submit(night, r.RetrySession("s"))).done
    assert night.agent.orders[0].compact


@pytest.mark.parametrize(
    ("allow", "cost", "left"), [(False, 5, None), (False, 4.5, 4.5), (True, 5, 0)]
)
@in_virtual_time
async def test_a_phones_retry_brings_a_fresh_budget_only_if_it_may_allow(night, allow, cost, left):
    await night.watch(f"enforce = true\n[budget]\ncost = 5\n[phone]\nallow = {allow}".lower())
    night.agent.start("s")
    await asyncio.sleep(2)
    night.agent.tell(e.SessionSeen("s", cost=cost, tokens=10))
    await asyncio.sleep(5)
    result = await submit(night, r.RetrySession("s"), "phone")
    await asyncio.sleep(2)
    row = (await night.rows())["s"]
    assert result.done == row["running"] == (left is not None)
    assert row["budgets"][0]["used"] == (cost if left is None else left)


@pytest.mark.parametrize("same_run", [False, True])
@in_virtual_time
async def test_another_machines_phone_is_judged_by_that_machine(night, same_run):
    await night.watch(f"enforce = true\n[budget]\ncost = 5\n[phone]\nallow = {same_run}".lower())
    night.agent.start("s")
    await asyncio.sleep(2)
    night.agent.tell(e.SessionSeen("s", cost=5, tokens=10))
    await asyncio.sleep(5)
    request = r.RetrySession("s", same_run=same_run)
    result = await night.monitor.backend.serve(request, r.Caller("phone", "in process", True))
    assert result.done != same_run


@in_virtual_time
async def test_more_time_quietens_a_stall_for_that_long_even_with_no_deadline(night):
    await night.watch("[limits]\nstall = 10\nstep = 0")
    night.agent.start("s")
    await asyncio.sleep(12)
    assert await night.needs() == {"s": "stalled"}
    assert (await submit(night, r.Extend("s", 30))).done
    await asyncio.sleep(28)
    assert await night.needs() == {} and (await night.rows())["s"]["aside"]
    await asyncio.sleep(4)
    assert await night.needs() == {"s": "stalled"}


@in_virtual_time
async def test_leave_it_holds_until_the_cause_changes_and_never_for_an_ask(night):
    await night.watch("[limits]\nstall = 10")
    await hang(night, CURL)
    await asyncio.sleep(10)
    assert (await submit(night, r.LeaveIt("s"))).done
    await asyncio.sleep(30)
    assert await night.needs() == {}
    night.agent.tell(e.ProcessesSampled("s", "c", (), blocker=VIM))
    await asyncio.sleep(2)
    assert await night.needs() == {"s": "stalled"}
    night.agent.ask("s", "a")
    assert not (await submit(night, r.LeaveIt("s"))).done


@in_virtual_time
async def test_a_card_that_was_left_returns_before_enforcement_acts(night):
    await night.watch("enforce = true\n[limits]\nstall = 60\ngrace = 0")
    await hang(night, VIM)
    assert "runs out in" in (await submit(night, r.LeaveIt("s"))).message
    await asyncio.sleep(40)
    assert await night.needs() == {"s": "deadline"}


@pytest.mark.parametrize("remedy", [r.LeaveIt("s"), r.Extend("s", 300)], ids=["leave", "more time"])
@pytest.mark.parametrize("what", ["model", "command", "background"])
@in_virtual_time
async def test_a_card_that_was_put_aside_stays_so_across_a_restart(night, remedy, what):
    await night.watch("[limits]\nstall = 10")
    if what == "model":
        night.agent.start("s")
    else:
        await hang(night, CURL, "curl -u me:hunter2hunter2 host", background=what == "background")
    await asyncio.sleep(12)
    assert (await submit(night, remedy)).done
    await asyncio.sleep(2)
    await night.watch()
    for _ in range(2):  # before its cause is found again, and after
        await asyncio.sleep(15)
        row = (await night.rows())["s"]
        assert (row["state"], row["needs_you"], row["aside"]) == ("stalled", None, True)
        night.agent.tell(e.ProcessesSampled("s", "c", (), blocker=CURL))
    night.agent.tell(e.CallEnded("s", "c"))
    night.agent.finish("s")
    await asyncio.sleep(2)
    night.agent.start("s")
    await asyncio.sleep(15)
    assert await night.needs() == {"s": "stalled"}
