"""A run from its prompt to its end: whose turn it is, messages, and budgets."""

import pytest

from tests.live.bed.agent import Can
from tests.live.bed.script import Hang, Say, Shell, Stream, Subagent, thinking
from tests.live.conformance.stage import CONFIG, requested, told
from unstick._core.api import requests as r
from unstick._core.model.abilities import Ability

needs = pytest.mark.needs

REPLY = 'Redis; and mind "$HOME", `ls` & <b>this</b>\nSecond line'


def budget(line):
    return f"enforce = true\n{CONFIG}[budget]\n{line}\n"


@needs(Ability.RETRY, Ability.CANCEL_TURN)
async def test_a_reply_takes_the_turn_and_a_cancel_meant_for_the_last_turn_misses_it(stage):
    m = await stage.watch()
    run = await stage.start(hang := Hang(then=Say("Redis or Postgres?")), stream := Stream())
    hung = await m.session(run.id, running=True)
    hang.release.set()
    await m.session(
        run.id, needs_you="your_turn", last_words="Redis or Postgres?", marks=["question"]
    )

    await m.do(r.SendMessage(run.id, REPLY))

    await told(run.script, REPLY)
    await m.session(run.id, running=True, needs_you=None)
    late = await m.backend.submit(r.Cancel(run.id, turn=hung["turn"]), "window")
    assert (late.done, "another has begun" in late.message) == (False, True)
    assert not run.script.hung_up.is_set()
    stream.release.set()
    await m.session(run.id, needs_you="your_turn", outcome="finished")
    await m.do(r.Dismiss(run.id))
    await m.session(run.id, needs_you=None)


@needs(Ability.MESSAGE)
async def test_a_message_reaches_a_running_session_without_cancelling_it(stage):
    m = await stage.watch()
    run = await stage.start(gate := Hang(then=Shell("echo on")))
    await m.session(run.id, running=True)

    await m.do(r.SendMessage(run.id, "also update the docs"))

    gate.release.set()
    await told(run.script, "also update the docs")
    await m.session(run.id, outcome="finished")


@needs(Can.SUBAGENT, Ability.CANCEL_TURN, Ability.CANCEL_SUBAGENT)
async def test_a_model_that_would_start_thirty_subagents_is_stopped_by_the_fifth(stage):
    m = await stage.watch_afresh(budget("subagents = 3"))
    helpers = [Subagent(Stream(count=5), title=f"helper {n}") for n in range(30)]
    # The fourth is one too many, and a busy machine has a while to stop it.
    steps = [thinking(0.5 if n < 4 else 15, helper) for n, helper in enumerate(helpers)]
    run = await stage.start(gate := Hang(then=Shell("echo ready")), *steps)
    await m.session(run.id, running=True)
    gate.release.set()

    row = await m.session(run.id, state="failed", needs_you="failed", timeout=120)

    assert "of 3 subagents (budget.subagents)" in row["reason"]
    await m.until(
        lambda s: (
            not any(x["running"] for x in s["sessions"] if run.id in (x["id"], x["parent_id"]))
        )
    )
    assert 4 <= sum(x["parent_id"] == run.id for x in (await m.backend.snapshot())["sessions"]) <= 5
    assert not any(helper.script.requests for helper in helpers[5:])


@needs(Ability.CANCEL_TURN)
async def test_a_loop_is_stopped_and_different_commands_beside_it_finish(stage):
    m = await stage.watch_afresh(budget("repeats = 8"))
    same = Shell("echo same")
    loop = await stage.start(*[thinking(0.2, same)] * 8, *[thinking(1, same)] * 52)
    varied = await stage.start(*(Shell(f"echo {n}") for n in range(12)))

    assert "of 8 repeats" in (await m.session(loop.id, state="failed", timeout=120))["reason"]
    await m.session(varied.id, outcome="finished", timeout=120)
    assert (len(varied.script.requests), len(loop.script.requests) < 30) == (13, True)


@needs(Can.TOKENS_BY_STEP, Ability.CANCEL_TURN)
async def test_a_token_budget_that_is_raised_in_time_lets_the_run_finish(stage):
    m = await stage.watch_afresh(budget("tokens = 1000000000"))
    first, second = Hang(then=Shell("echo one")), Hang(then=Shell("echo two"))
    run = await stage.start(first, second, Shell("echo three"), Say("All done."))
    await m.session(run.id, running=True)
    first.release.set()
    await requested(run.script, 2)

    def used(snapshot):
        return next(row for row in snapshot["sessions"] if row["id"] == run.id)["budgets"][0][
            "used"
        ]

    await m.configure(budget(f"tokens = {round(await m.until(used) * 1.2)}"))
    row = await m.session(run.id, needs_you="budget")
    await m.do(
        r.RaiseBudget(run.id, tokens=round(row["budgets"][0]["limit"] * 100), turn=row["turn"])
    )
    second.release.set()

    await m.session(run.id, outcome="finished", last_words="All done.")
    (reported,) = [x for x in (await m.backend.report())["runs"] if x["session_id"] == run.id]
    assert reported["tokens"] > row["budgets"][0]["limit"]
