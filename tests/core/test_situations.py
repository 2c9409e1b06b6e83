"""What waits, hangs or goes on outside a plain turn of steps and calls."""

import pytest

from tests.support.world import World
from unstick._adapters.ask_builders import plan_ask, question_ask, terminal_only_ask
from unstick._core.api.needs_you import needs_you
from unstick._core.commands import CancelSession
from unstick._core.model import events as e
from unstick._core.model.asks import Question
from unstick._core.model.facts import GraceGiven, Tidied
from unstick._core.model.size_caps import MAX_FINISHED
from unstick._core.update import from_stream

SHELL = e.CallKind.SHELL


def need(world, session="s"):
    return world.row(session)["needs_you"]


def test_a_command_that_outlives_its_turn_is_shown_stalls_and_holds_back_your_turn():
    world = World().start("s").call("s", "c", "bash", SHELL, summary="tail -f log")
    world.at(3).send(e.CallSeen("s", "c", detached=True), e.TurnEnded("s"))
    assert (world.status("s"), need(world)) == (
        ("waiting", "running `tail -f log` in the background"),
        None,
    )
    world.at(100).send(e.CallSeen("s", "c", output="Overwrite? [y/N]"))
    assert world.at(219).status("s")[0] == "waiting"
    row = world.at(220).row("s")
    assert (row["needs_you"], row["command"], "stop_command" in row["off"]) == (
        "stalled",
        "tail -f log",
        False,
    )
    assert "Overwrite? [y/N]" in row["reason"]
    assert need(world.send(e.CallEnded("s", "c"))) == "your_turn"


def test_a_poll_keeps_a_detached_command_only_while_it_tells_of_it():
    replay = [
        e.TurnStarted("s", 0),
        e.CallSeen("s", "c", "bash", SHELL, 1, "serve", detached=True),
        e.TurnEnded("s", at=2),
    ]
    world = World().at(2).send(*replay).at(50)
    world.read({"s": replay})
    assert world.row("s")["quiet_s"] == 48
    world.read({"s": [replay[0], replay[2]]})
    assert world.status("s") == ("idle", "finished")


def test_a_question_is_not_hidden_by_a_server_in_the_background():
    world = World().start("s").send(e.CallSeen("s", "c", "bash", SHELL, detached=True))
    assert need(world.send(e.Said("s", "Redis or **Postgres?**"), e.TurnEnded("s"))) == "your_turn"


@pytest.mark.parametrize(("kind", "later"), [(SHELL, "your_turn"), (e.CallKind.WAIT, None)])
def test_what_was_left_running_on_purpose_never_stalls_but_hides_nothing(kind, later):
    left = e.CallSeen("s", "c", "bash", kind, summary="serve", background=True, detached=True)
    world = World().start("s").send(left, e.Said("s", "It is up."), e.TurnEnded("s"))
    assert [(world.at(now).status("s")[0], need(world)) for now in (119, 120)] == [
        ("waiting", None),
        ("waiting", later),
    ]


def test_a_phase_is_named_healthy_or_hung_and_ends_with_the_next_step():
    world = World().start("s").send(e.PhaseChanged("s", "compacting its context"))
    assert world.status("s") == ("working", "compacting its context")
    assert world.at(120).status("s") == (
        "stalled",
        "no progress for 2m while compacting its context",
    )
    assert world.send(e.StepStarted("s")).status("s") == ("working", "waiting for the first token")


def test_silence_that_cannot_be_seen_is_a_stall_only_past_the_step_limit():
    world = World().start("s").send(e.PhaseChanged("s", "writing a call to `write`", visible=False))
    assert world.at(599).status("s") == (
        "working",
        "writing a call to `write`; its progress cannot be seen",
    )
    assert world.at(600).status("s")[0] == "stalled"


def test_a_phase_that_becomes_visible_under_the_same_name_stalls_from_then_on():
    world = World().start("s").send(e.PhaseChanged("s", "compacting", visible=False))
    world.at(200).send(e.PhaseChanged("s", "compacting"))
    world.at(300).send(e.PhaseChanged("s", "compacting"))  # told again, which is no progress
    assert [world.at(now).status("s")[0] for now in (319, 320)] == ["working", "stalled"]


