import pytest

from tests.support.rows import ask_row, deadline_row, question_row, session_row, update
from unstick._core.api import requests as r
from unstick._core.api.board import Board
from unstick._notify.schedule import buttons

NOW = 1000.0
OFF = {"reason": "no", "install": None}


def causes(**rows):
    board = Board(since=NOW - 10)
    board.merge(update(**rows))
    return list(board.alerts(NOW).values())


def labels(cause):
    return [action.label for action in buttons(cause)]


def test_a_short_command_is_shown_whole_and_can_be_allowed():
    (cause,) = causes(asks=[ask_row(command="cat <in.txt >out.txt")])
    assert (cause.what, cause.where) == ("cat <in.txt >out.txt", "shop › Session ses_1")
    assert labels(cause) == ["Allow once", "Reject"]


@pytest.mark.parametrize(
    "changes",
    [
        {"command": "echo " + "x" * 116},
        {"command": "ls" + " " * 300 + "; rm -rf ~"},
        {"command": "ls\nrm -rf ~"},
        {"command": "ls \u202e; rm x"},
        {"truncated": True},
        {"detail": "read this first " * 9},
        {"permission": "external_directory", "subject": "tool"},
        {"sandbox": "may write to " + "/a/long/path" * 10},
        {"acts_in": "/elsewhere" * 12},
        {"command": "", "permission": "edit", "diff": "+x"},
        {"command": "", "questions": [question_row()]},
    ],
)
def test_allow_is_not_offered_unless_all_that_it_approves_is_visible(changes):
    (cause,) = causes(asks=[ask_row(**changes)])
    assert labels(cause) == ["Reject"]


def test_reject_says_what_it_takes_with_it():
    (cause,) = causes(asks=[ask_row(reject_takes=["a", "b"])])
    assert labels(cause)[-1] == "Reject this and 2 more"


def test_an_ask_that_needs_no_person_is_no_cause():
    decided = ask_row("a", decision={"reply": "once", "actor": "rule", "error": ""})
    assert not causes(asks=[decided, ask_row("b", held="waits for a sibling")])


def test_a_control_that_is_off_is_not_offered():
    stalled = session_row(
        state="stalled", off=dict.fromkeys(("cancel", "retry", "extend", "leave"), OFF)
    )
    assert [labels(c) for c in causes(asks=[ask_row(off=OFF)], sessions=[stalled])] == [[], []]


@pytest.mark.parametrize("need", ["deadline", None])
def test_a_deadline_is_told_when_it_is_on_the_shared_list(need):
    row = session_row(deadline=deadline_row(at=NOW + 20, enforced=True), needs_you=need)
    told = [(cause.title, labels(cause)) for cause in causes(sessions=[row])]
    assert told == (
        [("An agent runs out of time in 20s", ["+5m", "+30m", "Cancel"])] if need else []
    )


def test_only_runs_that_ended_since_the_start_are_news():
    found = causes(
        sessions=[
            session_row("old", state="failed", ended_at=NOW - 60),
            session_row("bad", state="failed", ended_at=NOW),
            session_row("good", state="idle", outcome="finished", ended_at=NOW),
            session_row("child", state="idle", outcome="finished", ended_at=NOW, parent_id="good"),
            session_row("stopped", state="idle", outcome="cancelled", ended_at=NOW),
        ]
    )
    assert [(cause.kind, cause.row["id"]) for cause in found] == [
        ("failed", "bad"),
        ("finished", "good"),
    ]


def test_losing_contact_casts_doubt_and_removal_resolves():
    board = Board(since=0)
    board.merge(update(sessions=[session_row(state="stalled")], asks=[ask_row()]))
    board.merge(update(sessions=[session_row(state="unknown")]))
    assert [cause.doubtful for cause in board.alerts(NOW).values()] == [True, True]
    board.merge(update(removed_sessions=["ses_1"], removed_asks=["per_1"]))
    assert not board.alerts(NOW)


TERMINAL = {"pid": 7, "tty": "/dev/pts/1", "multiplexer": "", "pane": "", "others": []}
TURN = "turn-of-ses_1"
TOKENS = {
    "name": "tokens",
    "used": 85,
    "limit": 100.0,
    "enforced": True,
    "description": "85 of 100",
    "kept": True,
}
YOUR_TURN = {"state": "idle", "outcome": "finished", "needs_you": "your_turn", "ended_at": NOW}


