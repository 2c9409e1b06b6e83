"""What needs a person: a card and a remedy for each kind, and what an empty list means."""

import time

import pytest
from PySide6.QtWidgets import QLineEdit, QProgressBar

from tests.support.qt import button, click, on_qt_loop, texts, until
from tests.support.rows import ask_row, deadline_row, server_row, session_row
from tests.support.window import fed_window
from unstick._core.api.requests import (
    Cancel,
    Dismiss,
    Extend,
    GoTo,
    RaiseBudget,
    ReplyToAsk,
    Result,
    RetrySession,
)
from unstick._core.api.rows import CONNECTING

COST = {"name": "cost", "used": 4.1, "limit": 5, "enforced": True, "description": ""}
COST |= {"kept": True, "basis": "reported"}
UNREACHABLE = {"label": "Agent", "pid": 7, "directory": "/x", "advice": "do so", "install": None}
UNREACHABLE |= {"host": None}


def needing(need, **changes):
    usual = {
        "deadline": {"deadline": deadline_row(29, enforced=True)},
        "budget": {"budgets": [COST]},
        "stalled": {"state": "stalled", "reason": "no first token for 3m"},
        "looping": {"state": "looping", "reason": "the same grep 9 times"},
        "failed": {"state": "failed", "reason": "its program crashed"},
        "your_turn": {"state": "idle", "last_words": "Done.\nRedis or Postgres?"},
    }
    return session_row(need, **{"needs_you": need} | usual[need] | changes)


def wholly_in_view(card):
    return card.visibleRegion().boundingRect() == card.rect()


@pytest.mark.parametrize(
    ("need", "says", "remedy", "confirm", "wanted"),
    [
        ("deadline", "This step may take 10m", "+5m", None, Extend("deadline", 300, "t1")),
        (
            "budget",
            "$4.10 of $5.00",
            "Double the budget",
            "Raise",
            RaiseBudget("budget", 10, turn="t1"),
        ),
        ("stalled", "No first token", "Retry", "Retry", RetrySession("stalled", "", "t1", True)),
        ("looping", "grep 9 times", "Cancel", "Cancel turn", Cancel("looping", "", "t1")),
        ("failed", "program crashed", "Dismiss", None, Dismiss("failed", "t1")),
        ("your_turn", "Redis or Postgres?", "Go to", None, GoTo("your_turn")),
    ],
)
@on_qt_loop
async def test_each_kind_has_its_remedy(tmp_path, need, says, remedy, confirm, wanted):
    async with fed_window(tmp_path, sessions=[needing(need, turn="t1")]) as person:
        card = await person.session_card(need, need)
        assert says in texts(card)
        assert "shop · Test agent" in texts(card)
        click(button(card, remedy))
        if confirm:
            await person.confirm(confirm)
        assert await until(lambda: person.backend.submitted) == [wanted]


@on_qt_loop
async def test_the_order_is_by_urgency_and_the_details_follow_the_mark(tmp_path):
    order = ["deadline", "budget", "stalled", "looping", "failed", "your_turn"]
    sessions = [session_row(state="asking"), *map(needing, reversed(order))]
    async with fed_window(tmp_path, sessions=sessions, asks=[ask_row()]) as person:
        for row in sessions:
            own = {"own_cost": 0, "own_tokens": 0, "output": "", "spans": [], "processes": []}
            person.backend.details[row["id"]] = {"session": row} | own
        for id, session in zip(["per_1", *order], ["ses_1", *order], strict=True):
            person.press("N")
            assert person.inbox.current.id == id
            await until(lambda s=session: f"Session {s}" in texts(person.window.workspace.detail))
            assert wholly_in_view(person.inbox.current)
        person.press("Up")
        assert person.inbox.current.id == "failed"
        assert (person.window.tray.badge, person.window.tray.turns) == ("6", "1")
        assert "Needs you (7)" in texts(person.inbox)