def test_a_phase_that_goes_out_of_sight_under_the_same_name_is_no_stall():
    world = World().start("s").send(e.PhaseChanged("s", "compacting"))
    world.at(5).send(e.PhaseChanged("s", "compacting", visible=False))
    assert world.at(300).status("s") == ("working", "compacting; its progress cannot be seen")


def test_silence_counts_only_from_when_it_could_be_observed():
    world = World().at(500)
    world.read({"s": [e.TurnStarted("s", 0), e.StepStarted("s", 0), e.SilenceUnproven("s")]})
    assert [world.at(now).status("s")[0] for now in (500, 619, 620)] == [
        "working",
        "working",
        "stalled",
    ]


def test_a_retry_of_unknown_length_pauses_the_clocks_and_shows_no_countdown():
    world = World("enforce = true\n[limits]\nstep = 10\nstall = 5").start("s")
    world.at(1).send(e.RetryScheduled("s", 1, 66, "429", at_the_latest=True)).at(55)
    assert (world.status("s"), world.row("s")["retry_at"]) == (("retrying", "429, attempt 1"), None)
    assert world.commands() == []
    assert world.send(e.StepStarted("s")).at(60).status("s")[0] == "stalled"


@pytest.mark.parametrize(
    ("ask", "reason"),
    [
        (plan_ask("a", "s", "1. Do it", standalone=True), "wants its plan approved"),
        (
            terminal_only_ask("a", "s", "look there", title="Trust it?", standalone=True),
            "asks: Trust it?",
        ),
    ],
)
def test_an_ask_can_wait_with_no_turn_and_no_policy_approves_it(ask, reason):
    world = World('[asks]\npolicy = "allow"').send(e.AskRaised(ask)).at(10)
    world.read({"s": [e.SessionSeen("s")]}, asks=[ask])
    assert (world.status("s"), need(world), world.row("s")["running"]) == (
        ("asking", reason),
        "ask",
        False,
    )
    assert world.commands() == []


def test_a_question_that_blocks_nothing_pauses_no_clock_and_outlives_its_turn():
    ask = question_ask("a", "s", [Question("Which?")], standalone=True, blocks=False)
    world = World().start("s").send(e.AskRaised(ask)).at(100)
    assert (world.status("s")[0], need(world), world.deadlines("s")["step"]) == (
        "working",
        "ask",
        600,
    )
    assert world.send(e.TurnEnded("s")).status("s")[0] == "asking"


def goal(world, answers):
    for answer in answers:
        world.at(world.now + 1).send(e.TurnStarted("s", by_agent=True), e.Said("s", answer))
        world.send(e.TurnEnded("s", resumes=True))
    return world


def test_one_answer_turn_after_turn_is_a_loop_within_one_run():
    world = goal(World("enforce = true\n[budget]\nrepeats = 8"), "abcdefgh")
    assert (world.status("s")[0], need(world)) == ("working", None)
    assert (goal(world, "x" * 5).status("s")[0], need(world), world.commands()) == (
        "looping",
        "looping",
        [],
    )
    assert goal(world, "xxx").commands() == [
        CancelSession(
            "s",
            "over budget, 8 of 8 repeats (budget.repeats): "
            "it gave the same answer 8 turns running: `x`",
            actor="budget",
        )
    ]
    assert len(world.state.unsaved_runs) == 1
    assert world.complete(world.commands()[0]).status("s")[0] == "failed"


def test_the_turn_limit_spans_the_rounds_of_a_goal_but_not_a_later_wake_up():
    world = World("[limits]\nturn = 100").start("s").send(e.TurnEnded("s", resumes=True))
    goal(world, "abc").at(10).send(e.TurnStarted("s", by_agent=True))
    assert world.deadlines("s")["turn"] == 100
    world.send(e.TurnEnded("s")).at(500).send(e.TurnStarted("s", by_agent=True))
    assert world.deadlines("s")["turn"] == 600


def test_a_looping_subagent_is_stopped_alone():
    world = World("enforce = true\n[budget]\nrepeats = 3").start("s").spawn("s", "child")
    for call in "abc":
        world.call("child", call, arguments={"path": "x"}).send(e.CallEnded("child", call, "same"))
    assert [command.session for command in world.commands()] == ["child"]


