"""What Codex does besides plain steps and calls."""

import asyncio
import time

import pytest

from tests.live.bed.script import Hang, Say, Script, Shell, Stream, Subagent
from tests.runtimes.codex.harness import Codex
from tests.runtimes.codex.model import UsageLimit
from tests.runtimes.codex.watching import (
    QUICK_STALL,
    because,
    caused,
    child_of,
    left_running,
    sleeping,
    started,
    watch,
    write_stdin,
)
from tests.support.waiting import eventually
from unstick._core.api.requests import Cancel, ReplyToAsk, SendMessage, StopCommand


async def test_polling_a_command_that_waits_for_input_is_no_progress(codex):
    stopped = []
    polls = [lambda: Say() if stopped else write_stdin(run.script)] * 40  # each takes 5 s
    prompt = left_running("sleep 1; read -p 'Overwrite? [y/N] '", tty=True)
    async with watch(codex, QUICK_STALL) as m:
        run = await started(codex, m, prompt, *polls)
        await caused(m, run.id, "stalled", kind="input", prompt="Overwrite? [y/N]")
    async with watch(codex, QUICK_STALL) as m:  # and for an Unstick that did not see it printed
        await caused(m, run.id, "stalled", kind="input", prompt="Overwrite? [y/N]")
        stopped.append(True)
        await m.do(StopCommand(run.id, "nobody will answer"))
        await m.session(run.id, state="idle", outcome="finished")


async def test_a_command_that_outlives_its_turn_is_shown_and_stopped(codex):
    flag = codex.project / "speak"
    command = f"until [ -e {flag} ]; do sleep 0.5; done; echo listening; sleep 911"
    async with watch(codex, QUICK_STALL) as m:
        run = await started(codex, m, left_running(command))
        await because(m, run.id, "in the background", running=False)
    async with watch(codex, QUICK_STALL) as m:  # and one that Unstick did not see start
        await because(m, run.id, "in the background", state="stalled")
        flag.touch()
        await because(m, run.id, "last line `listening`", state="stalled")

        later = codex.follow_up(run, write_stdin(run.script), Hang())
        await eventually(lambda: len(later.requests) == 2)
        await because(m, run.id, "last line `listening`", state="stalled", running=True)
        await m.do(StopCommand(run.id, "port is taken"))
        await m.session(run.id, state="idle")
    await eventually(lambda: not sleeping(911))
    assert later.heard("port is taken")


async def test_a_subagent_is_exempt_from_its_limit_until_its_parent_waits(either):
    config = 'enforce = true\n[limits]\nsubagent = "2s"\ngrace = "1s"'
    busy, child = Stream(), Subagent(Hang(), title="aside", background=True)
    async with watch(either) as m:
        run = await asyncio.to_thread(either.start, child, busy)
        await child_of(m, run.id, running=True, background=True)
        await m.configure(config)
        # One that starts later and is waited for shows that the limit has had time to act.
        other = await asyncio.to_thread(either.start, Subagent(Hang()))
        await child_of(m, other.id, outcome="cancelled")
        await child_of(m, run.id, running=True, background=True)
    assert not child.script.hung_up.is_set()


async def test_a_goal_that_repeats_its_answer_is_looping_and_cancel_pauses_it(codex):
    def same():
        return Stream(every=0.2, count=2, word="Blocked. ")

    run = codex.start(Say("ready"), *[same] * 1000)
    async with watch(codex) as m:
        await m.session(run.id, outcome="finished")
        codex.client.call("thread/goal/set", threadId=run.id, objective="Make it good")
        await because(m, run.id, "gave the same answer", state="looping")
        await m.do(Cancel(run.id, "it repeats itself"))
        await m.session(run.id, state="idle")
    assert codex.client.call("thread/goal/get", threadId=run.id)["goal"]["status"] == "paused"
    assert not codex.is_busy(run)


