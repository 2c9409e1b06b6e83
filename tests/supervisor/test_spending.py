"""Totals equal what the model charged, and a cost budget holds whatever its agent reports."""

import asyncio
import random
from dataclasses import dataclass

import pytest

from tests.support.scripted import NOON, in_virtual_time, now
from unstick._core.api import requests as r
from unstick._core.model import events as e
from unstick._core.model import orders
from unstick._core.model.spending import Usage
from unstick._prices import price_of
from unstick._prices.table import rates

MIDNIGHT = NOON + 12 * 3600
CODEX = "openai/gpt-5.3-codex"  # $1.75 in, $14 out and $0.175 cached, for a million
BUDGET = "enforce = true\n[budget]\ncost = 20\n"


async def spend(night, model, usage, config=BUDGET, **more):
    await night.watch(config)
    await asyncio.sleep(100)
    night.agent.start("s", model=model)
    night.agent.tell(e.SessionSeen("s", tokens=sum(usage.counts), usage=usage, **more))
    await asyncio.sleep(5)
    return (await night.rows())["s"]


async def today(night):
    await asyncio.sleep(3)
    return (await night.monitor.backend.snapshot())["supervisor"]["today"]


@pytest.mark.parametrize(
    ("usage", "cost", "stopped"),
    [
        (Usage(input=18_000_000, output=1_000_000), 45.5, True),
        (Usage(input=1_000_000, output=500_000, cache_read=17_500_000), 11.8125, False),
    ],
)
@in_virtual_time
async def test_a_cost_budget_is_kept_on_an_estimate(night, usage, cost, stopped):
    row = await spend(night, CODEX, usage)
    assert (row["cost"], row["cost_estimated"]) == (pytest.approx(cost), True)
    assert bool(night.agent.given(orders.Cancel)) == stopped
    assert row["budgets"][0]["description"].startswith("about $")
    assert await night.runs("cost", "cost_estimated") == [(cost, True)]
    assert (await today(night))["cost_estimated"]


@in_virtual_time
async def test_the_fallback_price_keeps_a_budget_and_stays_out_of_totals(night):
    row = await spend(night, "acme/house-model", Usage(input=5_000_000))
    assert night.agent.given(orders.Cancel)
    assert (row["cost_known"], row["budgets"][0]["basis"]) == (False, "fallback")
    assert "no known price" in row["budgets"][0]["description"]
    assert await night.runs("cost") == [(None,)]
    total = await today(night)
    assert (total["cost"], total["runs_without_cost"]) == (0, 1)


@pytest.mark.parametrize(("model", "costless"), [("ollama/qwen3", None), ("zen/pickle", True)])
@in_virtual_time
async def test_a_free_model_is_free(night, model, costless):
    row = await spend(night, model, Usage(input=10**9), costless=costless)
    assert (night.agent.given(orders.Cancel), row["cost"], row["cost_known"]) == ([], 0, True)
    assert (await today(night))["runs_without_cost"] == 0


@in_virtual_time
async def test_a_reported_cost_replaces_the_estimate(night):
    await spend(night, CODEX, Usage(output=1_000_000))
    night.agent.tell(e.SessionSeen("s", cost=3))
    await asyncio.sleep(2)
    assert await night.runs("cost", "cost_estimated") == [(3, False)]
    assert (await night.rows())["s"]["cost"] == 3


@pytest.mark.parametrize("reports", [True, False])
@in_virtual_time
async def test_a_budget_is_not_shown_as_kept_if_steps_pass_with_no_spending(night, reports):
    await night.watch(BUDGET)
    night.agent.start("s")
    await asyncio.sleep(5)
    night.agent.tell(e.StepStarted("s", now(), 2), e.SessionSeen("s", cost=reports * 1.0))
    await asyncio.sleep(2)
    budget = (await night.rows())["s"]["budgets"][0]
    assert (budget["kept"], budget["enforced"]) == (reports, reports)


