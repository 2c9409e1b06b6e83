"""Crashes, budgets, Away and the report, across restarts of the supervisor."""

import asyncio

import pytest

from tests.support.scripted import in_virtual_time, now
from unstick._core.api import requests as r
from unstick._core.model import events as e
from unstick._core.model import orders
from unstick._core.model.config import Budget


@in_virtual_time
async def test_a_crash_stays_across_restarts_until_it_is_dismissed(night):
    m = await night.watch()
    night.agent.start("s")
    night.agent.start("idle")
    night.agent.finish("idle")
    night.agent.tell(e.SessionSeen("s", cost=1.5, tokens=900))
    night.agent.ask("s", "a", "git push")
    await m.ask()
    night.kill(night.agent)
    for _ in range(2):
        row = await m.session("s", state="failed", needs_you="failed", cost=1.5)
        assert (
            "crashed or was killed in mid-turn; an ask was lost: wants to run `git push`"
            in row["reason"]
        )
        snapshot = await m.backend.snapshot()
        assert (snapshot["asks"], len(snapshot["sessions"])) == ([], 1)
        assert [server["ended"] for server in snapshot["servers"]] == [True]
        m = await night.watch()
    assert await night.journal("action", "session_id") == [("crash", "s")]
    await m.do(r.Dismiss("s"))
    await m.until(lambda s: not s["sessions"] and not s["servers"])
    await night.watch()
    assert await night.rows() == {}


@in_virtual_time
async def test_a_normal_exit_is_no_failure(night):
    m = await night.watch()
    night.agent.start("s")
    await m.session("s")
    night.quit(night.agent)
    await m.until(lambda s: not s["sessions"] and not s["servers"])
    (run,) = (await m.backend.report())["runs"]
    assert (run["outcome"], run["reason"]) == ("interrupted", "its program was closed")
    assert await night.journal() == []


@in_virtual_time
async def test_a_run_that_vanishes_while_unstick_is_stopped_is_not_called_finished(night):
    m = await night.watch()
    night.agent.start("s")
    await m.session("s")
    await night.stop()
    night.kill(night.agent)
    row = await (await night.watch()).session("s", needs_you="failed", timeout=200)
    assert "how it ended is not known" in row["reason"]


@in_virtual_time
async def test_your_turn_is_for_roots_that_a_person_drives_and_that_unstick_saw_end(night):
    agent = night.agent
    agent.start("old")
    agent.finish("old")
    await asyncio.sleep(1)
    m = await night.watch()
    for session in ("mine", "dismissed", "closed", "parent"):
        agent.start(session)
    agent.start("one-shot", attended=False)
    agent.start("child", "parent", background=True)
    for session in ("mine", "dismissed", "closed", "parent", "one-shot"):
        agent.finish(session)
    agent.tell(e.SessionSeen("closed", closed=True))
    await m.do(r.Dismiss("dismissed"))
    await asyncio.sleep(1)
    assert await night.needs() == {"mine": "your_turn"}
    assert (await night.rows())["parent"]["state"] == "waiting"
    agent.finish("child")
    await asyncio.sleep(5)
    await night.watch()
    assert await night.needs() == {"mine": "your_turn", "parent": "your_turn"}
    agent.start("dismissed")
    agent.finish("dismissed")
    agent.start("mine")
    await asyncio.sleep(1)
    assert await night.needs() == {"dismissed": "your_turn", "parent": "your_turn"}


@in_virtual_time
async def test_a_budget_stops_the_whole_tree_says_why_and_is_never_retried(night):
    m = await night.watch("enforce = true\n[budget]\nsubagents = 3")
    night.agent.start("s")
    for started in range(1, 31):
        night.agent.start(f"child-{started}", "s")
        await asyncio.sleep(0.05)
        if night.agent.orders:
            break
    assert started == 4
    await asyncio.sleep(300)
    (order,) = night.agent.orders
    assert (len(order.below), "4 of 3 subagents (budget.subagents)" in order.note) == (4, True)
    assert await night.needs() == {"s": "failed"}
    await m.do(r.SendMessage("s", "go on"))
    await asyncio.sleep(5)
    assert [run["outcome"] for run in (await m.backend.report())["runs"]] == [
        "cancelled",
        "running",
    ]