@on_qt_loop
async def test_among_thirty_sessions_a_stall_and_a_timeout_are_in_view(tmp_path):
    healthy = [session_row(f"s{n}", directory=f"/a{n % 5}") for n in range(28)]
    trouble = [needing("stalled", directory="/z"), needing("deadline", directory="/z")]
    async with fed_window(tmp_path, sessions=healthy + trouble) as person:
        person.window.resize(800, 500)
        await until(lambda: person.inbox.height() < 500)
        for need in ("stalled", "deadline"):
            assert wholly_in_view(await person.session_card(need, need))


@on_qt_loop
async def test_the_counts_and_what_runs_out_next_can_be_clicked(tmp_path):
    soon = session_row("soon", deadline=deadline_row(200, enforced=True))
    sessions = [needing("stalled"), session_row("other", state="stalled"), soon]
    async with fed_window(tmp_path, sessions=sessions, unreachable=[UNREACHABLE]) as person:
        visited = []
        for _ in range(3):
            click(button(person.window.header, "2 stalled"))
            visited.append(person.inbox.current.id)
        assert visited == ["other", "stalled", "other"]
        click(button(person.window.header, "1 working"))
        assert person.tree.selected() == "soon"
        person.press("Esc")
        click(person.window.workspace.sessions.soonest_link)
        assert person.tree.selected() == "soon"

        click(button(person.window.context.notices, "Dismiss"))
        assert "(pid 7)" not in texts(person.window)
        click(button(person.window.header, "1 unreachable"))
        assert "(pid 7)" in texts(person.window)


@pytest.mark.parametrize(
    ("snapshot", "doubt", "counted"),
    [
        ({"unreachable": [UNREACHABLE]}, "1 agent cannot be reached", "1 unreachable"),
        ({"sessions": [session_row(state="unknown")]}, "lost with 1 session", "1 out of contact"),
        ({"servers": [server_row(health="degraded")]}, "Test agent is degraded", None),
        ({"servers": [server_row(health="lost", problem=CONNECTING)]}, "still connecting", None),
        ({"sessions": [session_row(state="idle", aside=True)]}, "put 1 session aside", None),
        ({"sessions": [session_row()]}, "does not show its progress", "1 working"),
    ],
)
@on_qt_loop
async def test_an_empty_list_says_when_unstick_cannot_tell(tmp_path, snapshot, doubt, counted):
    async with fed_window(tmp_path, **snapshot) as person:
        await until(lambda: "cannot tell" in texts(person.inbox))
        assert doubt in texts(person.inbox)
        assert "All is well" not in texts(person.inbox)
        assert person.window.header.summary.accessibleName() == (counted or "No agent is working")


@on_qt_loop
async def test_all_is_well_beside_a_server_that_has_ended(tmp_path):
    ended = server_row("old", health="lost", problem="it went away", ended=True)
    servers = [server_row(abilities=["see_progress"]), ended]
    async with fed_window(tmp_path, servers=servers, sessions=[session_row()]) as person:
        await until(lambda: "All is well" in texts(person.inbox))
        assert "went away" not in texts(person.window)
        assert button(person.window, "1 agent connected")
        person.backend.frozen = True
        person.backend.state["supervisor"] = person.backend.state["supervisor"] | {"passed_at": 1}
        await until(lambda: "Nothing is supervising" in texts(person.inbox))


@on_qt_loop
async def test_a_usage_limit_counts_down_and_a_long_past_turn_keeps_its_row(tmp_path):
    sessions = [needing("failed", resets_at=time.time() + 7230), needing("your_turn", ended_at=1)]
    async with fed_window(tmp_path, sessions=sessions) as person:
        card = await person.session_card("failed", "failed")
        assert any(f"resets in {left}." in texts(card) for left in ("2h", "1h 59m"))
        assert (await person.row("your_turn", "idle")).look.word == "your turn"


