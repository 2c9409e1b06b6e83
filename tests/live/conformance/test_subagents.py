"""A stuck subagent is told from its healthy neighbours, and can be dealt with alone."""

import pytest

from tests.live.bed.agent import Can
from tests.live.bed.script import Hang, Say, Stream, Subagent, Together
from tests.live.conformance.stage import requested, states, told
from tests.support.monitor import Containing
from unstick._core.api.requests import Cancel, Extend
from unstick._core.model.abilities import Ability

needs = pytest.mark.needs

MUTE = {"state": "stalled", "reason": Containing("no first token")}


@needs(Can.SUBAGENT, Ability.SEE_PROGRESS)
async def test_a_subagent_that_gets_only_keepalives_is_stalled_beside_a_working_neighbour(stage):
    hung = Subagent(Hang())
    parent, neighbour = await stage.start(hung), await stage.start(Stream())
    await requested(hung.script)
    m = await stage.watch()

    child = await m.session(parent_id=parent.id, **MUTE)
    assert child["deadline"]["owner"] == "unstick"
    assert child["directory"] == str(parent.directory)
    wanted = {child["id"]: "stalled", neighbour.id: "working"}
    if Can.AWAITED_SUBAGENT in stage.agent.can:
        wanted[parent.id] = "waiting"
    await m.until(lambda snapshot: wanted.items() <= states(snapshot).items())
    await m.session(parent.id, worst_below="stalled")


@needs(Can.SUBAGENT, Ability.SEE_PROGRESS)
async def test_extend_moves_the_countdown(stage):
    hung = Subagent(Hang())
    parent = await stage.start(hung)
    await requested(hung.script)
    m = await stage.watch()
    child = await m.session(parent_id=parent.id, **MUTE)

    await m.do(Extend(child["id"], 300))

    def deadline(snapshot):
        return next(r for r in snapshot["sessions"] if r["id"] == child["id"])["deadline"]["at"]

    moved = pytest.approx(child["deadline"]["at"] + 300, abs=30)  # news of its step may be late
    await m.until(lambda snapshot: deadline(snapshot) == moved)


@needs(Can.SUBAGENT, Ability.CANCEL_SUBAGENT)
async def test_cancel_stops_only_that_subagent_and_tells_its_parent_why(stage):
    hung, sibling = Subagent(Hang(), title="stuck"), Subagent(stream := Stream(), title="busy")
    parent = await stage.start(Together(hung, sibling))
    await requested(hung.script)
    await requested(sibling.script)
    m = await stage.watch()
    child = await m.session(parent_id=parent.id, title="stuck", state="stalled")

    await m.do(Cancel(child["id"], "it is going nowhere"))

    await m.session(child["id"], state="idle", outcome="cancelled")
    await m.session(parent_id=parent.id, title="busy", state="working")
    assert not sibling.script.hung_up.is_set()
    stream.release.set()
    for text in ("<task_error>", f"task_id: {child['id']}", "it is going nowhere"):
        await told(parent.script, text)
    await m.session(parent.id, state="idle", outcome="finished")


@needs(Can.RESUME_SUBAGENT, Ability.CANCEL_SUBAGENT)
async def test_a_cancelled_subagent_is_resumed_by_its_id(stage):
    hung, again = Subagent(Hang()), Subagent(stream := Stream(), Say())
    # A parent that does not wait for its subagent comes to its next move at once.
    parent = await stage.start(hung, gate := Hang(then=again))
    await requested(hung.script)
    m = await stage.watch()
    again.resume = (await m.session(parent_id=parent.id, state="stalled"))["id"]

    await m.do(Cancel(again.resume))
    gate.release.set()

    await m.session(again.resume, state="working", parent_id=parent.id)
    await told(again.script, hung.script.prompt)
    stream.release.set()
    await m.session(again.resume, outcome="finished")
    await m.session(parent.id, outcome="finished")


@needs(Can.NESTED_SUBAGENT, Ability.CANCEL_TURN, Ability.CANCEL_SUBAGENT)
async def test_cancelling_a_root_ends_its_whole_tree(stage):
    deepest = Subagent(Hang(), title="deepest")
    root = await stage.start(Subagent(deepest, Hang(), title="middle"), Hang())
    await requested(deepest.script)
    m = await stage.watch()
    middle = await m.session(parent_id=root.id, running=True)
    leaf = await m.session(parent_id=middle["id"], state="stalled")

    await m.do(Cancel(root.id))

    for session in (root.id, middle["id"], leaf["id"]):
        await m.session(session, state="idle", outcome="cancelled")
