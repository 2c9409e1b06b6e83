"""The session tree: what a row says, and what its controls send."""

import time

import pytest
from PySide6.QtCore import Qt

from tests.support.qt import button, on_qt_loop, texts, until
from tests.support.rows import deadline_row, session_row
from tests.support.window import fed_window
from unstick._core.api.requests import Cancel, EndWait, Extend, RetrySession, SetPolicy, StopCommand
from unstick._core.model.config import Policy
from unstick._ui import actions
from unstick._ui.sessions.row_text import clock_of, look_of, spend_of

TURN = "turn-of-ses_1"


def stalled(id="ses_1", **changes):
    return session_row(id, state="stalled", deadline=deadline_row(), **changes)


@pytest.mark.parametrize(
    ("deadline", "text", "tone"),
    [
        ({"at": 161}, "2:41", "calm"),
        ({"at": 545}, "9m", "calm"),
        ({"at": 30}, "0:30", "soon"),
        ({"at": -50}, "overdue 0:50", "over"),
        ({"at": 90, "paused": True}, "paused", "still"),
        ({"at": 90, "owner": "runtime", "estimated": True}, "~1:30 fixed", "calm"),
        ({"at": -2, "limit": "wait"}, "0:00", "calm"),
    ],
)
def test_the_countdown(deadline, text, tone):
    clock = clock_of(session_row(deadline=deadline_row(**deadline)), 0, live=True)
    assert (clock.text, clock.tone) == (text, tone)


@on_qt_loop
async def test_a_subagent_sits_under_its_parent_and_its_countdown_ticks(tmp_path):
    parent = session_row("parent", state="waiting", worst_below="stalled")
    async with fed_window(tmp_path, sessions=[stalled(parent_id="parent"), parent]) as person:
        child = await person.row("ses_1", "stalled")
        assert child.above.look.badge == "stalled"
        before = child.clock.text
        await until(lambda: child.clock.text != before)


@pytest.mark.parametrize(
    "change",
    [
        {"reason": "another reason, and a longer one"},
        {"title": "Another title"},
        {"state": "working"},
        {"deadline": deadline_row(7200, paused=True)},
        {"deadline": None},
        {"cost": 1.5, "cost_known": True},
    ],
    ids=lambda change: next(iter(change)),
)
@on_qt_loop
async def test_repainting_only_what_changed_leaves_the_same_pixels(tmp_path, change):
    row = stalled()
    async with fed_window(tmp_path, sessions=[row]) as person:
        item, view = await person.row("ses_1", "stalled"), person.tree.viewport()

        def screen_is_current():
            area = person.tree.visualItemRect(item)
            place = area.translated(view.mapTo(person.window, view.rect().topLeft()))
            shown = view.screen().grabWindow(person.window.winId(), *place.getRect()).toImage()
            return shown == view.grab(area).toImage().convertToFormat(shown.format())

        first = item.clock
        await until(lambda: item.clock != first and screen_is_current())  # past the first paints
        before = item.look, item.clock, item.spend
        person.feed(sessions=[row | change])
        person.window.sync()
        assert (item.look, item.clock, item.spend) != before
        assert item.data(0, Qt.ItemDataRole.AccessibleTextRole) == item.look.spoken
        await until(screen_is_current)


@pytest.mark.parametrize(
    ("keys", "typed", "wanted"),
    [
        ("1", None, Extend("ses_1", 60, TURN)),
        ("E", None, Extend("ses_1", 300, TURN)),
        ("3", None, Extend("ses_1", 1800, TURN)),
        ("0", None, Extend("ses_1", None, TURN)),
        ("W", None, EndWait("ses_1", TURN)),
        ("Shift+E", "1h30m", Extend("ses_1", 5400, TURN)),
        ("C", "too slow", Cancel("ses_1", "too slow", TURN)),
        ("S", "", StopCommand("ses_1", "", "call_1")),
        ("T", "try again", RetrySession("ses_1", "try again", TURN, True)),
    ],
)
@on_qt_loop
async def test_keys_send_requests_bound_to_what_was_shown(tmp_path, keys, typed, wanted):
    async with fed_window(tmp_path, sessions=[stalled(off={}, call="call_1")]) as person:
        person.press("N", keys)
        if typed is not None:
            await person.dialog()
            person.feed(sessions=[session_row(off={}, turn="a healthy turn", call="call_2")])
            person.window.sync()
            person.type(typed)
            person.press("Return")
        assert await until(lambda: person.backend.submitted) == [wanted]


@on_qt_loop
async def test_the_rows_buttons_and_menus(tmp_path):
    async with fed_window(tmp_path, sessions=[stalled()]) as person:
        item = await person.row("ses_1", "stalled")
        await person.click_in_row(item, actions.EXTEND_5M)
        await person.click_in_row(item, actions.EXTEND_MENU)
        await person.pick("No limit")
        await person.click_in_row(item, actions.CANCEL)
        await person.confirm("Back")
        await person.click_in_row(item, actions.SESSION_MENU)
        await person.pick("Answer its asks")
        button(await person.dialog(), "Reject them").click()
        await person.confirm("Set policy")
        await until(lambda: len(person.backend.submitted) == 3)
        assert person.backend.submitted == [
            Extend("ses_1", 300, TURN),
            Extend("ses_1", None, TURN),
            SetPolicy("ses_1", Policy.DENY),
        ]


