import pytest

from tests.support.causes import cause_row
from tests.support.rows import ask_row, deadline_row, question_row, session_row, update
from unstick._core.api import requests as r
from unstick._phone.messages import Items

SECRET = "hunter2"
BUDGET = {"name": "cost", "used": 4.5, "limit": 5, "enforced": True, "description": SECRET}
BUDGET |= {"kept": True, "basis": "reported"}


def items(*, allow, started=0, **rows):
    known = Items(started)
    known.merge(update(**rows))
    return list(known.now(100, allow=allow).values())


def message(*, allow, **rows):
    (item,) = items(allow=allow, **rows)
    return item.message


def labels(message):
    return [button.label for button in message.buttons]


def needing(kind, **changes):
    facts = {"title": SECRET, "reason": SECRET, "last_words": SECRET, "turn": "t1", "off": {}}
    facts |= {"deadline": deadline_row(description=SECRET), "budgets": [BUDGET]}
    return session_row(needs_you=kind, needs_you_at=50, directory="/code/shop", **facts | changes)


def asking(*questions):
    return ask_row(command="", kind="question", subject="question", questions=list(questions))


@pytest.mark.parametrize(
    ("kind", "by_default", "with_allow"),
    [
        ("stalled", ["Retry", "More time", "Cancel"], None),
        ("deadline", ["+5m", "+30m", "Stop command"], None),
        ("looping", ["Cancel", "Leave it", "Retry"], None),
        ("budget", ["Cancel", "Leave it"], ["Double the budget", "Cancel", "Leave it"]),
        ("failed", ["Retry", "Dismiss"], None),
        ("your_turn", ["Dismiss"], None),
    ],
)
def test_a_session_is_offered_remedies_for_its_turn(kind, by_default, with_allow):
    plain, full = (message(allow=allow, sessions=[needing(kind)]) for allow in (False, True))
    assert (labels(plain), labels(full)) == (by_default, with_allow or by_default)
    assert {button.request.turn for button in full.buttons if button.name != "stop"} == {"t1"}
    assert plain.body == "shop"
    assert SECRET not in plain.title
    assert SECRET in full.body


def test_no_button_is_offered_that_cannot_work_or_cannot_be_bound():
    off = {"retry": {"reason": "", "install": None}}
    no_retry = needing("stalled", off=off | {"extend": off["retry"]})
    assert labels(message(allow=True, sessions=[no_retry])) == ["Cancel", "Leave it"]
    assert labels(message(allow=True, sessions=[needing("stalled", turn=None)])) == []
    assert labels(message(allow=True, asks=[ask_row(off=off["retry"])])) == []


def test_a_stall_near_its_deadline_is_one_message():
    assert "time" in message(allow=False, sessions=[needing("deadline", state="stalled")]).title


def test_only_what_had_ended_before_the_start_is_old():
    rows = [needing("stalled", id="a"), needing("failed", id="b")]
    assert [item.old for item in items(allow=False, started=60, sessions=rows)] == [False, True]


@pytest.mark.parametrize("ask", [ask_row(command=SECRET), asking(question_row(SECRET, [SECRET]))])
def test_by_default_an_ask_shows_nothing_and_can_only_be_rejected(ask):
    plain = message(allow=False, asks=[ask | {"ancestry": [SECRET]}])
    assert SECRET not in repr(plain)
    assert labels(plain) == ["Reject"]


@pytest.mark.parametrize(
    "changes",
    [
        {"command": "echo " + "x" * 200},
        {"command": "ls\nrm -rf ~"},
        {"command": "ls \u202e"},
        {"truncated": True},
        {"subject": "edit", "diff": "+x"},
    ],
)
def test_what_is_not_shown_whole_cannot_be_allowed(changes):
    assert labels(message(allow=True, asks=[ask_row(**changes)])) == ["Reject"]


def test_a_short_question_has_a_button_for_each_option():
    ask = asking(question_row("Which?", ("Reject", "B")))
    told = message(allow=True, asks=[ask])
    assert labels(told) == ["1. Reject", "2. B", "Reject"]
    assert told.buttons[1].request == r.AnswerAsk(ask["id"], (("B",),), ask["digest"])
    three = asking(question_row(options="ABC"))
    assert labels(message(allow=True, asks=[three])) == ["1. A", "2. B", "3. C"]


@pytest.mark.parametrize(
    "questions",
    [
        [question_row(options="ABCD")],
        [question_row(options=())],
        [question_row(multiple=True)],
        [question_row("Why? " * 100)],
        [question_row(), question_row()],
    ],
)
def test_any_other_question_can_only_be_rejected(questions):
    assert labels(message(allow=True, asks=[asking(*questions)])) == ["Reject"]


def test_a_run_that_was_stopped_at_its_budget_is_retried_only_with_allow():
    cause = {
        "kind": "budget",
        "why": "$5 of $5",
        "settings": [],
        "then": "rest",
        "attempt": 1,
        "retry_at": None,
    }
    rows = [needing("failed", state="failed", cause=cause)]
    assert labels(message(allow=False, sessions=rows)) == ["Dismiss"]
    assert labels(message(allow=True, sessions=rows)) == ["Retry", "Dismiss"]


def test_by_default_a_message_names_neither_the_cause_nor_the_branch():
    rows = [needing("stalled", state="stalled", cause=cause_row("input", command=SECRET))]
    plain, full = (message(allow=allow, sessions=rows) for allow in (False, True))
    assert (plain.title, plain.body) == ("An agent has stalled", "shop")
    assert (full.title, SECRET in full.body) == (f"{plain.title}: waiting for a keyboard", True)
    assert labels(plain) == labels(full) == ["Stop and tell it", "More time", "Leave it"]