async def test_a_goal_goes_on_after_its_hung_turn_is_retried(codex):
    retried = Stream()
    run = codex.start(Say("ready"), Hang(), retried, Stream())
    async with watch(codex) as m:
        await m.session(run.id, outcome="finished")
        codex.client.call("thread/goal/set", threadId=run.id, objective="Make it good")
        await eventually(lambda: len(run.script.requests) == 2)
        await m.configure("enforce = true\n[limits]\nstep = 3\ngrace = 1\n")
        await m.entry(action="cancel", session_id=run.id, outcome="done")
        await m.configure("enforce = true\n")
        await m.entry(action="retry", session_id=run.id, outcome="done")
        retried.release.set()
        await eventually(lambda: len(run.script.requests) >= 4)
    codex.client.call("thread/goal/clear", threadId=run.id)


async def test_a_message_reaches_a_running_turn_and_then_an_idle_session(codex):
    text = "use $(this) 'one'\nplease"
    run = codex.start(Hang(), Say("Redis or Postgres?"), Say("Redis it is"))
    async with watch(codex) as m:
        turn = (await m.session(run.id, running=True))["turn"]
        await m.do(SendMessage(run.id, text))
        row = await m.session(run.id, needs_you="your_turn", last_words="Redis or Postgres?")
        assert (row["turn"], row["outcome"]) == (turn, "finished")
        assert text in run.script.received
        await m.do(SendMessage(run.id, "Redis"))
        await m.session(run.id, last_words="Redis it is")


async def test_a_budget_counts_only_this_runs_tokens_and_the_model_learns_why_it_stopped(codex):
    run = codex.start(*[Shell(f"echo {number}") for number in range(5)])
    await eventually(lambda: len(run.script.requests) == 6 and not codex.is_busy(run))
    gate = Hang(then=Shell("echo c"))
    async with watch(codex, "enforce = true\n[budget]\ntokens = 3000") as m:
        await m.session(run.id, outcome="finished", tokens=6600)
        codex.follow_up(run, Shell("echo a"), Shell("echo b"), gate, Hang())
        row = await m.session(run.id, running=True, tokens=8800)
        assert [budget["used"] for budget in row["budgets"]] == [2200]
        gate.release.set()
        await because(m, run.id, "budget.tokens", state="failed")
        await m.entry(session_id=run.id, actor="budget", outcome="done")
    third = codex.follow_up(run)
    await eventually(lambda: third.heard("budget.tokens"))


@pytest.mark.parametrize("late", [False, True], ids=["live", "late"])
async def test_a_usage_limit_says_when_it_resets(codex, late):
    resets = int(time.time()) + 4000 + late
    if late:
        run = codex.start(UsageLimit(resets))
        await eventually(lambda: not codex.is_busy(run))
    async with watch(codex) as m:
        if not late:
            run = await started(codex, m, Shell("true"), UsageLimit(resets))
        await because(m, run.id, "usage limit", state="failed", resets_at=resets)


async def test_a_hung_compaction_is_named_and_cancelled(codex):
    run = codex.start(Say(), Hang())
    async with watch(codex, '[limits]\nstall = "2s"\nstep = "3s"') as m:
        await m.session(run.id, outcome="finished")
        codex.client.call("thread/compact/start", threadId=run.id)
        await eventually(lambda: len(run.script.requests) == 2)
        await because(m, run.id, "compacting its context", state="stalled")
        await m.do(Cancel(run.id))
    assert run.script.hung_up.wait(30)


