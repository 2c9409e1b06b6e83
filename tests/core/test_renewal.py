"""Limits that count from the last progress. Each alarm has its healthy twin beside it."""

import pytest

from tests.core.wall_clock import WallClockWorld
from tests.support.world import World
from unstick._core.commands import CancelSession, TimerMove
from unstick._core.model import blocked
from unstick._core.model import events as e
from unstick._core.model import facts as f
from unstick._core.model.abilities import Ability, Unavailable

ON = "enforce = true\n"
SHELL = e.CallKind.SHELL


def a_step(world, session):
    call = f"c{world.now}"
    world.send(e.StepStarted(session)).call(session, call, "read", arguments={"file": call})
    world.send(e.CallEnded(session, call, call))


def a_token(world, session):
    world.send(e.Progressed(session, f"{world.now} "))


def sampled(**found):
    def work(world, session):
        world.send(e.CallSeen(session, "c", "bash", SHELL, summary="make"))
        world.send(e.ProcessesSampled(session, "c", (e.Process(1, 0),), **found))

    return work


def output(world, session):
    world.send(e.CallSeen(session, "c", "bash", SHELL, output=f"compiled {'x' * int(world.now)}\n"))


WORK = {
    "steps": a_step,
    "tokens": a_token,
    "output": output,
    "a silent build": sampled(active=True),
    "a sleep": sampled(blocker=blocked.Sleeping()),
    "a poll": sampled(blocker=blocked.Polling()),
}


def three_deep(kind=World):
    return kind(ON).start("root").spawn("root", "child").spawn("child", "leaf")


@pytest.mark.parametrize("work", WORK.values(), ids=WORK)
def test_work_at_any_depth_keeps_all_above_it_alive(work):
    world = three_deep()
    for now in range(20, 3000, 20):
        work(world.at(now), "leaf")
        assert world.at(now + 19).commands() == []
        assert not any(row["needs_you"] for row in world.rows().values())


@pytest.mark.parametrize("work", WORK.values(), ids=WORK)
def test_a_wall_clock_limit_ends_the_same_work(work):
    world = three_deep(WallClockWorld)
    for now in range(20, 601, 20):
        work(world.at(now), "leaf")
    assert {type(command) for command in world.commands()} == {CancelSession}
    assert not world.row("child")["deadline"]["renews"]


def test_a_hang_is_cancelled_one_limit_after_its_last_progress():
    world = three_deep()
    a_token(world.at(500), "leaf")
    deadline = world.row("leaf")["deadline"]
    assert (deadline["renews"], deadline["description"]) == (
        True,
        "subagent: 10m without progress (limits.subagent)",
    )
    assert world.at(1099).commands() == []
    (command,) = world.at(1100).commands()
    assert (command.session, command.reason) == (
        "leaf",
        "subagent made no progress for 10m (limits.subagent)",
    )
    assert world.complete(command).at(1600).commands() == []


def test_a_busy_sibling_does_not_keep_a_hung_subagent():
    world = World(ON).start("root").spawn("root", "hung").spawn("root", "busy")
    a_token(world.at(590), "busy")
    assert [command.session for command in world.at(600).commands()] == ["hung"]


@pytest.mark.parametrize(
    "call",
    [
        {"kind": e.CallKind.WAIT, "timer": e.Timer(0, 3000, movable=True, given=True)},
        {"kind": SHELL, "timeout": 3000},
        {"kind": SHELL, "timeout": 3000, "timer": e.Timer(0, 3000)},
    ],
)
def test_a_subagent_may_be_silent_for_as_long_as_its_call_was_given(call):
    world = World(ON).start("root").spawn("root", "child").call("child", "c", **call)
    assert world.at(2999).commands() == []
    assert {command.session for command in world.at(3600).commands()} == {"child"}


@pytest.mark.parametrize(
    ("config", "call", "session"),
    [
        ("[limits]\nturn = 900", {}, "root"),
        ("[limits.tools]\ntask = 900", {}, "child"),
        ("", {"timeout": 900}, "child"),
    ],
)
def test_the_other_limits_stay_wall_clock(config, call, session):
    world = World(ON + config).start("root").spawn("root", "child", **call)
    for now in (400, 800, 900):
        a_token(world.at(now), "child")
    (command,) = world.commands()
    assert command.session == session and "ran longer than 15m" in command.reason


def test_each_further_attempt_has_twice_the_time():
    world, limits = World(ON).start("s"), []
    for _ in range(3):
        at = world.deadlines("s")["step"]
        limits.append(round(at - world.now))
        world.complete(*world.at(at).commands())
        for prompt in world.at(at + 20).commands():
            world.complete(prompt)
    assert limits == [600, 1200, 2400]
    assert world.status("s") == (
        "failed",
        "step 1 made no progress for 40m (limits.step × 4); gave up after 3 attempts",
    )
    assert world.at(9000).start("s").deadlines("s") == {"step": 9600}


def test_a_subagent_that_is_resumed_after_its_limit_has_twice_the_time():
    world = World(ON).start("s").spawn("s", "child").at(600)
    world.complete(*world.commands()).at(610).start("child")
    assert world.deadlines("child") == {"subagent": 1810, "step": 1810}


def test_a_subagent_whose_progress_cannot_be_seen_is_not_taken_for_silent():
    world = World(ON, {Ability.SEE_PROGRESS: Unavailable("no")}).start("s").spawn("s", "child")
    assert world.at(9000).commands() == []


def test_a_chatty_server_in_the_background_does_not_keep_a_hung_model():
    world = World(ON).start("s").call("s", "c", "bash", SHELL, background=True)
    for now in range(20, 601, 20):
        output(world.at(now), "s")
    assert world.status("s")[0] == "stalled"
    assert [type(command) for command in world.commands()] == [CancelSession]


def test_a_loop_is_no_progress():
    world = World(ON).start("s").spawn("s", "child")
    for now in range(10, 621, 10):
        world.at(now).send(e.StepStarted("child")).call("child", f"c{now}", arguments={"a": 1})
        world.send(e.CallEnded("child", f"c{now}", "no such file"))
    (command,) = world.commands()
    assert command.session == "child" and "You are in a loop" in command.advice


def test_text_that_repeats_itself_is_no_progress():
    world = World(ON).start("s")
    for now in range(1, 640):
        world.at(now).send(e.Progressed("s", "wait, " * 10, thinking=True))
    assert [command.session for command in world.commands()] == ["s"]


@pytest.mark.parametrize("kind", [World, WallClockWorld])
def test_time_that_the_machine_slept_counts_against_nothing(kind):
    config = ON + "[limits]\nturn = 900\n[limits.tools]\nfetch = 300"
    world = kind(config).start("s").spawn("s", "child").call("child", "c", "fetch")
    world.spawn("s", "given", timeout=400)
    before = {name: world.at(100).deadlines(name) for name in ("s", "child", "given")}
    world.at(30_100).apply(f.GraceGiven(slept=30_000))
    for name, deadlines in before.items():
        assert world.deadlines(name) == {key: at + 30_000 for key, at in deadlines.items()}
    assert (world.status("child")[0], world.row("child")["quiet_s"]) == ("working", 100)
    assert world.at(30_299).commands() == []


def test_a_plugins_backstop_follows_a_renewed_deadline():
    timer = e.Timer(0, 605, movable=True)
    world = World().start("s").spawn("s", "child", timer=timer)
    a_token(world.at(100), "child")
    assert world.commands() == [TimerMove("s", "to-child", 717.5)]
