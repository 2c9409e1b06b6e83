"""The Python client, in this process and in programs of its own."""

import asyncio
import os
import subprocess
import sys
import textwrap
import threading
from contextlib import asynccontextmanager, closing
from pathlib import Path

import pytest

import unstick_client
from tests.runtimes.custom.limits import own_limit
from tests.support.monitor import monitor
from tests.support.waiting import eventually
from unstick._core.api import requests as r
from unstick._store.paths import Paths
from unstick_client import Ask, Cancelled, Decision, LimitExceeded, Reporter, _reporter


@pytest.fixture
async def unstick(home):
    reporter = Reporter("Loop", home=home, messages=True)
    yield reporter
    await asyncio.to_thread(reporter.close)  # its last report needs this loop to answer it


@asynccontextmanager
async def program(home, code):
    prelude = "import sys\nfrom unstick_client import *\nunstick = Reporter('Loop')\n"
    path = str(Path(unstick_client.__file__).parents[1])
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-S", "-c", prelude + textwrap.dedent(code)),  # -S: no other package
        env={**os.environ, "UNSTICK_HOME": str(home), "PYTHONPATH": path},
        stdin=subprocess.PIPE,
    )
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.communicate()


async def test_a_run_shows_its_steps_calls_spend_and_end(m, unstick):
    async with unstick.run("my loop", title="Tidy up", model="p/m") as run:
        async with run.step():
            await m.session(run.shown_id, title="Tidy up", state="stalled")
            run.retrying(2, "overloaded", delay=50)
            await m.session(run.shown_id, state="retrying")
            run.progress("Hello")
        run.spend(tokens=100, cost=0.5)
        for _ in range(5):
            with run.tool("bash", command="make") as call:
                call.result = "the same"
        assert "make" in (await m.saw(run.shown_id, state="looping"))["reason"]
        run.say("All tidy.")

    await m.session(run.shown_id, outcome="finished", tokens=100, cost=0.5, last_words="All tidy.")


@pytest.mark.parametrize("limit", ["call", "step", "turn"])
async def test_extend_moves_a_limit_that_the_client_holds(m, unstick, limit):
    limits = {limit: 100}
    async with unstick.run(limit=limits.get("turn")) as run:
        scope = run.tool("t", limit=100) if limit == "call" else run.step(limit=limits.get("step"))
        async with scope:
            before = await own_limit(m, run.shown_id, limit)

            await m.do(r.Extend(run.shown_id, 60))

            assert (await own_limit(m, run.shown_id, limit))["at"] == pytest.approx(
                before["at"] + 60
            )


async def test_a_limit_fires_with_unstick_absent(unstick):
    async with unstick.run() as run:
        with pytest.raises(LimitExceeded, match=r"the call to slow ran longer than .* 0\.1 s"):
            async with run.tool("slow", limit=0.1):
                await asyncio.sleep(60)
        with pytest.raises(LimitExceeded), run.tool("blocking", limit=0.1) as call:
            process = subprocess.Popen(["sleep", "60"])
            call.on_stop(process.kill)
            process.wait()
        async with run.step():  # the run goes on
            await asyncio.sleep(0)
    assert asyncio.current_task().cancelling() == 0


async def test_a_limit_stands_still_while_a_person_is_asked(unstick):
    async def slowly(ask):
        await asyncio.sleep(3)
        return True

    unstick.fallback = slowly
    async with unstick.run() as run, run.tool("t", limit=2) as call:
        assert await run.ask_async(Ask.shell("ls"))
        assert not call.stopped.is_set()


@pytest.mark.parametrize(
    ("fallback", "allowed"),
    [(None, False), (lambda ask: True, True), (lambda ask: "no", False), (lambda ask: 0, False)],
)
def test_with_unstick_absent_an_ask_goes_to_the_fallback(unstick, fallback, allowed):
    unstick.fallback = fallback
    with unstick.run() as run:
        decision = run.ask(Ask.shell("rm x"))

    assert (decision.allowed, bool(decision.message)) == (allowed, not allowed)


async def test_every_kind_of_ask_is_decided_in_unstick(m, unstick):
    asks = {
        "shell": Ask.shell("ls", extra={"env": "X=1"}),
        "edit": Ask.edit(["a.py"], "+x"),
        "read": Ask.read([Path("/etc/hosts")]),
        "tool": Ask.tool("fetch", {"url": "u"}, subject="u"),
        "plan": Ask.plan("First this"),
    }
    async with unstick.run() as run:
        for subject, ask in asks.items():
            asking = asyncio.create_task(run.ask_async(ask))
            await m.do(r.ReplyToAsk((await m.ask(subject=subject))["id"], "once"))
            assert await asking
        asking = asyncio.create_task(asyncio.to_thread(run.ask, Ask.shell("x" * 2_000_000)))
        await m.do(r.ReplyToAsk((await m.ask(truncated=True))["id"], "reject", "too long"))
        assert await asking == Decision(False, "too long")
        asking = asyncio.create_task(run.ask_async(Ask.question("Which?", ["A", "B"])))
        await m.do(r.AnswerAsk((await m.ask(kind="question"))["id"], (("B",),)))
        assert (await asking).answers == ("B",)