def test_the_price_process_gives_what_the_table_holds():
    assert price_of(CODEX).of(Usage(output=10**6)) == rates(CODEX)[1] == 14
    assert rates("my-gateway/gpt-5.3-codex") == rates("gpt-5.3-codex") == rates(CODEX)
    assert rates("ollama/gpt-oss:120b-cloud") != [0] * 4


async def start_before_midnight(night, seconds):
    await asyncio.sleep(MIDNIGHT - seconds - now())
    await night.watch()


@in_virtual_time
async def test_today_leaves_out_what_a_run_spent_before_midnight(night):
    await start_before_midnight(night, 30)
    night.agent.start("s")
    night.agent.tell(e.SessionSeen("s", cost=15, tokens=1500))
    await asyncio.sleep(60)
    night.agent.tell(e.SessionSeen("s", cost=15.5, tokens=1550))
    total = await today(night)
    assert (total["cost"], total["tokens"], total["runs"]) == (0.5, 50, 1)
    assert await night.runs("cost") == [(15.5,)]


@dataclass
class Thread:
    name: str
    cost: int = 0
    running: bool = False
    spent_at: float | None = None

    def seen(self, **more):
        totals = {"cost": self.cost, "tokens": 100 * self.cost, "spent_at": self.spent_at}
        return e.SessionSeen(self.name, **totals, **more)


@pytest.mark.parametrize("seed", range(12))
@in_virtual_time
async def test_totals_equal_what_was_charged_and_each_run_is_recorded_once(night, seed):
    chance, agent = random.Random(seed), night.agent
    await start_before_midnight(night, chance.randrange(10, 120))
    threads, charged, runs = [Thread("t0")], [], 0

    def work(thread):
        nonlocal runs
        news = []
        if not thread.running:
            runs, thread.running = runs + 1, True
            before = thread.cost, 100 * thread.cost
            news.append(e.TurnStarted(thread.name, now(), spent_before=before))
        thread.cost += (cost := chance.randrange(1, 5))
        thread.spent_at = now()
        charged.append((now(), cost))
        news.insert(chance.randrange(2), thread.seen())
        agent.tell(*news)

    for _ in range(40):
        thread = chance.choice(threads)
        match chance.choice(["work"] * 4 + ["end", "end", "fork", "repeat", "restart", "cut"]):
            case "work":
                work(thread)
            case "end" if thread.running:
                thread.running = False
                agent.finish(thread.name)
            case "fork":
                threads.append(Thread(f"t{len(threads)}", thread.cost))
                agent.tell(threads[-1].seen(earlier=True))
            case "repeat":
                agent.tell(thread.seen(), thread.seen())
            case "restart":
                await night.stop()
                work(thread)
                await asyncio.sleep(0.01)
                await night.watch()
            case "cut":
                agent.cut(reachable=True)
                await asyncio.sleep(0.01)
                work(thread)
                await asyncio.sleep(5)
        await asyncio.sleep(3)

    recorded = await night.runs("cost", "tokens")
    total = sum(cost for _, cost in charged)
    assert (len(recorded), *map(sum, zip(*recorded, strict=True))) == (runs, total, 100 * total)
    assert (await today(night))["cost"] == sum(cost for at, cost in charged if at >= MIDNIGHT)


@pytest.mark.parametrize(("peer", "retried"), [("in process", True), (None, False)])
@in_virtual_time
async def test_only_a_person_gives_a_stopped_run_a_fresh_budget(night, peer, retried):
    await spend(night, CODEX, Usage(output=2_000_000))
    caller = r.Caller("command line", peer)
    result = await night.monitor.backend.serve(r.RetrySession("s"), caller)
    assert result.done == bool(night.agent.given(orders.Prompt)) == retried


@pytest.mark.parametrize("on", [True, False])
@in_virtual_time
async def test_an_unknown_caller_may_turn_enforcement_on_and_not_off(night, on):
    m = await night.watch(f"enforce = {str(not on).lower()}")
    await m.backend.serve(r.SetEnforce(on), r.Caller("command line", None))
    assert (await m.backend.snapshot())["supervisor"]["enforce"]
