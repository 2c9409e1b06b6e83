"""Nothing that a Python program spends is lost, and its runs end as they really did."""

import asyncio
import signal

from tests.runtimes.custom.test_python_client import program
from tests.support.monitor import watching
from tests.support.waiting import eventually


async def runs_once_ended(m, count):
    async def ended():
        runs = (await m.backend.report(0))["runs"]
        return len(runs) >= count and all(run["ended_at"] for run in runs) and runs

    return await eventually(ended)


async def test_a_session_that_returns_after_many_others_keeps_its_cost(m, home):
    code = """
        with unstick.run('main') as run:
            run.spend(cost=10)
        sys.stdin.readline()
        for number in range(210):
            with unstick.run():
                pass
            if number % 50 == 0:
                unstick._link.flush()
        assert 'main' not in unstick._link.records
        with unstick.run('main', title='again') as run:
            run.spend(cost=6)
        sys.stdin.readline()
    """
    async with program(home, code) as process:
        await m.session(title="main", cost=10)
        process.stdin.write(b"\n")
        await m.session(title="again", cost=16, running=False)
        runs = await runs_once_ended(m, 212)
        assert [run["cost"] for run in runs if run["cost"]] == [10, 6]


async def test_a_run_with_many_subagents_that_raises_is_seen_to_end(m, home):
    code = """
        try:
            with unstick.run(title='wide') as run:
                sys.stdin.readline()
                for number in range(110):
                    with run.subagent(f'part {number}') as part:
                        part.spend(cost=1)
                raise ValueError('no luck')
        except ValueError:
            with unstick.run(title='next'):
                sys.stdin.readline()
    """
    async with program(home, code) as process:
        await m.session(title="wide", running=True)
        process.stdin.write(b"\n")
        await m.session(title="wide", outcome="failed", cost=110)


async def test_runs_in_worker_processes_are_finished_and_counted(m, home):
    code = """
        import multiprocessing
        def work(number):
            with unstick.run(title=f'job {number}') as run:
                unstick._link.flush()
                run.spend(cost=1)
        with multiprocessing.get_context('fork').Pool(6) as pool:
            pool.map(work, range(6))
    """
    async with program(home, code) as process:
        await process.wait()
    runs = await runs_once_ended(m, 6)
    assert [(run["outcome"], run["cost"]) for run in runs] == [("finished", 1)] * 6


async def test_runs_that_end_while_unstick_cannot_answer_are_finished(home):
    code = """
        from contextlib import ExitStack
        from unstick_client import _link
        _link.LEAVE_WITHIN = 0.02
        with ExitStack() as stack:
            for reporter in [Reporter('Loop') for _ in range(100)]:
                runs = [stack.enter_context(reporter.run()) for _ in range(3)]
            sys.stdin.readline()
    """
    async with watching(home, "--no-discover") as m, program(home, code) as process:
        await m.until(lambda seen: sum(row["running"] for row in seen["sessions"]) == 300)
        m.process.send_signal(signal.SIGSTOP)
        try:
            await asyncio.wait_for(process.communicate(b"\n"), 60)
        finally:
            m.process.send_signal(signal.SIGCONT)
        assert {run["outcome"] for run in await runs_once_ended(m, 300)} == {"finished"}


async def test_calls_with_no_arguments_given_are_no_loop(m, home):
    code = """
        with unstick.run(title='crawl') as run:
            for page in range(20):
                with run.step(), run.tool('fetch') as call:
                    call.result = 'ok'
                unstick._link.flush()
            run.spend(cost=1)
            sys.stdin.readline()
    """
    async with program(home, code):
        await m.session(title="crawl", cost=1)
        assert "looping" not in {row["state"] for row in m.recorder.sessions}