@in_virtual_time
async def test_a_budget_that_is_raised_in_time_holds_across_a_restart(night):
    m = await night.watch("enforce = true\n[limits]\ngrace = 0\n[budget]\ntokens = 1000")
    night.agent.start("s", tokens=50_000)  # what its earlier runs spent
    night.agent.start("child", "s")
    night.agent.tell(e.SessionSeen("s", tokens=50_500), e.SessionSeen("child", tokens=300))
    row = await m.session("s", needs_you="budget")
    assert row["budgets"][0]["description"] == "800 of 1,000 tokens (budget.tokens)"
    assert not (await m.backend.submit(r.RaiseBudget("s", tokens=500), "window")).done
    await m.do(r.RaiseBudget("s", tokens=5000))
    m = await night.watch()
    night.agent.tell(e.SessionSeen("child", tokens=3000))
    await asyncio.sleep(5)
    assert (night.agent.orders, await night.needs()) == ([], {})
    night.agent.tell(e.SessionSeen("child", tokens=4500))
    await m.entry(action="cancel", actor="budget", session_id="s", outcome="done")


@in_virtual_time
async def test_a_limit_that_has_reset_brings_one_prompt_unless_someone_else_acts(night):
    m = await night.watch("[retry]\nafter_reset = true")
    limited = {"outcome": e.Outcome.FAILED, "error": "usage limit", "resets_at": now() + 100}
    for session in ("s", "resumes", "cancelled"):
        night.agent.start(session)
        night.agent.finish(session, "", resumes=session == "resumes", **limited)
    row = await m.session("s", state="retrying")
    assert (row["resets_at"], row["needs_you"]) == (limited["resets_at"], None)
    await m.do(r.Cancel("cancelled"))
    await asyncio.sleep(99)
    assert night.agent.orders == []
    await m.entry(action="retry", outcome="done")
    night.agent.finish("s", "", **limited | {"resets_at": now() + 10})
    await asyncio.sleep(100)
    assert [order.session.id for order in night.agent.orders] == ["s"]
    assert await night.needs() == {"s": "failed", "resumes": "failed"}


@in_virtual_time
async def test_away_ends_on_time_across_a_restart_and_leaves_the_config_alone(night):
    async def in_force():
        row = (await night.monitor.backend.snapshot())["supervisor"]
        return row["enforce"], row["policy"], row["budget"]["cost"], bool(row["away"])

    m = await night.watch("# mine\n")
    assert not (await m.backend.submit(r.GoAway(now() - 1), "window")).done
    until = now() + 100
    await m.do(r.GoAway(until, Budget(cost=5)))
    assert not (await m.backend.submit(r.SetEnforce(False), "window")).done
    m = await night.watch()
    await asyncio.sleep(until - now() - 1)
    assert await in_force() == (True, "deny", 5, True)
    await asyncio.sleep(2.5)
    assert await in_force() == (False, "prompt", 0, False)
    await m.do(r.GoAway(now() + 10))
    await night.stop()
    night.agent.start("s")
    night.agent.ask("s", "a")
    await asyncio.sleep(20)
    await night.watch()
    assert (await in_force(), night.agent.orders) == ((False, "prompt", 0, False), [])
    assert m.paths.config.read_text() == "# mine\n"


@in_virtual_time
async def test_with_a_phone_an_ask_waits_before_the_away_policy_decides(night):
    m = await night.watch(
        '[phone]\nserver = "http://127.0.0.1:1"\ntopic = "t"\nallow = true\n[away]\nask_wait = "2m"'
    )
    await m.do(r.GoAway())
    night.agent.start("s")
    night.agent.ask("s", "a")
    await asyncio.sleep(118)
    assert night.agent.orders == []
    await m.entry(actor="policy", reply="reject", timeout=5)


