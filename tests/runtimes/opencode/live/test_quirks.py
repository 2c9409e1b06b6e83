"""Where a dialect needs special care, on the real servers."""

import asyncio
import time
from functools import partial

import pytest

from tests.live.bed.script import Hang, Question, Shell, Stream, Subagent, Together
from tests.live.conformance.stage import requested, told
from tests.support.loopback import wait_for
from tests.support.monitor import Containing, monitor
from unstick._core.api.requests import AnswerAsk, Cancel, ReplyToAsk, RetrySession
from unstick._supervisor.timings import Timings

CONFIG = '[limits]\nstall = "3s"\n'


async def test_a_late_attach_tells_the_same_times_as_the_stream(opencode, tmp_path):
    """The turn is longer than a page of messages, and has Unstick's own note in its middle."""
    # A limit that renews also counts from output, which the stream dates by its arrival.
    by_stamps = CONFIG + "renew = false\n"
    mute = {"state": "stalled", "reason": Containing("no first token")}
    async with monitor(tmp_path / "early", by_stamps, [opencode.url]) as early:
        await early.server(health="connected")
        run = await asyncio.to_thread(opencode.start)
        await early.session(run.id, outcome="finished")
        hung, steps = Subagent(Hang()), [Shell(f"echo {n}") for n in range(14)]
        script = await asyncio.to_thread(opencode.follow_up, run, hung, *steps, Hang())
        await requested(hung.script)
        await early.do(Cancel((await early.session(parent_id=run.id, **mute))["id"]))
        await requested(script, 16)
        async with monitor(tmp_path / "late", by_stamps, [opencode.url]) as late:
            read = await late.session(run.id, **mute)
            await late.configure(CONFIG)
            renewing = await late.session(run.id, **mute)
        live = await early.session(run.id, **mute)

    assert read["started_at"] == pytest.approx(live["started_at"], abs=0.01)
    for row in (read, renewing):
        assert row["deadline"]["at"] == pytest.approx(live["deadline"]["at"], abs=0.01)
    assert read["deadline"]["description"] == live["deadline"]["description"]
    assert read["deadline"]["description"].startswith("step 16")


async def test_an_ask_of_an_aborted_turn_does_not_return_in_the_next(opencode, tmp_path):
    run = opencode.start(Shell("touch never"))
    wait_for(lambda: opencode.is_asking(run))
    opencode.abort(run)
    wait_for(lambda: not opencode.is_busy(run))
    await requested(opencode.follow_up(run, Hang()))

    async with monitor(tmp_path, CONFIG, [opencode.url]) as m:
        await m.session(run.id, state="stalled")
        assert not (await m.backend.snapshot())["asks"]


async def test_a_late_ask_has_its_true_age(opencode, tmp_path):
    began = time.time()
    run = opencode.start(Shell("touch aged"))
    wait_for(lambda: opencode.is_asking(run))
    raised = time.time()

    async with monitor(tmp_path, servers=[opencode.url]) as m:
        ask = await m.ask(session_id=run.id)
    assert began < ask["asked_at"] < raised
    assert not ask["asked_at_estimated"]


async def test_a_percent_sign_in_a_directory_is_kept(opencode, tmp_path):
    run = opencode.start(Shell("touch here"), directory=tmp_path / "100% & more+")
    wait_for(lambda: opencode.is_asking(run))

    async with monitor(tmp_path, servers=[opencode.url]) as m:
        await m.do(ReplyToAsk((await m.ask(session_id=run.id, off=None))["id"], "once"))
        await m.session(run.id, outcome="finished", directory=str(run.directory))
    assert (run.directory / "here").exists()


async def test_several_choices_and_free_text_are_one_answer(opencode, tmp_path):
    run = opencode.start(Question("Which?", ("Red", "Green", "Blue"), multiple=True))
    async with monitor(tmp_path, servers=[opencode.url]) as m:
        ask = await m.ask(session_id=run.id, off=None)
        assert ask["questions"][0]["multiple"]
        await m.do(AnswerAsk(ask["id"], (("Red", "Blue", "Mauve"),)))
        await told(run.script, "Red, Blue, Mauve")