@on_qt_loop
async def test_a_bad_duration_is_named_and_nothing_is_sent(tmp_path):
    async with fed_window(tmp_path, sessions=[stalled()]) as person:
        person.press("N", "Shift+E")
        dialog = await person.dialog()
        person.type("soon")
        person.press("Return")
        assert "soon" in texts(dialog)
        assert not person.backend.submitted


@on_qt_loop
async def test_a_control_that_is_off_says_why_and_offers_the_plugin(tmp_path):
    off = {"extend": {"reason": "the timer is the agent's own", "install": "opencode"}}
    async with fed_window(tmp_path, sessions=[stalled(off=off)]) as person:
        await person.click_in_row(await person.row("ses_1", "stalled"), actions.EXTEND_5M)
        dialog = await person.dialog()
        assert "The timer is the agent's own" in texts(dialog)
        assert button(dialog, "Install…")
        assert not person.backend.submitted


@on_qt_loop
async def test_worktrees_are_grouped_under_their_repository_and_found_by_branch(tmp_path):
    def working_in(id, checkout, branch, **more):
        repo = {"name": "shop", "root": "/code/shop", "branch": branch, "checkout": checkout}
        return session_row(id, directory=checkout, repo=repo, **more)

    sessions = [working_in("a", "/code/shop", "main"), session_row("b", directory="/wt/1")]
    sessions.append(working_in("c", "/code/shop", "main", parent_id="a"))
    async with fed_window(tmp_path, sessions=sessions) as person:
        assert person.tree.topLevelItemCount() == 2
        person.feed(sessions=[working_in("b", "/wt/1", "fix/tax")])
        await until(lambda: person.tree.topLevelItemCount() == 1)
        await until(
            lambda: [person.tree.item(id).branch for id in "abc"] == ["main", "fix/tax", ""]
        )
        person.window.header.filter.setText("FIX/tax")
        await until(lambda: person.tree.item("b") and not person.tree.item("a"))


@pytest.mark.parametrize(
    ("left", "facts", "named"),
    [
        (500, {"enforced": True, "renews": False}, True),
        (500, {"enforced": False, "renews": False}, False),
        (500, {"enforced": True, "renews": True}, False),
        (200, {"enforced": True, "renews": True}, True),
    ],
)
@on_qt_loop
async def test_next_to_run_out_names_only_what_will_end(tmp_path, left, facts, named):
    row = session_row(deadline=deadline_row(left, total_s=600, **facts))
    async with fed_window(tmp_path, sessions=[row]) as person:
        assert ("Next to run out" in texts(person.window)) == named


@on_qt_loop
async def test_an_agent_that_is_still_open_stays_listed_by_its_latest_session(tmp_path):
    def idle(id, began, pid, attended=True):
        terminal = pid and {"pid": pid, "tty": "", "multiplexer": "", "pane": "", "others": []}
        times = {"started_at": began, "ended_at": began + 1, "state": "idle", "running": False}
        return session_row(id, terminal=terminal, attended=attended, **times)

    sessions = [idle("before", 1, 41), idle("shown", 2, 41), idle("beside", 1, 42)]
    sessions += [idle("editor", 1, None), idle("one-shot", 3, None, attended=False)]
    async with fed_window(tmp_path, sessions=sessions) as person:
        listed = [row["id"] for row in sessions if person.tree.item(row["id"])]
        assert listed == ["shown", "beside", "editor"]
        person.feed(sessions=[idle("beside", 1, 42, attended=False)])
        await until(lambda: button(person.window, "Show 3 finished"))


@on_qt_loop
async def test_finished_sessions_fold_away_and_the_filter_finds_them(tmp_path):
    old = session_row("old", title="Tidy CAFÉ", state="idle", ended_at=time.time() - 3600)
    async with fed_window(tmp_path, sessions=[old, session_row("new")]) as person:
        await person.row("new", "working")
        assert person.tree.item("old") is None
        person.press("F")
        await person.row("old", "idle")
        person.press("F", "/")
        person.type("tidy caf")
        await until(lambda: person.tree.item("old") and not person.tree.item("new"))
        person.press("Esc")
        await until(lambda: person.tree.item("new") and not person.tree.item("old"))


@on_qt_loop
async def test_rows_hold_still_under_the_pointer(tmp_path):
    async with fed_window(tmp_path, sessions=[session_row("above"), stalled("aimed")]) as person:
        aimed = await person.row("aimed", "stalled")
        box = person.tree.visualItemRect(aimed)
        await person.point_at(person.tree.viewport(), box.center())

        person.feed(removed_sessions=["above"], sessions=[session_row("new", directory="/a")])
        person.window.sync()

        assert person.tree.visualItemRect(aimed) == box
        person.point_away()
        await until(lambda: person.tree.item("new") and not person.tree.item("above"))