def test_a_cost_that_is_not_reported_is_never_taken_for_nothing():
    world = (
        World("enforce = true\n[budget]\ncost = 5").start("s").send(e.SessionSeen("s", tokens=10))
    )
    row = world.row("s")
    assert (row["cost_known"], row["cost_per_minute"]) == (False, None)
    assert world.at(120).send(e.SessionSeen("s", cost=3)).row("s")["cost_per_minute"] == 1.5


def test_what_an_old_session_spent_before_unstick_saw_it_is_not_charged_to_its_run():
    world = World("enforce = true\n[budget]\ncost = 5").at(100)
    world.read({"s": [e.SessionSeen("s", cost=50), e.TurnStarted("s", 90)]})
    assert world.commands() == []
    assert world.send(e.SessionSeen("s", cost=55)).commands()


def test_the_list_is_in_order_of_urgency():
    world = World("enforce = true\n[limits]\nstep = 200\n[budget]\ntokens = 10")
    world.start("deadline").at(30).start("stalled").at(180)
    for session in ("your_turn", "failed", "budget", "looping", "healthy"):
        world.start(session)
    world.send(e.TurnEnded("your_turn"), e.TurnEnded("failed", e.Outcome.FAILED))
    world.send(
        e.SessionSeen("budget", tokens=8), *(e.Compacted("looping", at) for at in (170, 171, 172))
    )
    listed = needs_you(world.rows().values(), [])
    assert [each.name for each in listed] == [each.id for each in listed]
    assert [each.name for each in listed] == [
        "deadline",
        "budget",
        "stalled",
        "looping",
        "failed",
        "your_turn",
    ]


def test_finished_sessions_are_bounded_and_those_that_need_a_person_leave_last():
    world = World().start("failed").send(e.TurnEnded("failed", e.Outcome.FAILED))
    for n in range(MAX_FINISHED + 1):
        session = f"s{n}"
        for event in (
            e.SessionSeen(session, attended=n < MAX_FINISHED),
            e.TurnStarted(session),
            e.TurnEnded(session),
        ):
            from_stream.apply(world.state, world.server, event, n + 1)
    world.at(MAX_FINISHED + 2).rows()
    kept = world.apply(Tidied()).rows()
    assert (len(kept), "failed" in kept, "s0" in kept, "s1" in kept) == (
        MAX_FINISHED,
        True,
        False,
        True,
    )


def test_sleep_is_not_silence():
    world = World().start("s").send(e.Progressed("s", "hello"))
    world.at(8 * 3600).apply(GraceGiven(slept=8 * 3600))
    assert world.status("s")[0] == "working", world.status("s")


def rounds(world, count):
    for n in range(count):
        world.at(10 * n).send(
            e.TurnStarted("s", world.now, by_agent=n > 0), e.Said("s", "Waiting.", world.now)
        )
        world.at(10 * n + 5).send(e.TurnEnded("s", at=world.now, resumes=True))


def test_new_work_ends_a_loop_of_answers():
    world = World()
    rounds(world, 5)
    world.at(60).send(e.TurnStarted("s", 60, by_agent=True))
    for n in range(20):
        world.at(61 + n).call("s", f"c{n}", arguments={"n": n}).send(
            e.CallEnded("s", f"c{n}", str(n))
        )
    assert world.status("s")[0] == "working", world.status("s")


def test_a_persons_prompt_that_only_a_poll_brings_has_a_fresh_repeat_budget():
    world = World("enforce = true\n[budget]\nrepeats = 3\n")
    world.state.budget_from = -1e9
    rounds(world, 3)
    (stop,) = world.commands()
    world.complete(stop)
    world.at(500).read(
        {"s": [e.SessionSeen("s"), e.TurnStarted("s", 495), e.StepStarted("s", 495)]}
    )
    assert world.commands() == []


def test_subagents_count_after_the_clock_is_set_back():
    world = World("enforce = true\n[budget]\nsubagents = 3\n")
    world.at(10_000).start("s")
    world.at(6_400).apply(GraceGiven()).trees()
    for n in range(10):
        world.at(6_500 + n).spawn("s", f"k{n}")
    assert world.state.sessions["s"].run.subagents == 10