@pytest.mark.parametrize("typed", ["lots", "-1", "nan", "inf", "4"])
@on_qt_loop
async def test_a_budget_is_raised_only_to_a_sensible_total(tmp_path, typed):
    async with fed_window(tmp_path, sessions=[needing("budget")]) as person:
        person.press("N", "Shift+B")
        assert person.inbox.current.findChild(QProgressBar).value() == 82
        dialog = await person.dialog()
        person.type(typed)
        person.press("Return")
        assert "Dollars: " in texts(dialog)
        dialog.findChild(QLineEdit).setText(" $7.5 ")
        person.press("Return")
        wanted = RaiseBudget("budget", 7.5, turn="turn-of-budget")
        assert await until(lambda: person.backend.submitted) == [wanted]


@on_qt_loop
async def test_a_failure_that_has_only_just_appeared_is_not_dismissed(tmp_path):
    async with fed_window(tmp_path) as person:
        person.feed(sessions=[needing("failed")])
        person.window.sync()
        click(button(person.inbox.card("failed"), "Dismiss"))
        assert "Nothing was dismissed" in person.told


@on_qt_loop
async def test_an_ask_shows_where_it_acts_what_it_wants_of_the_sandbox_and_why(tmp_path):
    ask = ask_row(acts_in="/etc", sandbox="to run outside it", reason="CI <b>needs</b> it")
    grep = ask_row("grep", "", patterns=["KEY"], paths=["/code/shop/.env"], last_words="Hi. Now X.")
    async with fed_window(tmp_path, asks=[ask, grep]) as person:
        shown = texts(await person.card("per_1"))
        for part in ("Acts in /etc", "Sandbox: to run outside it", "“CI <b>needs</b> it”"):
            assert part in shown
        shown = texts(await person.card("grep"))
        assert "KEY\n.env" in shown
        assert "“Now X.”" in shown
        assert "Acts in" not in shown


@on_qt_loop
async def test_a_plan_is_shown_as_a_plan(tmp_path):
    plan = ask_row(command="", subject="plan", plan="# Steps\n1. <b>Look</b>", always=[])
    async with fed_window(tmp_path, asks=[plan]) as person:
        card = await person.card()
        assert "# Steps\n1. <b>Look</b>" in texts(card)
        assert button(card, "Keep planning…")
        assert not button(card, "Always…")
        click(button(card, "Start the work"))
        wanted = ReplyToAsk("per_1", "once", digest="digest-of-per_1")
        assert await until(lambda: person.backend.submitted) == [wanted]


@on_qt_loop
async def test_a_dialog_of_the_terminals_offers_go_to_which_may_only_say_where(tmp_path):
    off = {"reason": "answer it in its terminal", "install": None}
    ask = ask_row(command="", subject="dialog", title="Trust this folder?", off=off, truncated=True)
    async with fed_window(tmp_path, asks=[ask], sessions=[session_row(state="asking")]) as person:
        card = await person.card()
        assert not button(card, "Allow once")
        person.backend.result = Result(False, "it is on pts/4, pid 12")
        click(button(card, "Go to"))
        await until(lambda: "it is on pts/4, pid 12" in texts(person.window.context.notices))
        assert person.backend.submitted == [GoTo("ses_1")]


@on_qt_loop
async def test_advice_to_install_has_its_button_and_stops_once_that_is_done(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("OPENCODE_CONFIG_DIR", str(tmp_path / "agent"))
    advice = "run `unstick install opencode`"
    off = {"reason": advice, "install": "opencode"}
    snapshot = {
        "asks": [ask_row(off=off)],
        "sessions": [needing("deadline", off={"extend": off})],
        "unreachable": [UNREACHABLE | {"advice": advice, "install": "opencode"}],
    }
    async with fed_window(tmp_path, **snapshot) as person:
        cards = [await person.card(), await person.session_card("deadline", "deadline")]
        assert all(button(each, "Install…") for each in (*cards, person.window.context.notices))
        click(button(cards[0], "Install…"))
        click(button(await person.dialog(), "Install"))  # another dialog follows it
        await until(lambda: "Installed: " in texts(person.window))
        await person.confirm("Close")
        await until(lambda: "unstick install" not in texts(person.window))
        assert texts(person.window).count("Restart the agent") == 3
        assert not button(person.window, "Install…")
