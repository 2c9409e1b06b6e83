"""Leaving a steady tree unvisited changes no row, no order and no run, nor the time of any."""

import asyncio
import random
from contextlib import aclosing

import pytest

from tests.support.scripted import NOON, in_virtual_time, now
from unstick._core.api.requests import Extend, LeaveIt
from unstick._core.model import blocked
from unstick._core.model import events as e
from unstick._core.model.asks import Reply
from unstick._core.outlook import Outlook
from unstick._supervisor import main_loop

CONFIGS = (
    "",
    "enforce = true\n[limits]\nstep = 150\nstall = 70\nsubagent = 110\ngrace = 5",
    "enforce = true\n[limits]\nturn = 330\ngrace = 5\n[asks]\ntimeout = 80",
    "enforce = true\n[limits]\nrenew = false\nstep = 190\nstall = 0\n[budget]\ncost = 4",
)
PROCESSES = (e.Process(7, 1.0),)


async def act(night, dice, number):
    agent, id = night.agent, f"n{number}"
    session = dice.choice(list(agent.replays))
    shell = {"tool": "bash", "kind": e.CallKind.SHELL, "at": now(), "summary": "make"}
    match dice.randrange(13):
        case 0:
            agent.start(id, session)
        case 1:
            agent.tell(e.Progressed(session, f"word{number} ", at=now()))
        case 2:
            timer = e.Timer(now(), now() + dice.uniform(30, 120))
            agent.tell(e.CallSeen(session, id, timer=dice.choice([None, timer]), **shell))
            blocker = dice.choice([None, blocked.Sleeping(), blocked.Input("vim", "editor")])
            await asyncio.sleep(dice.uniform(3, 9))
            agent.tell(e.ProcessesSampled(session, id, PROCESSES, blocker=blocker))
        case 3:
            agent.ask(session, id)
        case 4 if agent.asks:
            agent.tell(e.AskClosed(next(iter(agent.asks)), Reply.ONCE))
        case 5:
            agent.tell(e.RetryScheduled(session, 1, now() + dice.uniform(5, 90), "529", now()))
        case 6:
            agent.finish(session, resumes=dice.random() < 0.3)
        case 7:
            agent.finish(session, wakes=e.Wake("check the build", now() + dice.uniform(20, 90)))
        case 8:
            agent.tell(e.SessionSeen(session, cost=number / 4, tokens=number * 1000))
        case 9:
            agent.tell(e.TurnStarted(session, now()))
        case 10:
            await night.monitor.backend.submit(Extend(session, 60), "window")
        case 11:
            await night.monitor.backend.submit(LeaveIt(session), "window")
        case 12:
            agent.tell(e.StepStarted(session, now()))


def live_through(seed, home):
    """What a subscriber knew in each second, and what came of it all."""
    seen = []

    async def follow(night):
        rows = {}
        async with aclosing(night.monitor.backend.subscribe()) as updates:
            async for update in updates:
                rows |= {row["id"]: row for row in (*update["sessions"], *update["asks"])}
                seen.append((now() - NOON, dict(rows), list(night.agent.orders)))

    @in_virtual_time
    async def scene(night):
        dice = random.Random(seed)
        await night.watch(CONFIGS[seed % len(CONFIGS)])
        night.agent.start("first")
        night.agent.start("second")
        await asyncio.sleep(1.3)
        night.agent.unread = Everything()  # or each poll would touch them
        following = asyncio.create_task(follow(night))
        for number in range(16):
            await asyncio.sleep(dice.uniform(1, 50))
            await act(night, dice, number)
        await asyncio.sleep(100)
        following.cancel()
        seen.append(sorted(await night.runs("id", "outcome", "waited_s", "stretches")))

    scene(tmp_path=home)
    return seen


class Everything:
    def __contains__(self, session):
        return True


def assert_alike(lazy, eager, where=""):
    if isinstance(eager, dict) and isinstance(lazy, dict) and lazy.keys() == eager.keys():
        for key in eager:
            if lazy[key] != eager[key]:
                assert_alike(lazy[key], eager[key], f"{where} {key}")
    elif isinstance(eager, float):  # rows round their seconds to one decimal
        assert lazy == pytest.approx(eager, abs=0.11 if where.endswith("_s") else 1e-4), where
    else:
        assert lazy == eager, where


@pytest.mark.parametrize("seed", range(len(CONFIGS)))
def test_it_is_as_if_every_tree_were_visited_each_second(seed, tmp_path, monkeypatch):
    visits, settle = [], main_loop.settle
    monkeypatch.setattr(main_loop, "settle", lambda *given: visits.append(1) or settle(*given))
    *lazy, lazy_runs = live_through(seed, tmp_path / "lazy")
    lazy_visits = len(visits)
    monkeypatch.setattr(main_loop, "look_ahead", lambda *_: Outlook(now(), {}, steady=False))
    *eager, eager_runs = live_through(seed, tmp_path / "eager")

    for (at, rows, orders), expected in zip(lazy, eager, strict=True):
        assert (at, orders) == (expected[0], expected[2])
        assert_alike(rows, expected[1], f"at {at}:")
    assert lazy_runs == eager_runs
    assert lazy_visits < len(visits) - lazy_visits


@in_virtual_time
async def test_a_silent_session_is_seldom_visited_and_stalls_on_time(night, monkeypatch):
    visits, settle = [], main_loop.settle
    monkeypatch.setattr(main_loop, "settle", lambda *given: visits.append(1) or settle(*given))
    m = await night.watch("[limits]\nstall = 300")
    night.agent.start("thinks")
    night.agent.unread = Everything()
    await asyncio.sleep(10)
    visits.clear()
    await asyncio.sleep(200)
    assert len(visits) <= 8

    await asyncio.sleep(95)
    assert next(r["quiet_s"] for r in m.recorder.sessions if r["state"] == "stalled") <= 301
