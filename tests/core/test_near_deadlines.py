"""When a deadline joins the Needs you list."""

import pytest

from tests.support.rows import deadline_row
from tests.support.world import World
from unstick._core.attention import needs
from unstick._core.diagnosis import Diagnosis
from unstick._core.model import events as e

NOW = 1000.0


@pytest.mark.parametrize(
    ("left", "changes", "listed"),
    [
        (30, {}, True),
        (31, {}, False),
        (-1, {}, True),
        (-5, {"owner": "runtime"}, False),
        (20, {"enforced": False}, False),
        (20, {"paused": True}, False),
        (19, {"limit": "call", "total_s": 20}, False),
        (10, {"limit": "call", "total_s": 20}, True),
    ],
)
def test_only_a_near_deadline_that_will_end_work_needs_you(left, changes, listed):
    state = World().start("s").state
    deadline = deadline_row(**{"at": NOW + left, "enforced": True} | changes)
    found = needs(state, state.sessions["s"], Diagnosis("working", ""), deadline, [], NOW)
    assert list(found) == (["deadline"] if listed else [])


def test_the_cap_of_a_wait_is_a_normal_return():
    timer = e.Timer(started=0, ends_at=300, movable=True)
    world = World("enforce = true").start("s")
    row = world.call("s", "c", "wait", e.CallKind.WAIT, timeout=300, timer=timer).at(290).row("s")
    assert (row["deadline"]["limit"], row["needs_you"]) == ("wait", None)