async def test_an_ask_outlives_a_restart_and_falls_back_if_unstick_stays_away(
    home, unstick, monkeypatch
):
    monkeypatch.setattr(_reporter, "RESTART_WITHIN", 600)
    async with unstick.run() as run:
        async with monitor(home) as m:
            asking = asyncio.create_task(run.ask_async(Ask.shell("ls")))
            shown = await m.ask()
            await eventually(lambda: unstick._link.delivered_at > shown["asked_at"])
        await eventually(lambda: unstick._link.absent_since)
        async with monitor(home) as m:
            await m.ask(id=shown["id"])
        assert not asking.done()

        monkeypatch.setattr(_reporter, "RESTART_WITHIN", 0)
        assert not await asking


async def test_cancel_stops_a_subagent_alone_and_then_a_whole_tree(m, unstick):
    notes = []

    async def subagent(run, title):
        try:
            async with run.subagent(title) as child, child.step():
                await asyncio.sleep(600)
        except Cancelled as error:
            notes.append(str(error))

    async def work():
        async with unstick.run("main") as run:
            await asyncio.gather(subagent(run, "one"), subagent(run, "two"))

    working, root = asyncio.create_task(work()), unstick.shown_id("main")
    await m.session(root, state="waiting")
    await m.do(r.Cancel((await m.session(title="one"))["id"], "going nowhere"))
    assert "going nowhere" in (await eventually(lambda: notes))[0]
    await m.session(title="two", running=True)

    await m.do(r.Cancel(root))

    with pytest.raises(Cancelled):
        await working
    await m.session(title="two", outcome="cancelled")


async def test_a_loop_on_a_thread_takes_messages_and_is_retried(m, home):
    heard = []

    def loop(id, prompt):
        heard.append(prompt)
        with pytest.raises(Cancelled), unstick.run(id) as run:
            while not run.stopped.wait(0.01):
                heard.extend(run.take_messages())

    with closing(Reporter("Loop", home=home, messages=True, on_prompt=loop)) as unstick:
        threading.Thread(target=loop, args=("main", "first"), daemon=True).start()
        id = (await m.session(running=True))["id"]

        await m.do(r.SendMessage(id, "use tabs"))
        await eventually(lambda: heard == ["first", "use tabs"])
        await m.do(r.RetrySession(id, "again"))

        assert heard == ["first", "use tabs", "again"]
        await m.do(r.Cancel(id))


async def test_two_programs_that_both_call_their_run_main_stay_apart(m, home):
    code = "with unstick.run('main', title='{}') as run: sys.exit(not run.ask(Ask.shell('ls')))"
    async with program(home, code.format("a")) as a, program(home, code.format("b")) as b:
        await m.do(r.ReplyToAsk((await m.ask(ancestry=["a"]))["id"], "once"))
        await m.do(r.ReplyToAsk((await m.ask(ancestry=["b"]))["id"], "reject"))

        assert (await a.wait(), await b.wait()) == (0, 1)


async def test_a_program_that_is_killed_or_fails_needs_you_and_one_that_exits_does_not(m, home):
    code = "run = unstick.run(title='{}').__enter__(); input()"
    async with program(home, code.format("left")) as left:
        await m.session(title="left", running=True)
        await left.communicate(b"\n")
    async with program(home, code.format("killed")):
        await m.session(title="killed", running=True)
    async with program(home, "with unstick.run(title='quick'): raise OSError('no disk')") as quick:
        await quick.wait()

    assert "crashed" in (await m.session(title="killed", needs_you="failed"))["reason"]
    await m.until(lambda snapshot: all(server["ended"] for server in snapshot["servers"]))
    await m.session(title="quick", needs_you="failed", reason="no disk")
    await m.until(lambda snapshot: all(row["title"] != "left" for row in snapshot["sessions"]))


async def test_the_child_of_a_fork_is_a_program_of_its_own(m, home):
    code = """
        import os
        with unstick.run('main', title='parent'):
            if os.fork() == 0:
                with unstick.run('main', title='child'):
                    sys.stdin.read()
                os._exit(0)
            os.wait()
    """
    async with program(home, code) as process:
        parent, child = await m.session(title="parent"), await m.session(title="child")
        assert parent["server"] != child["server"]
        await process.communicate(b"\n")


def test_the_same_id_twice_at_once_gives_two_sessions(unstick):
    with unstick.run("main") as one, unstick.run("main") as other:
        assert (one.id, other.id.startswith("main-")) == ("main", True)


@pytest.mark.parametrize("variables", [{}, {"XDG_STATE_HOME": "/s"}, {"UNSTICK_HOME": "~/u"}])
def test_the_client_looks_where_the_supervisor_listens(monkeypatch, tmp_path, variables):
    for name in ("XDG_STATE_HOME", "UNSTICK_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name, value in {"HOME": str(tmp_path), **variables}.items():
        monkeypatch.setenv(name, value)

    assert _reporter._state_folder(None) == Paths.from_environment().state_dir
