"""Commands and subagents, which Codex runs on after the call that started them."""

import asyncio

from tests.live.bed.script import Hang, RateLimit, Say, Shell, Stream, Subagent, Tool
from tests.runtimes.codex.harness import Codex
from tests.runtimes.codex.watching import (
    QUICK_STALL,
    child_of,
    left_running,
    sleeping,
    watch,
    write_stdin,
)
from tests.support.waiting import eventually
from unstick._core.api.requests import Cancel, RetrySession, StopCommand


async def test_a_subagent_past_its_limit_is_cancelled_and_its_parent_resumes_it(either):
    child = Subagent(Hang(), title="explore api")
    async with watch(either, QUICK_STALL) as m:
        await m.server(health="connected")
        run = await asyncio.to_thread(either.start, child)
        row = await child_of(m, run.id, state="stalled", title="explore api")
        await m.session(run.id, state="waiting", reason='waiting for "explore api"')

        run.script.moves.append(Subagent(Say("found it"), resume=row["id"]))
        m.paths.config.write_text('enforce = true\n[limits]\nsubagent = "8s"\ngrace = "1s"')
        await m.entry(action="cancel", actor="deadline", session_id=row["id"], outcome="done")
        await m.session(run.id, state="idle", outcome="finished")
    assert child.script.hung_up.wait(30)
    for text in ("<task_error>", "limits.subagent", f"task_id: {row['id']}", "found it"):
        assert run.script.heard(text)


async def test_an_idle_parent_hears_of_the_cancel_in_its_next_turn(either):
    run = either.start(Subagent(Hang(), background=True))
    async with watch(either) as m:
        await m.session(run.id, outcome="finished")
        await m.do(Cancel((await child_of(m, run.id, running=True))["id"], "forgotten"))
        assert len(run.script.requests) == 2
    later = either.follow_up(run)
    await eventually(lambda: later.heard("forgotten"))


async def test_cancelling_a_subagents_subagent_is_told_above(either):
    middle = Subagent(Subagent(Hang(), title="inner"), title="middle")
    pass_on = Tool("send_message", {"target": "middle", "message": "passed on"}, "collaboration")
    run = either.start(middle, *([pass_on] if either.v2 else []))
    async with watch(either) as m:
        above = await child_of(m, run.id, state="waiting")
        inner = await child_of(m, above["id"], running=True)
        await m.do(Cancel(inner["id"], "too slow"))
        # Codex lets nobody but another agent speak to a v2 subagent, or wake it.
        hearer = run.script if either.v2 else middle.script
        await eventually(lambda: hearer.heard("too slow"))
        await m.session(above["id"], outcome="finished")


async def test_cancel_ends_the_turns_subagents_and_commands_but_not_an_earlier_turns(either):
    run = either.start(left_running("sleep 901"))
    await eventually(lambda: sleeping(901) and not either.is_busy(run))
    either.follow_up(run, left_running("sleep 902"), Subagent(Shell("sleep 903")))
    await eventually(lambda: sleeping(902) and sleeping(903))
    async with watch(either) as m:
        child = await child_of(m, run.id, running=True)
        await m.do(Cancel(run.id))
        await m.session(run.id, outcome="cancelled")
        await m.session(child["id"], outcome="cancelled")
    await eventually(lambda: not sleeping(902) and not sleeping(903))
    assert sleeping(901)


async def test_a_polled_command_is_still_what_the_session_is_doing_and_can_be_stopped(codex):
    def poll():
        return write_stdin(run.script, milliseconds=300_000)

    async with watch(codex, QUICK_STALL) as m:
        first = Hang(then=left_running("sleep 2; echo Password:; sleep 904"))
        run = await asyncio.to_thread(codex.start, first, poll)
        await m.session(run.id, running=True)
        first.release.set()
        await m.until(lambda s: any("last line `Password:`" in r["reason"] for r in s["sessions"]))
        await eventually(lambda: len(run.script.requests) == 2)
        await m.do(StopCommand(run.id, "it wants a password"))
        await m.session(run.id, outcome="finished")
    assert run.script.heard("it wants a password")
    assert run.script.heard("Password:")
    await eventually(lambda: not sleeping(904))


async def test_a_command_run_from_code_mode_is_seen_and_stopped(tmp_path):
    code = 'text(await tools.exec_command({cmd: "sleep 905", yield_time_ms: 30000}))'
    with Codex(tmp_path, config={"features": {"code_mode_only": True}}) as codex:
        run = codex.start(Tool("exec", {"code": code}))
        async with watch(codex) as m:
            await m.session(run.id, reason="running `sleep 905`")
            await m.do(StopCommand(run.id, "not needed"))
            await m.session(run.id, outcome="finished")
        assert run.script.heard("not needed")


async def test_a_provider_retry_shows_its_cause_and_tokens_are_counted(codex):
    first, last = Hang(then=Shell("true")), Hang(then=Stream(count=2))
    run = codex.start(first, RateLimit(5), last)
    async with watch(codex) as m:
        await m.session(run.id, running=True)
        first.release.set()
        assert "429" in (await m.session(run.id, state="retrying"))["reason"]
        last.release.set()
        await m.session(run.id, outcome="finished", tokens=2200)


async def test_a_finished_subagent_is_prompted_again_where_codex_allows_it(either):
    child = Subagent(Hang())
    run = either.start(child)
    async with watch(either) as m:
        row = await child_of(m, run.id, running=True)
        await m.do(Cancel(row["id"]))
        await m.session(run.id, outcome="finished")
        result = await m.backend.submit(RetrySession(row["id"], "once more"), "window")
        if either.v2:
            assert (result.done, "only its parent" in result.message) == (False, True)
        else:
            assert result.done, result.message
            await eventually(lambda: child.script.heard("once more"))


async def test_codexs_own_sleep_is_a_wait_with_its_countdown(codex):
    run = codex.start(Tool("sleep", {"duration_ms": 900_000}, "clock"))
    async with watch(codex) as m:
        deadline = (await m.session(run.id, state="waiting"))["deadline"]
    assert (deadline["owner"], deadline["total_s"]) == ("runtime", 900)


async def test_polls_agree_with_the_stream_of_busy_sessions(either):
    async with watch(either) as m:
        await m.server(health="connected")
        steps = [Shell(f"sleep 0.3; echo {number}") for number in range(200)]
        await asyncio.to_thread(either.start, left_running("sleep 906"), *steps)
        await asyncio.to_thread(either.start, Subagent(Stream()))
        await asyncio.to_thread(either.start, Shell("touch asked"))
        first = (await m.server())["checked_at"]
        await m.until(lambda snapshot: snapshot["servers"][0]["checked_at"] > first)
        server = await m.server()
        assert (server["health"], server["skipped_events"]) == ("connected", 0)


async def test_an_idle_session_is_not_held_open(tmp_path):
    with Codex(tmp_path, config={"thread_unload_delay_secs": 1}) as codex:
        hang = Hang()
        run = codex.start(hang)
        async with watch(codex) as m:
            await m.session(run.id, running=True)
            codex.client.call("thread/unsubscribe", threadId=run.id)
            hang.release.set()
            await m.session(run.id, outcome="finished")
            await eventually(lambda: run.id not in codex.client.call("thread/loaded/list")["data"])
