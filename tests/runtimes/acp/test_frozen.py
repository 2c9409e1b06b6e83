"""The proxy answers polls by itself, so they say nothing of whether its agent is frozen."""

import pytest

from tests.support.world import World
from unstick._core.model.blocked import Halt
from unstick._core.model.facts import AgentSampled, Polled


@pytest.mark.parametrize(("by_proxy", "cause"), [(True, "frozen"), (False, "model")])
def test_a_spinning_agent_is_frozen_though_its_proxy_answers(by_proxy, cause):
    world = World()
    world.server = world.add_server("one", second_hand=by_proxy)
    world.start("s").apply(AgentSampled("one", Halt("spinning", 7, 0)))
    world.at(65).apply(Polled("one", "", missed=False))
    assert world.at(70).row("s")["cause"]["kind"] == cause