CANCEL, LEAVE = r.Cancel("ses_1", turn=TURN), r.LeaveIt("ses_1", TURN)
MORE, DISMISS = r.Extend("ses_1", 300, TURN), r.Dismiss("ses_1", TURN)
FAILED = {"state": "failed", "ended_at": NOW}


def retry(running):
    return r.RetrySession("ses_1", "", TURN, running)


@pytest.mark.parametrize(
    ("row", "title", "what", "requests"),
    [
        ({"state": "stalled"}, "has stalled", "Why", [retry(True), MORE, CANCEL]),
        ({"state": "looping"}, "in circles", "Why", [CANCEL, LEAVE, retry(True)]),
        (FAILED, "has failed", "Why", [retry(False), DISMISS]),
        (
            FAILED | {"cause": {"kind": "crashed", "error": "killed"}},
            "has crashed",
            "Killed",
            [retry(False), DISMISS],
        ),
        (
            {"needs_you": "deadline", "deadline": deadline_row()},
            "runs out of time",
            "Why\nThis step may take 10m in all.",
            [MORE, r.Extend("ses_1", 1800, TURN), CANCEL],
        ),
        (
            {"needs_you": "budget", "budgets": [TOKENS]},
            "budget",
            "85 of 100 tokens. The run is stopped at the limit.",
            [r.RaiseBudget("ses_1", tokens=200, turn=TURN), CANCEL, LEAVE],
        ),
        (
            YOUR_TURN | {"last_words": "Done.\nRedis or Postgres?", "marks": ["question"]},
            "asks you something",
            "Done.\nRedis or Postgres?",
            [DISMISS],
        ),
    ],
)
def test_each_need_is_told_with_remedies_bound_to_its_turn(row, title, what, requests):
    (cause,) = causes(sessions=[session_row(reason="why", terminal=TERMINAL, **row)])
    assert (title in cause.title, cause.what) == (True, what)
    assert [each for button in buttons(cause) for each in button.requests] == [
        *requests,
        r.GoTo("ses_1"),
    ]


def test_an_ask_shows_where_it_acts_and_its_replies_are_bound_to_its_digest():
    ask = ask_row(acts_in="/etc", sandbox="leaves the sandbox")
    (cause,) = causes(asks=[ask], sessions=[session_row(state="asking", terminal=TERMINAL)])
    assert cause.what == "git push\nActs in /etc\nSandbox: leaves the sandbox"
    assert [button.requests for button in buttons(cause)] == [
        (r.ReplyToAsk("per_1", "once", digest=ask["digest"]),),
        (r.ReplyToAsk("per_1", "reject", digest=ask["digest"]),),
        (r.GoTo("ses_1"),),
    ]


def test_long_last_words_keep_their_end_and_hide_nothing():
    (cause,) = causes(sessions=[session_row(**YOUR_TURN, last_words="so " * 300 + "\u202eWhich?")])
    assert len(cause.what) < 200 and cause.what.endswith("so ⟨U+202E⟩Which?\n(more text)")


def test_a_turn_that_was_dismissed_is_not_then_told_as_finished():
    board = Board(since=0)
    board.merge(update(sessions=[session_row(**YOUR_TURN)]))
    assert list(board.alerts(NOW)) == [("your_turn", "ses_1")]
    board.merge(update(sessions=[session_row(**YOUR_TURN | {"needs_you": None})]))
    assert not board.alerts(NOW)


def test_a_stall_still_stands_while_its_deadline_comes_first():
    row = session_row(state="stalled", needs_you="deadline", deadline=deadline_row())
    assert [cause.kind for cause in causes(sessions=[row])] == ["deadline", "stalled"]


def test_a_turns_limit_is_told_of_its_root_alone():
    near = {"needs_you": "deadline", "deadline": deadline_row(limit="turn", at=NOW - 1)}
    (cause,) = causes(sessions=[session_row("a", **near), session_row("b", parent_id="a", **near)])
    assert (cause.row["id"], cause.title) == ("a", "An agent is out of time")


def test_a_waiting_asks_cause_follows_its_content_and_its_session():
    board = Board(since=0)

    def cause_after(**rows):
        board.merge(update(**rows))
        return board.alerts(NOW)["ask", ask_row()["id"]]

    assert not cause_after(sessions=[session_row()], asks=[ask_row(command="ls")]).doubtful
    changed = cause_after(asks=[ask_row(command="rm x", digest="new")])
    assert (changed.what, buttons(changed)[0].requests[0].digest) == ("rm x", "new")
    assert cause_after(sessions=[session_row(state="unknown")]).doubtful