@pytest.mark.parametrize("keys", [["N"], ["N", "Shift+G"]], ids=["card", "row"])
@on_qt_loop
async def test_a_key_never_passes_to_the_neighbour_of_a_session_that_left(tmp_path, keys):
    async with fed_window(tmp_path, sessions=[stalled("a"), stalled("b")]) as person:
        person.press(*keys)
        person.feed(removed_sessions=["a"])
        person.window.sync()
        person.press("E")
        assert person.told == "Select a session first."


@on_qt_loop
async def test_a_parent_cycle_and_markup_do_no_harm(tmp_path):
    cycle = [stalled("a", parent_id="b", title="<b>x</b>\n\x1b[31m"), stalled("b", parent_id="a")]
    async with fed_window(tmp_path, sessions=cycle) as person:
        await person.row("b", "stalled")
        item = await person.row("a", "stalled")
        assert item.look.title == "<b>x</b> ⏎ ⟨U+001B⟩[31m"


def test_a_paused_clock_has_no_bar_to_grow_and_a_usage_limit_counts_down():
    assert clock_of(session_row(deadline=deadline_row(paused=True)), 0, live=True).filled is None
    limited = session_row(state="failed", resets_at=4000)
    assert [clock_of(limited, now, live=True).text for now in (0, 3950)] == [
        "resets 1h 6m",
        "resets 0:50",
    ]
    assert clock_of(limited, 4001, live=True) is None


def test_a_cancelled_turn_a_finished_one_and_your_turn_have_marks_of_their_own():
    ends = [{"outcome": "finished"}, {"outcome": "cancelled"}, {"needs_you": "your_turn"}]
    marks = [look_of(session_row(state="idle", **end), 0, live=True).mark for end in ends]
    assert marks == ["idle", "cancelled", "your_turn"]


@pytest.mark.parametrize(("quiet", "shown"), [(205, "for 3m"), (47, "for 40s"), (7, "for 7s")])
def test_a_silence_does_not_tick_each_second(quiet, shown):
    row = session_row(state="stalled", cause={"kind": "model", "token": "first", "since_at": 0})
    assert look_of(row, quiet, live=True).reason == f"no first token {shown}"


def budget(name, used, limit):
    facts = {"enforced": True, "kept": bool(used), "basis": "reported", "description": ""}
    return {"name": name, "used": used, "limit": limit} | facts


@pytest.mark.parametrize(
    ("changes", "shown"),
    [
        ({"cost": 1.5, "cost_per_minute": 0.25}, ("$1.50", None, "still", "$0.25/min")),
        ({"cost": 4.5, "budgets": [budget("cost", 4.5, 5)]}, ("$4.50", 36, "soon", "")),
        ({"budgets": [budget("tokens", 50, 100)], "cost_per_minute": 0}, ("50%", 20, "still", "")),
        ({"budgets": [budget("cost", 0, 5)]}, None),
        ({"cost": 3, "cost_known": False, "cost_per_minute": 1}, None),
    ],
)
def test_spend_is_shown_only_where_it_is_known(changes, shown):
    gauge = spend_of(session_row(**changes))
    assert (gauge and (gauge.text, gauge.filled, gauge.tone, gauge.aside)) == shown


@pytest.mark.parametrize(
    ("changes", "effect"),
    [
        ({}, "What it is doing now is cancelled"),
        ({"parent_id": "parent"}, "its parent is told"),
        ({"parent_id": "parent", "background": True}, "it is prompted to go on"),
        ({"running": False}, "Nothing is cancelled"),
    ],
)
@on_qt_loop
async def test_retry_says_what_it_will_do(tmp_path, changes, effect):
    async with fed_window(tmp_path, sessions=[stalled(**changes)]) as person:
        person.press("N", "T")
        assert effect in texts(await person.dialog())


@on_qt_loop
async def test_clearing_the_filter_leaves_the_rows_in_their_order(tmp_path):
    names = ["ant", "bee", "cat"]
    async with fed_window(tmp_path, sessions=[session_row(name) for name in names]) as person:
        person.press("/")
        person.type("bee")
        await until(lambda: not person.tree.item("ant"))
        person.press("Esc")
        await until(lambda: all(map(person.tree.item, names)))
        group = person.tree.topLevelItem(0)
        assert [group.child(n).key for n in range(3)] == names


@on_qt_loop
async def test_twenty_sessions_fit_in_the_window_as_it_first_opens(tmp_path):
    sessions = [session_row(f"s{n}", directory=f"/p{n // 7}") for n in range(20)]
    async with fed_window(tmp_path, sessions=sessions) as person:
        await person.row("s19", "working")
        assert person.tree.verticalScrollBar().maximum() == 0
