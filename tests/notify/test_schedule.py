from tests.support.rows import ask_row, deadline_row, session_row
from unstick._core.api.board import AskAlert, SessionAlert
from unstick._core.api.requests import Extend
from unstick._notify.schedule import AlertButton, DesktopPlan, away_message, still_offered


def cause(id, kind="ask", doubtful=False, **changes):
    if kind == "ask":
        return AskAlert(kind, doubtful, (), ask_row(id, f"rm {id}", **changes))
    row = session_row(id, turn="t", deadline=deadline_row(), **changes)
    return SessionAlert(kind, doubtful, (), row, 0)


def by_key(*causes):
    return {(each.kind, each.row["id"]): each for each in causes}


def step(plan, now, *causes, quiet=False, finished=False, focused=False):
    return plan.step(by_key(*causes), now, quiet=quiet, finished=finished, focused=focused)


def sent(plan, now, *causes, **options):
    """The notices once the causes have stood for a second."""
    return step(plan, now, *causes, **options)[0] + step(plan, now + 1, *causes, **options)[0]


def test_a_cause_is_told_once_withdrawn_when_over_and_told_again_if_it_returns():
    plan, stall = DesktopPlan(), cause("a", "stalled")
    (notice,) = sent(plan, 0, stall)
    assert not sent(plan, 50, cause("a", "stalled", reason="quiet for longer"))
    assert step(plan, 60) == ([], [notice.id])
    assert len(sent(plan, 70, stall)) == 1


def test_an_ask_that_is_answered_at_once_makes_no_noise():
    plan = DesktopPlan()
    assert step(plan, 0, cause("a")) == step(plan, 1) == ([], [])


def test_a_burst_is_one_notice_that_approves_nothing_and_lasts_until_all_are_over():
    plan, burst = DesktopPlan(), [cause(str(n)) for n in range(200)]
    (group,) = sent(plan, 0, *burst)
    assert group.title == "200 asks need you" and group.body.endswith("and 195 more")
    assert [action.label for action in group.actions] == ["Snooze 15m", "Show"]
    assert step(plan, 2, burst[7]) == ([], [])
    assert step(plan, 3) == ([], [group.id])


def test_a_steady_trickle_is_told_in_few_notices_and_nothing_is_left_out():
    plan, notices = DesktopPlan(), []
    for now in range(80):
        notices += step(plan, now, *(cause(str(n)) for n in range(min(now, 60))))[0]
    assert sorted(int(key[1]) for notice in notices for key in notice.keys) == list(range(60))
    assert len(notices) <= 11


def test_deadlines_in_a_group_can_be_extended_together():
    (group,) = sent(DesktopPlan(), 0, *(cause(name, "deadline") for name in "abcd"))
    assert group.actions[0] == AlertButton(
        "+5m each", tuple(Extend(name, 300, "t") for name in "abcd")
    )


def test_a_snooze_holds_back_only_what_still_stands_after_it():
    plan = DesktopPlan()
    assert not sent(plan, 0, cause("a"), cause("b"), quiet=True)
    assert [notice.keys for notice in sent(plan, 900, cause("b"))] == [{("ask", "b")}]


def test_nothing_is_told_on_stale_knowledge_nor_again_after_a_reconnect():
    plan = DesktopPlan()
    assert sent(plan, 0, cause("a"))
    assert not sent(plan, 20, cause("a", doubtful=True), cause("b", doubtful=True))
    assert [notice.keys for notice in sent(plan, 40, cause("a"), cause("b"))] == [{("ask", "b")}]


def test_finished_runs_are_told_only_from_when_that_is_asked_for():
    plan, old, new = DesktopPlan(), cause("old", "finished"), cause("new", "finished")
    assert not sent(plan, 0, old)
    assert [n.keys for n in sent(plan, 20, old, new, finished=True)] == [{("finished", "new")}]


def test_a_button_whose_reach_has_changed_is_no_longer_offered():
    ask = cause("a")
    (notice,) = sent(DesktopPlan(), 0, ask)
    wider = cause("a", reject_takes=["b", "c"])
    assert still_offered(notice, notice.actions[1], by_key(ask))
    assert not still_offered(notice, notice.actions[1], by_key(wider))
    assert not still_offered(notice, notice.actions[0], {})


def test_an_away_message_quotes_the_agent_only_when_asked_to():
    title = "An agent wants to run a command"
    plain = away_message([cause("x")], include_commands=False)
    assert plain == (f"Unstick: {title}", f"{title} (shop)")
    assert "rm x" in away_message([cause("x")], include_commands=True)[1]


def test_a_focused_window_silences_all_and_only_what_is_pressing_is_told_after_it():
    plan, standing = DesktopPlan(), (cause("a"), cause("b", "your_turn"), cause("c", "failed"))
    assert not sent(plan, 0, *standing, focused=True)
    assert [notice.keys for notice in sent(plan, 20, *standing)] == [{("ask", "a")}]


def test_your_turn_is_told_after_an_ask_and_does_not_stay_on_the_screen():
    notices = sent(DesktopPlan(), 0, cause("b", "your_turn"), cause("a"))
    assert [(*notice.keys, notice.lasting) for notice in notices] == [
        (("ask", "a"), True),
        (("your_turn", "b"), False),
    ]
