"""The step limit ends what cannot get on. A silence that healthy work keeps too gets an hour."""

import pytest

from tests.core.test_causes import CURL, ON, SERVER, left_running, running, see, standing
from tests.support.world import World
from unstick._core import attention, to_rows
from unstick._core.commands import CancelSession, EndCommand
from unstick._core.model import blocked
from unstick._core.model import events as e
from unstick._core.model import facts as f
from unstick._core.model.abilities import Ability, Unavailable

ASKED = blocked.Network("ssh", "10.0.0.7:22")
BUILDING = blocked.Network("gradle", "127.0.0.1:41000", served=True)


def ended_at(world, at):
    assert world.at(at - 1).commands() == []
    (command,) = world.at(at).commands()
    return type(command), command.session


@pytest.mark.parametrize(
    ("blocker", "at"),
    [
        (blocked.Network("curl", "10.0.0.7:80", connecting=True), 600),
        (CURL, 600),
        (SERVER, 600),
        (blocked.Serving("node", 3000, alone=False), 3600),
        (ASKED, 3600),
        (blocked.Lock("cargo"), 3600),
        (blocked.MaybeTimer(), 3600),
        (None, 3600),
    ],
)
@pytest.mark.parametrize("where", ["root", "subagent", "background"])
def test_a_command_is_stopped_alone_and_no_sooner_than_its_cause_allows(blocker, at, where):
    world, session = running(blocker), "s"
    if where == "subagent":
        world, session = World(ON).start("s").spawn("s", "a").spawn("a", "b"), "b"
        running(blocker, world=world, session=session)
    elif where == "background":
        world = left_running(blocker)
    assert ended_at(world, at) == (EndCommand, session)


def test_the_countdown_says_which_limit_holds():
    description = running(None, "docker build .").row("s")["deadline"]["description"]
    assert description == "step 1: 1h without progress (limits.step × 6)"


def test_a_command_that_was_stopped_gets_twice_the_time_in_the_same_run():
    def after_two_stops():
        return World(ON).start("s").apply(*[f.CommandRanOut("s", "make check")] * 2)

    assert ended_at(running(SERVER, "make check", after_two_stops()), 2400)
    assert ended_at(running(SERVER, "make serve", after_two_stops()), 600)
    prompted = after_two_stops().send(e.TurnEnded("s")).at(10).start("s")
    prompted.call("s", "c", "bash", e.CallKind.SHELL, summary="make check")
    assert ended_at(see(prompted, SERVER), 610)


@pytest.mark.parametrize("blocker", [BUILDING, blocked.Lock("cargo", served=True)])
def test_a_command_is_never_stopped_while_what_it_waits_for_works(blocker):
    world = running(blocker)
    assert standing(see(world.at(3599), blocker))[2] is None
    assert see(world.at(9000), blocker).commands() == []
    assert ended_at(see(world.at(9010), ASKED), 9000 + 3600) == (EndCommand, "s")


def test_what_may_be_a_timer_gets_no_card_before_the_step_limit():
    world = running(blocked.MaybeTimer(), "npm test")
    assert standing(world.at(599)) == ("working", None, None)
    assert standing(world.at(600)) == ("stalled", "unknown", "stalled")


@pytest.mark.parametrize(("can_stop", "at"), [(True, 600), (False, 3600)])
def test_a_server_does_not_take_a_quiet_build_with_it(can_stop, at):
    world = World(ON, None if can_stop else {Ability.STOP_COMMAND: Unavailable("no")}).start("s")
    world.call("s", "build", "bash", e.CallKind.SHELL, summary="docker build .")
    assert ended_at(running(SERVER, world=world), at)
    assert not can_stop or world.commands()[0].call == "c"


@pytest.mark.parametrize(
    ("sign", "at"),
    [
        (None, 600),
        (e.Progressed("child", "Let me"), 600),
        (e.Progressed("child", thinking=True), 3600),
        (e.PhaseChanged("child", "writing a call to `write`", visible=False), 3600),
        (e.PhaseChanged("child", "running a Stop hook", waits_for="hook"), 3600),
        (e.PhaseChanged("child", "starting an MCP server", waits_for="mcp"), 600),
        (e.CallSeen("child", "c", "deploy", mcp="ops"), 3600),
        (f.StreamSampled("child"), 3600),
    ],
)
@pytest.mark.parametrize("is_subagent", [False, True])
def test_a_silent_model_gets_longer_only_with_a_sign_that_it_may_be_at_work(sign, at, is_subagent):
    world = World(ON).at(-1)
    world = world.start("s").spawn("s", "child") if is_subagent else world.start("child")
    if isinstance(sign, f.StreamSampled):
        world.at(0).send(e.Progressed("child", "Now the patch.")).at(20).apply(sign)
    else:
        world.at(0).send(sign or e.StepStarted("child", 0))
    assert world.at(at - 2).commands() == []
    assert [(type(c), c.session) for c in world.at(at).commands()] == [(CancelSession, "child")]


def test_a_stream_that_was_seen_excuses_only_the_silence_that_it_fell_in():
    world = World(ON).start("s").at(20).apply(f.StreamSampled("s"))
    assert world.at(300).status("s") == ("working", "may be writing; its progress cannot be seen")
    assert ended_at(world.send(e.Progressed("s", "Done.")), 900) == (CancelSession, "s")


def test_a_suspension_that_was_put_aside_does_not_hide_the_next():
    def suspend(at):
        return world.at(at).apply(f.AgentSampled("one", blocked.Halt("stopped", 7, at)))

    world = World().start("s")
    needs = to_rows.standing_needs(suspend(10).state, world.state.sessions["s"], 10)
    assert standing(world.apply(f.PutAside("s", attention.kept(needs))))[2] is None
    world.at(20).apply(f.AgentSampled("one", None))
    assert standing(suspend(30)) == ("stalled", "suspended", "stalled")
