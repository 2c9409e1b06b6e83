import pytest

from tests.support.world import World
from unstick._core.model import events as e
from unstick._core.model.abilities import Ability, Unavailable

SHELL = e.CallKind.SHELL


def test_each_session_has_its_own_state_and_a_parent_wears_a_badge():
    world = World().start("root").spawn("root", "explore API").start("neighbour")
    world.at(250).send(e.Progressed("neighbour", "text"))
    assert world.status("explore API") == ("stalled", "no first token for 4m 10s")
    assert world.status("root") == ("waiting", 'waiting for "explore API"')
    assert world.status("neighbour") == ("working", "writing")
    assert world.row("root")["worst_below"] == "stalled"
    assert world.send(e.Progressed("explore API", thinking=True)).status("explore API") == (
        "working",
        "thinking",
    )


@pytest.mark.parametrize(
    ("cpu", "status"),
    [
        (0.3, ("stalled", "no output and no CPU for 3m from `sudo make`, last line `Password:`")),
        (90, ("working", "running `sudo make`")),
    ],
)
def test_cpu_is_progress(cpu, status):
    world = (
        World()
        .start("s")
        .call("s", "c", "bash", SHELL, summary="sudo make", output="a\r\n\x1b[1mPassword: ")
    )
    world.at(180).send(e.CallSeen("s", "c", output="a\r\n\x1b[1mPassword: "))
    world.send(e.ProcessesSampled("s", "c", (e.Process(1, 0, cpu_percent=cpu),), active=cpu > 2))
    assert world.status("s") == status


def test_a_parent_whose_subagent_has_ended_without_waking_it_stalls():
    world = World().start("root").spawn("root", "child")
    world.at(500).send(e.TurnEnded("child"))
    assert world.at(600).status("root")[0] == "working"
    assert world.at(620).status("root")[0] == "stalled"


def test_waiting_for_a_person_is_not_silence():
    world = World().start("s").ask("s", "a", "git push")
    assert world.at(900).status("s") == ("asking", "wants to run `git push`")
    assert world.send(e.AskClosed("a")).status("s")[0] == "working"


def repeat(world, results):
    for result in results:
        world.at(world.now + 1).send(e.StepStarted("s"))
        call = f"c{world.now}"
        world.call("s", call, "grep", summary="foo", arguments={"q": "foo"}).send(
            e.CallEnded("s", call, result)
        )
    return world


def test_the_same_call_and_result_five_times_is_a_loop():
    assert repeat(World().start("s"), "xxxx").status("s")[0] == "working"
    assert repeat(World().start("s"), "xxxyxxxx").status("s")[0] == "working"
    world = repeat(World().start("s"), "x" * 12)
    assert world.status("s") == ("looping", "ran `grep foo` 12 times")
    assert world.call("s", "new", "read", arguments={"f": 1}).status("s")[0] == "working"


@pytest.mark.parametrize(
    ("times", "state"), [((1, 100, 200), "looping"), ((1, 200, 400), "working")]
)
def test_three_compactions_in_five_minutes_are_a_loop(times, state):
    world = World().start("s")
    for at in times:
        world.at(at).send(e.Compacted("s"), e.Progressed("s"))
    assert world.status("s")[0] == state


def test_a_retry_counts_down_and_a_hang_after_it_is_a_stall():
    world = World().start("s").send(e.RetryScheduled("s", 2, 3600, "rate limited"))
    assert world.at(120).status("s") == ("retrying", "rate limited, attempt 2 in 58m")
    assert world.at(3730).status("s") == ("stalled", "no first token for 2m 10s")


@pytest.mark.parametrize(
    ("outcome", "error", "status"),
    [
        (e.Outcome.FINISHED, "", ("idle", "finished")),
        (e.Outcome.CANCELLED, "", ("idle", "cancelled")),
        (e.Outcome.INTERRUPTED, "", ("failed", "interrupted by a restart")),
        (e.Outcome.FAILED, "", ("failed", "ended without an answer")),
        (e.Outcome.FAILED, "400\x1b[2J\ud83d", ("failed", "400⟨U+001B⟩[2J\ufffd")),
    ],
)
def test_an_ended_turn_says_how(outcome, error, status):
    assert World().start("s").send(e.TurnEnded("s", outcome, error)).status("s") == status


def test_a_lost_server_is_not_a_quiet_agent():
    world = World().at(1).start("s")
    world.server.contact = "lost"
    assert world.at(401).status("s") == ("unknown", "last seen 6m 40s ago")
    assert world.row("s")["deadline"] is None


def test_a_runtime_that_shows_no_progress_is_never_called_stalled():
    world = World(lacks={Ability.SEE_PROGRESS: Unavailable("no plugin")}).start("s").at(9000)
    assert world.status("s") == ("working", "busy; no plugin")
    assert world.deadlines("s") == {}