@pytest.mark.parametrize("joined", [False, True])
async def test_a_review_is_no_stall_though_codex_hides_its_progress(codex, joined):
    run = codex.start(left_running("sleep 913") if joined else Say())  # which keeps Unstick joined
    review = codex.model.learn(Script(Shell("echo looked"), Stream()))
    async with watch(codex, QUICK_STALL) as m:
        await m.session(run.id, outcome="finished")
        target = {"type": "custom", "instructions": review.prompt}
        codex.client.call("review/start", threadId=run.id, target=target)
        await m.until(lambda s: any(r["quiet_s"] > 3 and r["running"] for r in s["sessions"]))
        await because(m, run.id, "reviewing code; its progress cannot be seen", state="working")
        if joined:
            await eventually(lambda: len(review.requests) == 2)
            await m.do(Cancel(run.id))
            assert review.hung_up.wait(30)
        else:
            review.moves[1].release.set()
            await m.session(run.id, outcome="finished", needs_you="your_turn")


async def test_a_hung_hook_and_a_lost_network_are_not_blamed_on_the_model(tmp_path):
    with Codex(tmp_path, prepare=lambda bed: bed.write_hook("PreToolUse", "sleep 912")) as codex:
        codex.trust_hooks()
        async with watch(codex, QUICK_STALL) as m:
            run = await started(codex, m, Shell("true"))
            await caused(m, run.id, "stalled", kind="hook", name="sleep 912")
            await m.do(Cancel(run.id))
            codex.model.close()
            codex.follow_up(run)
            await because(m, run.id, "Connection failed", state="retrying")


async def test_a_request_under_automatic_review_is_named_as_that(tmp_path):
    with Codex(tmp_path, config={"approvals_reviewer": "auto_review"}) as codex:
        async with watch(codex, QUICK_STALL) as m:
            run = await started(codex, m, Shell("touch reviewed"), Hang())
            await because(m, run.id, "having a request reviewed automatically", state="stalled")
            await m.do(Cancel(run.id))


async def test_a_rejected_plan_is_made_again_for_a_person_but_not_for_a_policy(codex):
    plan = Say("<proposed_plan>\n1. Rewrite it\n</proposed_plan>")
    async with watch(codex) as m:
        run = await asyncio.to_thread(codex.start, plan, plan, mode="plan")
        first = await m.ask(session_id=run.id, subject="plan")
        await m.do(ReplyToAsk(first["id"], "reject", "plan something smaller"))
        await eventually(lambda: run.script.heard("plan something smaller"))
        await m.ask(session_id=run.id, subject="plan")
        assert codex.mode_of(run) == "plan"
        m.paths.config.write_text('[asks]\npolicy = "deny"')
        await m.entry(session_id=run.id, actor="policy", outcome="done")
        await m.session(run.id, state="idle")
    assert len(run.script.requests) == 2


async def test_an_ask_in_a_side_conversation_is_pointed_out(codex):
    script = codex.model.learn(Script(Shell("touch aside")))
    side = codex.client.call("thread/start", cwd=str(codex.project), ephemeral=True)["thread"]["id"]
    codex.client.call("turn/start", threadId=side, input=[{"type": "text", "text": script.prompt}])
    async with watch(codex) as m:
        await because(m, side, "side conversation", state="asking")
        requests = codex.client.requests
        (request,) = await eventually(
            lambda: [r for r in list(requests.values()) if r["params"]["threadId"] == side]
        )
        codex.client.send({"id": request["id"], "result": {"decision": "decline"}})
        await m.until(lambda snapshot: side not in [row["id"] for row in snapshot["sessions"]])


@pytest.mark.parametrize("killed", [True, False], ids=["killed", "stopped"])
async def test_only_a_daemon_that_was_killed_leaves_a_failure(tmp_path, killed):
    with Codex(tmp_path) as codex:
        run = codex.start(Hang())
        async with watch(codex, discover=True) as m:
            await m.session(run.id, running=True)
            if killed:
                codex.process.kill()
                await because(m, run.id, "crashed or was killed", state="failed")
            else:  # the first signal only asks it to finish its turns
                await eventually(
                    lambda: codex.process.terminate() or codex.process.poll() is not None
                )
                await m.until(lambda s: run.id not in [row["id"] for row in s["sessions"]])
