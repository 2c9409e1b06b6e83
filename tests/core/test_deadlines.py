"""Wall-clock limits. test_renewal.py has those that count from the last progress."""

import pytest

from tests.core.wall_clock import WallClockWorld as World
from unstick._core.commands import TimerMove
from unstick._core.model import events as e
from unstick._core.model.abilities import Ability, Unavailable

SHELL = e.CallKind.SHELL


def limited(step, call, more=""):
    return World(
        f"enforce = true\n[limits]\nstep = {step}\n{more}\n[limits.tools]\ntimed = {call}"
    ).start("s")


def reasons(world):
    return [command.reason for command in world.commands()]


def test_a_step_counts_afresh_when_a_timed_call_returns():
    world = limited(290, 300).call("s", "c", "timed")
    world.at(150).send(e.CallEnded("s", "c"))
    assert world.at(310).commands() == []
    assert world.deadlines("s") == {"step": 440}


def test_a_long_call_limit_is_gone_with_its_call():
    world = limited(100, 60000).call("s", "c", "timed").send(e.CallEnded("s", "c"))
    assert world.at(99).commands() == []
    assert reasons(world.at(100)) == ["step 1 ran longer than 1m 40s (limits.step)"]


@pytest.mark.parametrize(("step", "call"), [(0, 10), (2000, 50), (50, 50)])
def test_a_call_runs_out_by_itself_and_is_named(step, call):
    world = limited(step, call).call("s", "c", "timed")
    assert world.at(call - 1).commands() == []
    assert reasons(world.at(call)) == [f"`timed` ran longer than {call}s (limits.tools.timed)"]


def test_a_timed_call_lifts_its_step_and_the_calls_beside_it():
    world = limited(50, 2000).call("s", "c", "timed").call("s", "d", "untimed")
    assert world.at(200).commands() == []
    assert world.deadlines("s") == {"call": 2000, "step": 2000}


def test_an_untimed_call_never_moves_the_step():
    world = limited(50, 2000).call("s", "c", "untimed")
    world.at(40).send(e.CallEnded("s", "c")).call("s", "d", "untimed")
    assert reasons(world.at(50)) == ["step 1 ran longer than 50s (limits.step)"]


def test_a_subagents_timed_tool_outlasts_the_steps_of_both():
    world = limited(50, 1000, "subagent = 2000").spawn("s", "child").call("child", "c", "timed")
    assert world.at(200).commands() == []
    assert world.deadlines("child") == {"call": 1000, "step": 1000, "subagent": 2000}
    assert world.deadlines("s") == {"step": 2000}


def test_a_limit_of_zero_lifts_the_step_only_while_the_call_runs():
    world = limited(50, 0).call("s", "c", "timed")
    assert world.at(900).deadlines("s") == {}
    assert world.send(e.CallEnded("s", "c")).deadlines("s") == {"step": 950}


def test_a_subagent_with_no_limit_still_has_limits_on_its_steps():
    world = limited(50, 1, "subagent = 0").spawn("s", "child")
    assert world.deadlines("child") == {"step": 50}
    assert world.deadlines("s") == {}


def test_a_background_subagent_has_no_subagent_limit():
    world = World().start("s").start("child", "s", background=True)
    assert world.deadlines("child") == {"step": 600}


def test_the_first_limit_that_applies_wins():
    world = World('[limits]\nsubagent = 10\n[limits.tools]\n"TA*" = 20').start("s")
    world.spawn("s", "by-tool").spawn("s", "by-argument", timeout=30)
    assert world.deadlines("by-tool")["subagent"] == 20
    assert world.deadlines("by-argument")["subagent"] == 30


def test_no_tool_lifts_the_turn():
    world = limited(50, 0, "turn = 100").call("s", "c", "timed")
    assert reasons(world.at(100)) == ["turn ran longer than 1m 40s (limits.turn)"]


def test_a_model_has_its_own_limits():
    world = World('enforce = true\n[limits.models]\n"ollama/*" = { step = "1h", stall = "25m" }')
    world.start("slow", model="ollama/big").start("fast", model="other/m")
    assert (world.at(599).status("slow")[0], world.status("fast")[0]) == ("working", "stalled")
    assert 'step 1 ran longer than 1h (limits.models."ollama/*".step)' in reasons(world.at(3600))


def test_an_ask_pauses_its_session_and_ancestors_but_no_sibling():
    world = World("[limits]\nturn = 900").start("s").spawn("s", "asker").spawn("s", "sibling")
    world.at(100).ask("asker", "a").at(400)
    assert world.row("asker")["deadline"]["remaining_s"] == 500
    assert world.row("s")["deadline"]["paused"]
    assert world.row("sibling")["deadline"]["remaining_s"] == 200
    world.send(e.AskClosed("a")).at(500)
    assert world.deadlines("asker")["subagent"] == 900
    assert world.deadlines("s")["turn"] == 1200


def test_a_provider_retry_pauses_until_it_is_due():
    world = World().start("s")
    world.at(10).send(e.RetryScheduled("s", 2, 3610, "429"))
    world.at(3610).trees()
    assert world.at(3700).deadlines("s") == {"step": 4200}


