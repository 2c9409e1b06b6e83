"""Codex reports no cost, so a cost budget is kept on an estimate from its tokens."""

import asyncio

import pytest

from tests.live.bed.responses import Responses
from tests.live.bed.script import Hang, Say, Script, Shell
from tests.runtimes.codex.harness import Codex
from tests.runtimes.codex.watching import because, watch
from tests.support.waiting import eventually
from unstick._core.api.requests import GoAway
from unstick._core.model.config import Budget

# At gpt-5's prices for a million: $1.25 for input, $0.125 if cached, and $10 for output.
STEP = 0.025 + 0.01 + 0.01


class Costly(Responses):
    def end(self):
        usage = {"input_tokens": 100_000, "output_tokens": 1_000, "total_tokens": 101_000}
        usage["input_tokens_details"] = {"cached_tokens": 80_000}
        response = {"id": "response", "usage": usage}
        return self._close_message() + self._event("completed", response=response)


class CostlyCodex(Codex):
    wire = Costly


@pytest.fixture(scope="module")
def codex(tmp_path_factory):
    config = {"model": "gpt-5"}
    with CostlyCodex(tmp_path_factory.mktemp("codex"), config=config) as agent:
        yield agent


async def test_away_with_a_cost_stops_a_runaway_and_leaves_a_cheaper_run_alone(codex):
    async with watch(codex) as m:
        await m.do(GoAway(budget=Budget(cost=0.2)))
        steps = [Shell(f"echo {number}") for number in range(5)]
        runaway = await asyncio.to_thread(codex.start, *steps, Hang())
        cheap = await asyncio.to_thread(codex.start, *steps[:3])

        stopped = await because(m, runaway.id, "$0.20", state="failed")

        assert (stopped["cost"], stopped["cost_estimated"]) == (pytest.approx(5 * STEP), True)
        await m.session(cheap.id, outcome="finished", cost=pytest.approx(4 * STEP))


async def test_a_fork_is_not_charged_with_its_parents_past(codex):
    run = codex.start(Shell("true"), Say())
    await eventually(lambda: len(run.script.requests) == 2 and not codex.is_busy(run))
    async with watch(codex) as m:
        fork = codex.client.call("thread/fork", threadId=run.id, excludeTurns=True)["thread"]["id"]
        codex.send(fork, codex.model.learn(Script(Say("Forked."))).prompt)
        await m.session(fork, last_words="Forked.", cost=pytest.approx(STEP), tokens=101_000)