@in_virtual_time
async def test_the_report_of_a_night_matches_it_count_by_count(night):
    agent, crashing, leaving = night.agent, night.launch("crashing"), night.launch("leaving")
    m = await night.watch(
        '[limits]\nstep = "60s"\nstall = "10s"\ngrace = "5s"\n[budget]\nrepeats = 8'
    )
    await m.do(r.GoAway())
    await asyncio.sleep(6)
    for session in ("finish", "stall", "loop", "asker"):
        agent.start(session)
    crashing.start("crash")
    leaving.start("exit")
    agent.tell(e.SessionSeen("finish", cost=1.25, tokens=100))
    crashing.tell(e.SessionSeen("crash", cost=0.5, tokens=10))
    for n in range(12):
        agent.call("finish", f"step {n}")
        if (await night.rows()).get("loop", {}).get("running", True):
            agent.call("loop", "make")
        await asyncio.sleep(0.5)
    agent.ask("asker", "a", "git push")
    await m.entry(reply="reject", outcome="done")
    leaving.finish("exit", "Bye.")
    night.quit(leaving)
    night.kill(crashing)
    agent.tell(e.StepStarted("asker", now(), number=2))
    agent.finish("asker", "I could not push.")
    await m.session("crash", state="failed")
    await night.stop()
    agent.finish("finish", "All green.")
    await asyncio.sleep(10)
    m = await night.watch()
    await m.entry(action="retry", outcome="done", timeout=100)
    await asyncio.sleep(2)
    agent.finish("stall", "Second time lucky.")
    await asyncio.sleep(2)
    await m.do(r.ComeBack())

    report = await m.backend.report()
    runs = {run["session_id"]: run for run in report["runs"]}
    assert {key: (run["outcome"], run["last_words"], run["cost"]) for key, run in runs.items()} == {
        "finish": ("finished", "All green.", 1.25),
        "stall": ("finished", "Second time lucky.", None),
        "loop": ("cancelled", "", None),
        "asker": ("finished", "I could not push.", None),
        "crash": ("failed", "", 0.5),
        "exit": ("finished", "Bye.", None),
    }
    assert "8 of 8 repeats" in runs["loop"]["reason"]
    activities = [stretch["activity"] for stretch in runs["stall"]["stretches"]]
    assert activities[-3:] == ["stalled", "retrying", "working"]
    totals = report["totals"]
    assert totals["outcomes"] == {
        "finished": 4,
        "cancelled": 1,
        "failed": 1,
        "interrupted": 0,
        "running": 0,
    }
    decided = {"allowed": 0, "rejected": 1, "cancelled": 2, "retried": 1, "stopped": 0}
    assert totals["decided"] == decided
    assert (totals["runs"], totals["cost"], totals["tokens"], totals["runs_without_cost"]) == (
        6,
        1.75,
        110,
        4,
    )
    assert (await m.backend.snapshot())["supervisor"]["today"]["cost"] == 1.75


@in_virtual_time
async def test_a_command_approved_by_hand_again_and_again_is_offered_as_a_rule(night):
    m = await night.watch()
    night.agent.start("s")
    replies = (
        [("make", "once")] * 3
        + [("ls", "once")] * 2
        + [("rm x", "once")] * 3
        + [("rm x", "reject")]
    )
    for n, (command, reply) in enumerate(replies):
        night.agent.ask("s", f"ask-{n}", command)
        await asyncio.sleep(10)
        await m.do(r.ReplyToAsk(f"ask-{n}", reply))
    report = await m.backend.report()
    assert report["suggestions"] == [
        {
            "permission": "bash",
            "command": "make",
            "directory": "/code/shop",
            "times": 3,
            "host": None,
        }
    ]
    assert report["runs"][0]["waited_s"] == pytest.approx(90, abs=2)


@in_virtual_time
async def test_a_deleted_journal_is_noticed_and_what_is_in_force_is_written_again(night):
    m = await night.watch()
    await m.do(r.GoAway())
    night.agent.start("s")
    await m.do(r.Extend("s", 3600))
    m.paths.journal.unlink()
    await m.until(lambda s: "deleted" in " ".join(s["supervisor"]["problems"]))
    night.agent.ask("s", "a")
    await m.entry(ask_id="a", outcome="done")
    m = await night.watch()
    assert await night.journal("ask_id") == [("a",)]
    assert (await m.backend.snapshot())["supervisor"]["away"]
    assert (await m.session("s"))["deadline"]["remaining_s"] > 3600


@pytest.mark.parametrize("waits_for", ["its retry", "an answer"])
@in_virtual_time
async def test_a_run_that_goes_over_budget_while_at_rest_is_stopped_once_at_most(night, waits_for):
    m = await night.watch("enforce = true\n[limits]\nstep = 5\ngrace = 0\n[budget]\ncost = 1")
    night.agent.start("s")
    if waits_for == "its retry":
        await m.session("s", state="retrying")
    else:
        night.agent.finish("s")
        night.agent.ask("s", "a", standalone=True)
    night.agent.tell(e.SessionSeen("s", cost=2))
    await asyncio.sleep(60)
    assert night.agent.given(orders.Prompt) == []
    assert (await night.journal("actor")).count(("budget",)) == (waits_for == "its retry")
