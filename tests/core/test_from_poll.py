import pytest

from tests.support.world import World
from unstick._core.model import events as e
from unstick._core.model.asks import Ask, Reply
from unstick._core.model.size_caps import MAX_DEPTH, MAX_FINISHED, MAX_OUTPUT
from unstick._core.update import from_stream, sessions

RUNNING = [e.TurnStarted("s", 0), e.StepStarted("s", 0)]
ASK = Ask("a", "s", "bash", ("make",))


def test_a_reading_that_agrees_misses_nothing_and_keeps_the_streams_progress():
    world = World().start("s").at(100).send(e.Progressed("s"))
    assert not world.at(110).read({"s": RUNNING})
    assert world.row("s")["quiet_s"] == 10


def test_a_missed_step_is_noticed_and_taken():
    world = World().start("s")
    assert world.at(100).read({"s": [*RUNNING, e.StepStarted("s", 90)]})
    assert world.deadlines("s") == {"step": 690}


def test_a_session_that_the_server_no_longer_runs_was_interrupted():
    world = World().start("s").start("skipped").ask("s", "a")
    assert world.at(5).read({}, unread=frozenset({"skipped"}))
    assert world.status("s") == ("failed", "interrupted by a restart")
    assert world.row("skipped")["running"]
    assert not world.state.asks


def test_the_stream_wins_over_a_reading_that_it_overtook():
    world = World().start("s").at(10).send(e.TurnEnded("s")).start("new")
    assert not world.at(11).read({"s": RUNNING}, began=9)
    assert (world.row("s")["running"], world.row("new")["running"]) == (False, True)


def test_a_reading_backdates_a_turn_that_was_joined_midstream():
    world = World().at(500).send(e.TurnStarted("s"))
    world.read({"s": [*RUNNING, e.StepStarted("s", 100)]}, began=499)
    assert world.status("s") == ("stalled", "no first token for 6m 40s")


def test_the_earlier_steps_of_a_young_turn_that_was_joined_midstream_still_count():
    told = [e.TurnStarted("s", 0)]
    for n in range(6):
        call = e.CallSeen("s", f"c{n}", "grep", summary="foo", arguments={"q": "foo"}, at=n / 9)
        told += [e.StepStarted("s", n / 9), call, e.CallEnded("s", f"c{n}", at=n / 9)]
    world = World().at(1).send(e.TurnStarted("s"))
    world.read({"s": told}, began=0.9)
    assert world.status("s")[0] == "looping"


def test_a_failed_list_loses_no_ask_and_a_good_one_closes_it():
    world = World().start("s").send(e.AskRaised(ASK))
    world.at(5).read({"s": RUNNING}, asks_unread=frozenset({"s"}))
    assert list(world.state.asks) == ["a"]
    assert world.at(6).read({"s": RUNNING})
    assert not world.state.asks


def test_an_ask_that_is_still_listed_after_its_turn_stays_expired():
    world = (
        World().start("s").send(e.AskRaised(ASK)).at(5).send(e.TurnEnded("s", e.Outcome.CANCELLED))
    )
    world.at(20).start("s").at(30).read({"s": [e.TurnStarted("s", 20)]}, asks=[ASK])
    assert not world.state.asks


def test_an_answered_ask_is_not_revived_by_a_repeat():
    world = (
        World().start("s").send(e.AskRaised(ASK), e.AskClosed("a", Reply.ONCE), e.AskRaised(ASK))
    )
    world.at(5).read({"s": RUNNING}, asks=[ASK])
    assert not world.state.asks


def test_a_session_that_two_servers_list_belongs_to_the_one_that_runs_it():
    world = World().at(1)
    other, idle = world.add_server("two"), {"s": [e.SessionSeen("s"), e.TurnEnded("s", at=-50)]}
    world.read(idle)
    world.read({"s": RUNNING}, server=other)
    world.at(5).read(idle)
    assert (world.row("s")["server"], world.row("s")["running"]) == ("two", True)


def test_parent_cycles_and_endless_nesting_do_no_harm():
    world = World().start("a", "b").start("b", "a").start("self", "self")
    for depth in range(200):
        world.start(f"n{depth}", f"n{depth - 1}")
    assert len(world.rows()) == 203
    assert max(len(tree) for tree in world.trees()) <= MAX_DEPTH + 1
    assert "deeper than 32" in world.state.overflow


def test_finished_sessions_and_output_are_bounded_and_their_cost_is_kept():
    world = World().start("root")
    for n in range(MAX_FINISHED + 50):
        for event in (e.SessionSeen(f"c{n}", "root", cost=1), e.TurnEnded(f"c{n}", at=n)):
            from_stream.apply(world.state, world.server, event, 0)
    world.send(e.Progressed("root", "x" * 10_000_000))
    sessions.forget_oldest(world.state, 0)
    assert len(world.rows()) == MAX_FINISHED + 1
    assert "c49" not in world.state.sessions
    assert world.row("root")["cost"] == MAX_FINISHED + 50
    assert len(world.state.sessions["root"].output) == MAX_OUTPUT


def test_a_provider_that_reuses_call_ids_loses_no_ask():
    world = World().start("s").call("s", "call_0").at(1).send(e.CallEnded("s", "call_0", at=1))
    world.at(5).send(e.StepStarted("s", 5)).ask("s", "a", call="call_0").call("s", "call_0")
    first = [e.CallSeen("s", "call_0", at=0), e.CallEnded("s", "call_0", at=1)]
    replay = [*RUNNING, *first, e.StepStarted("s", 5), e.CallSeen("s", "call_0", at=5)]
    assert not world.at(9).read({"s": replay}, asks=[world.state.asks["a"].ask])
    assert list(world.send(*first).state.sessions["s"].turn.calls) == ["call_0"]
    assert list(world.state.asks) == ["a"]


def test_a_reading_from_before_the_clock_was_set_back_ends_nothing():
    world = World().at(100).start("s").send(e.AskRaised(ASK))
    assert not world.at(101).read({}, began=3700)
    assert world.status("s")[0] == "asking"


@pytest.mark.parametrize("closed_at", [100, 3700], ids=["skewed", "clock set back"])
def test_a_listed_ask_whose_call_runs_is_pending_whatever_the_clocks_say(closed_at):
    ask = Ask("a", "s", "bash", ("make",), call="c")
    world = World().at(closed_at - 1).start("s").send(e.AskRaised(ask))
    world.at(closed_at).read({})
    assert not world.state.asks
    world.at(109).row("s")
    told = [e.TurnStarted("s", 100.4), e.CallSeen("s", "c", "bash", at=100.5)]
    world.at(110).read({"s": told}, asks=[ask])
    assert world.status("s")[0] == "asking"
