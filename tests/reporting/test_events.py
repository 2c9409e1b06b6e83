"""A reported session as events."""

from unittest import mock

from unstick._adapters.reporting.events import account, news
from unstick._adapters.reporting.reports import Call, Session, Spent, Step, Turn, Words
from unstick._core.model.events import (
    CallEnded,
    CallKind,
    CallSeen,
    Compacted,
    Outcome,
    Progressed,
    Said,
    SessionSeen,
    StepStarted,
    TurnEnded,
    TurnStarted,
)


def test_an_account_is_in_order_and_a_step_follows_the_call_that_ended_with_it():
    call = Call("c", "Bash", 2.0, ended=3.0)
    state = Session("s", turn=Turn(1.0, 4.0), steps=[Step(1, 1.0), Step(2, 3.0)], calls=[call])

    kinds = [SessionSeen, TurnStarted, StepStarted, CallSeen, CallEnded, StepStarted, TurnEnded]
    assert [type(event) for event in account(state)] == kinds


def test_news_is_only_what_changed_and_carries_the_new_text():
    old = Session("s", turn=Turn(1.0), progressed=2.0, text="one ")
    new = Session("s", turn=Turn(1.0), progressed=3.0, text="two")

    assert news(old, new) == [Progressed("s", "two", at=3.0)]
    assert news(new, Session("s", turn=Turn(1.0), progressed=3.0)) == []


def test_a_turn_that_ended_between_two_reports_is_ended_first():
    new = Session("s", turn=Turn(6.0), previous=Turn(1.0, 5.0, Outcome.CANCELLED))
    new.said = Words("Stuck", 4.0)

    assert news(Session("s", turn=Turn(1.0)), new) == [
        Said("s", "Stuck", 4.0),
        TurnEnded("s", Outcome.CANCELLED, at=5.0),
        TurnStarted("s", 6.0),
    ]


def test_a_compaction_belongs_to_its_own_turn():
    assert Compacted("s", 2.0) in account(Session("s", turn=Turn(1.0), compacted=2.0))
    assert Compacted("s", 2.0) not in account(Session("s", turn=Turn(3.0), compacted=2.0))


def test_a_detached_command_is_told_of_while_idle_and_before_its_turn_ends():
    def idle(ended):
        call = Call("b", "Bash", 2.0, summary="tail -f log", detached=True, ended=ended)
        return Session("s", turn=Turn(1.0, 4.0), calls=[call])

    command, end = news(Session("s", turn=Turn(1.0)), idle(None))
    assert (command.detached, command.summary, type(end)) == (True, "tail -f log", TurnEnded)
    assert command in account(idle(None))
    assert news(idle(None), idle(9.0)) == [CallEnded("s", "b", at=9.0)]


def test_a_turn_is_charged_from_its_start_and_a_first_one_from_nothing():
    def start(**turns):
        return news(None, Session("s", tokens=900, **turns))[1].spent_before

    assert start(turn=Turn(3.0, spent_before=Spent(0.5, 200))) == (0.5, 200)
    assert start(turn=Turn(3.0)) == (0, 0)
    assert start(turn=Turn(3.0), previous=Turn(1.0, 2.0)) is None


def test_a_turn_that_began_and_ended_between_two_reports_is_told():
    new = Session("s", turn=Turn(6.0), previous=Turn(3.0, 5.0, Outcome.FAILED))

    assert news(Session("s", turn=Turn(1.0)), new) == [
        TurnEnded("s", at=3.0),
        TurnStarted("s", 3.0),
        TurnEnded("s", Outcome.FAILED, at=5.0),
        TurnStarted("s", 6.0),
    ]


def test_a_call_of_the_wait_tool_is_a_wait():
    call = Call("c", "unstick_wait", 2.0, arguments={"seconds": 60, "reason": "CI"})

    (seen,) = news(Session("s", turn=Turn(1.0)), Session("s", turn=Turn(1.0), calls=[call]))

    assert (seen.kind, seen.timeout, seen.summary) == (CallKind.WAIT, 60, "CI")


def test_each_call_of_a_repeated_report_is_compared_once():
    def state(progressed):
        calls = [Call(str(number), "fetch", 2.0) for number in range(300)]
        return Session("s", turn=Turn(1.0), calls=calls, progressed=progressed)

    with mock.patch.object(CallSeen, "__eq__", autospec=True, side_effect=CallSeen.__eq__) as same:
        assert news(state(3.0), state(4.0)) == [Progressed("s", at=4.0)]

    assert same.call_count == 300
