from dataclasses import fields

from tests.support.world import World
from unstick._core.model import events as e
from unstick._core.model.turn import Turn
from unstick._core.update.merge_turn import RULES, STREAMS_OWN


def test_each_field_of_a_turn_has_one_merge_rule():
    named = [*STREAMS_OWN, *(name for names in RULES.values() for name in names)]
    assert sorted(named) == sorted(field.name for field in fields(Turn))


def test_a_poll_that_is_ahead_of_the_stream_does_not_shorten_a_loop():
    def one_round(n):
        call = e.CallSeen("s", f"c{n}", "grep", at=n, arguments={"q": "x"})
        return [e.StepStarted("s", n), call, e.CallEnded("s", f"c{n}", "no match", n)]

    world = World().start("s")
    world.read({"s": [e.TurnStarted("s", 0)]})
    for n in range(2, 26, 2):
        world.at(n).send(*one_round(n))
    replay = [e.TurnStarted("s", 0), *one_round(22), *one_round(24), e.StepStarted("s", 30)]
    world.at(30).read({"s": replay})
    assert world.row("s")["cause"]["count"] == 12