def test_many_pauses_add_up():
    world = World("[limits]\nturn = 5000").start("s")
    for n in range(200):
        world.at(10 * n).ask("s", f"a{n}").at(10 * n + 3).send(e.AskClosed(f"a{n}"))
    assert world.deadlines("s")["turn"] == 5600


def test_only_work_that_was_running_at_contact_gets_grace():
    world = World("[limits]\nstep = 10").start("old")
    world.server.grace_from = 500
    assert world.at(501).start("new").deadlines("new") == {"step": 511}
    assert world.deadlines("old") == {"step": 560}


def test_extend_moves_all_that_would_fire_sooner():
    world = World("[limits]\nsubagent = 100\nstep = 250\nturn = 200").start("s").spawn("s", "child")
    world.extend("child", 300)
    assert world.deadlines("child") == {"subagent": 400, "step": 400}
    assert world.deadlines("s") == {"turn": 400, "step": 400}


def test_extend_leaves_later_deadlines_and_siblings():
    world = World("[limits]\nsubagent = 100\nstep = 900").start("s").spawn("s", "a").spawn("s", "b")
    world.extend("a", 300)
    assert world.deadlines("a") == {"subagent": 400, "step": 900}
    assert world.deadlines("b")["subagent"] == 100


def test_extending_a_parent_extends_the_subagents_that_it_waits_for():
    world = World().start("s").spawn("s", "child").start("aside", "s", background=True)
    world.extend("s", 60)
    assert world.deadlines("child") == {"subagent": 660, "step": 660}
    assert world.deadlines("aside") == {"step": 600}


def test_extending_overdue_work_counts_from_now():
    world = World().start("s").at(650)
    world.extend("s", 300)
    assert world.row("s")["deadline"]["remaining_s"] == 300


def test_no_limit_holds_for_the_step_that_it_was_given_to():
    world = World().start("s")
    world.at(1).extend("s", None)
    assert world.row("s")["deadline"] is None
    assert world.at(5000).send(e.StepStarted("s")).deadlines("s") == {"step": 5600}


def test_a_runtimes_timer_is_shown_but_neither_moved_nor_acted_on():
    lacks = {Ability.EXTEND_COMMAND: Unavailable("no plugin", "scripted")}
    world = World("enforce = true\n[limits]\nstep = 50", lacks).start("s")
    world.call("s", "c", "bash", SHELL, default_timeout=120)
    assert world.row("s")["deadline"]["estimated"]
    world.at(7).send(e.CallSeen("s", "c", timer=e.Timer(7, 127)))
    deadline = world.row("s")["deadline"]
    assert (deadline["owner"], deadline["at"], deadline["estimated"]) == ("runtime", 127, False)
    assert "plugin would allow it" in world.extend("s", 60).reason
    assert world.at(130).commands() == []


def test_a_step_ends_a_call_that_outlives_the_runtimes_timer():
    world = World("enforce = true\n[limits]\nstep = 50").start("s")
    world.call("s", "c", "bash", SHELL, timer=e.Timer(0, 120))
    assert reasons(world.at(170)) == ["step 1 ran longer than 50s (limits.step)"]


def test_a_plugins_timer_is_moved_by_extend_and_by_no_pause():
    world = World().start("s").call("s", "c", "bash", SHELL, timer=e.Timer(0, 30, movable=True))
    world.at(5).ask("s", "other").at(20)
    assert world.deadlines("s")["call"] == 30
    assert world.extend("s", 60).moves == (TimerMove("s", "c", 90),)


@pytest.mark.parametrize(("given", "moves"), [(False, [TimerMove("s", "c", 900)]), (True, [])])
def test_limits_tools_lengthens_a_plugins_default_timer_only(given, moves):
    world = World('[limits.tools]\nshell = "15m"').start("s")
    world.call("s", "c", "bash", SHELL, timer=e.Timer(0, 120, movable=True, given=given))
    assert world.commands() == moves


def test_a_wait_lifts_its_step_and_never_expires():
    world = World("enforce = true\n[limits]\nstep = 50").start("s")
    timer = e.Timer(0, 300, movable=True, given=True, latest=400)
    world.call("s", "c", "wait", e.CallKind.WAIT, timeout=300, timer=timer, summary="the build")
    assert world.at(290).status("s") == ("waiting", "the build")
    assert world.at(301).commands() == []
    assert world.extend("s", 500).moves == (TimerMove("s", "c", 400),)


def test_a_clock_that_is_set_back_delays_no_diagnosis():
    world = World().at(10_000).start("s")
    world.at(5_000).trees()
    assert world.at(5_130).status("s")[0] == "stalled"
    assert world.deadlines("s") == {"step": 5_600}


def test_a_pause_still_counts_after_the_clock_is_set_back():
    world = (
        World().at(10_000).start("s").ask("s", "a").at(10_010).send(e.AskClosed("a")).ask("s", "b")
    )
    world.at(5_000).trees()
    assert world.at(6_000).send(e.AskClosed("b")).deadlines("s") == {"step": 6_600}