async def test_the_stated_reach_of_always_and_reject_is_the_real_one(opencode, tmp_path):
    both = Together(Shell("rm one"), Shell("rm two"))
    run = opencode.start(both, directory=tmp_path / "project")
    async with monitor(tmp_path, servers=[opencode.url]) as m:
        one, two = await m.until(lambda s: len(s["asks"]) == 2 and s["asks"])
        await m.do(
            ReplyToAsk(
                (await m.ask(id=one["id"], reject_takes=[two["id"]], off=None))["id"], "reject"
            )
        )
        await m.until(lambda snapshot: not snapshot["asks"])

        start = partial(asyncio.to_thread, opencode.start, directory=run.directory)
        ask = await m.ask(session_id=(await start(Shell("touch first"))).id)
        assert ask["always"] == ["touch *"]
        await m.do(ReplyToAsk(ask["id"], "always"))
        await m.session((await start(Shell("touch second"))).id, outcome="finished")
    assert (run.directory / "second").exists()


@pytest.mark.parametrize("late", [False, True], ids=["live", "late"])
async def test_a_plain_reject_elsewhere_is_a_cancel_and_not_a_restart(opencode, late, tmp_path):
    run = opencode.start(Shell("touch plain"))
    if late:
        opencode.reject(run)
        wait_for(lambda: not opencode.is_busy(run))
    async with monitor(tmp_path, servers=[opencode.url]) as m:
        if not late:
            await m.ask(session_id=run.id, off=None)
            await asyncio.to_thread(opencode.reject, run)
        await m.session(run.id, outcome="cancelled")


@pytest.mark.parametrize("late", [False, True], ids=["live", "late"])
async def test_a_1x_turn_that_ends_against_a_rejects_message_has_failed(opencode1, late, tmp_path):
    run = opencode1.start(Together(Shell("touch one"), Shell("touch two")))
    wait_for(lambda: len(opencode1.asks(run.id, run.directory)) == 2)
    reject = partial(opencode1.reply, run, "reject", message="not that")
    if late:
        reject()
        wait_for(lambda: not opencode1.is_busy(run))
    async with monitor(tmp_path, servers=[opencode1.url]) as m:
        if not late:
            await m.ask(session_id=run.id, off=None)
            await asyncio.to_thread(reject)
        assert "took another ask" in (await m.session(run.id, state="failed"))["reason"]


async def test_a_note_and_a_retry_keep_a_1x_sessions_model_and_variant(opencode1, tmp_path):
    run = opencode1.start()
    wait_for(lambda: not opencode1.is_busy(run))
    chosen = {"model": {"providerID": "mock", "modelID": "other"}, "variant": "deep"}
    script = opencode1.follow_up(run, hung := Subagent(Hang()), Hang(), **chosen)
    await requested(hung.script)
    async with monitor(tmp_path, CONFIG, [opencode1.url]) as m:
        await m.do(Cancel((await m.session(parent_id=run.id, state="stalled"))["id"]))
        await requested(script, 2)
        await m.do(RetrySession(run.id))
        await m.session(run.id, outcome="finished", model="mock/other")

    assert [request["model"] for request in script.requests] == ["other"] * 3
    assert opencode1.api("GET", f"/session/{run.id}/message")[-1]["info"]["variant"] == "deep"


@pytest.mark.parametrize("late", [False, True], ids=["live", "late"])
async def test_a_2x_background_subagent_has_no_subagent_limit(opencode2, late, tmp_path):
    child = Subagent(Hang(), background=True)
    run = opencode2.start(hold := Hang(then=child), Stream())
    if late:
        hold.release.set()
        await requested(child.script)
    async with monitor(tmp_path, CONFIG + 'subagent = "1m"\n', [opencode2.url]) as m:
        await m.server(health="connected")
        hold.release.set()
        await requested(child.script)
        row = await m.session(parent_id=run.id, state="stalled")
        assert row["deadline"]["limit"] == "step"
        await m.session(run.id, state="working")

        await m.do(Cancel(run.id))

        await m.session(row["id"], outcome="cancelled")
        assert not opencode2.is_busy(run)


async def test_an_old_2x_session_is_described_when_it_runs_again(opencode2, tmp_path):
    run = opencode2.start(title="from last week")
    wait_for(lambda: not opencode2.is_busy(run))
    for _ in range(210):
        opencode2.create_session(opencode2.project, "newer", None)
    async with monitor(tmp_path, servers=[opencode2.url], timings=Timings(poll=600)) as m:
        checked = (await m.server(health="connected"))["checked_at"]
        assert run.id not in {row["id"] for row in (await m.backend.snapshot())["sessions"]}

        await asyncio.to_thread(opencode2.follow_up, run, Stream())

        await m.session(run.id, title="from last week", directory=str(run.directory))
        assert (await m.server())["checked_at"] == checked
