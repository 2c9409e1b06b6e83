"""The window, `status`, `watch`, notifications and the phone show one list and its remedies."""

import shlex
import time
from types import SimpleNamespace

from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PySide6.QtWidgets import QPushButton

from tests.support import rows
from tests.support.causes import KINDS, cause_row, state_of
from unstick._cli import lines
from unstick._cli.commands import session_commands
from unstick._cli.commands.status import status_lines
from unstick._cli.commands.watch import Log
from unstick._core.api import remedies
from unstick._core.api.board import Board
from unstick._core.api.needs_you import needs_you
from unstick._core.api.rows import CONNECTING
from unstick._notify.schedule import buttons
from unstick._phone.messages import Items
from unstick._ui.inbox.ask_card import AskCard
from unstick._ui.inbox.session_card import SessionCard
from unstick._ui.install_advice import Advice
from unstick._ui.reply_box import Drafts
from unstick._ui.view_model import ViewModel

OFF = {"reason": "no", "install": None}
COST = {"name": "cost", "used": 4.5, "limit": 5.0, "enforced": True, "description": ""}
COST |= {"kept": True, "basis": "reported"}
CONTROLS = ("extend", "cancel", "retry", "stop_command", "message", "goto", "dismiss", "leave")
SITUATIONS = [
    {},
    {"state": "idle"},
    {"state": "unknown"},
    {"state": "idle", "needs_you": "your_turn", "last_words": "Which?"},
    {"needs_you": "deadline", "deadline": rows.deadline_row(20, enforced=True)},
    {"needs_you": "budget", "budgets": [COST]},
    *({"state": state_of(kind), "cause": cause_row(kind)} for kind in KINDS),
]
ASKS = [
    {},
    {"command": "make " + "all " * 50},
    {"command": "", "diff": "+x"},
    {"command": "", "questions": [rows.question_row(options=("A", "--help"))]},
    {"command": "", "subject": "plan", "plan": "1. Do it"},
]
FATES = [
    {},
    {"off": OFF},
    {"held": "it waits for another"},
    {"decision": {"reply": "once", "actor": "rule", "error": ""}},
    {"decision": {"reply": "once", "actor": "window", "error": "timed out"}},
    {"decision": {"reply": "reject", "actor": "window", "error": "timed out"}},
]
SERVERS = [
    {"abilities": ["see_progress"]},
    {},
    {"health": "degraded"},
    {"health": "lost", "problem": CONNECTING},
    {"health": "lost", "ended": True},
]


@st.composite
def updates(draw):
    def some(most):
        return range(draw(st.integers(0, most)))

    def pick(table):
        return draw(st.sampled_from(table))

    sessions = [
        rows.session_row(f"s{n}", needs_you_at=draw(st.integers(1, 3)), call="call-1")
        | {"off": dict.fromkeys(draw(st.sets(st.sampled_from(CONTROLS), max_size=3)), OFF)}
        | {key: rows.session_row(**situation)[key] for key in ("needs_you", "running")}
        | situation
        for n in some(4)
        for situation in [pick(SITUATIONS)]
    ]
    asks = [rows.ask_row(f"a{n}", asked_at=3 - n, **pick(ASKS), **pick(FATES)) for n in some(3)]
    return rows.update(sessions=sessions, asks=asks, servers=[rows.server_row(**pick(SERVERS))])


def card_labels(need, view_model):
    advise_on = lambda off: Advice(off["reason"], None)  # noqa: E731
    context = SimpleNamespace(view_model=view_model, drafts=Drafts(), advise_on=advise_on)
    card = AskCard(context, need.ask) if need.ask else SessionCard(context, need.session, need.name)
    card.resize(1000, 300)
    card.refresh(time.time())
    widgets = [card._remedies.itemAt(n).widget() for n in range(card._remedies.count())]
    usable = [each for each in widgets if each and each.isVisibleTo(card) and each.isEnabled()]
    labels = [each.text() if isinstance(each, QPushButton) else "Reply" for each in usable]
    card.deleteLater()
    return [label.rstrip("…") for label in labels if label not in ("Always…", "Answer")]


def request_of(command, monkeypatch):
    """What the command line that `status` prints would submit."""
    sent = []
    monkeypatch.setattr(session_commands, "submit", sent.append)
    monkeypatch.setattr(session_commands, "with_supervisor", lambda call: [])
    _, name, *arguments = shlex.split(command)
    result = CliRunner().invoke(getattr(session_commands, name), arguments, input="typed")
    assert result.exit_code == 0, result.output
    return sent[0]


@settings(max_examples=100, deadline=None, suppress_health_check=list(HealthCheck))
@given(update=updates())
def test_all_front_ends_agree(qapp, monkeypatch, update):
    now = time.time()
    update["supervisor"]["passed_at"] = now
    view_model, board, phone = ViewModel(), Board(since=0), Items(started=0)
    view_model.apply(update)
    board.merge(update)
    phone.merge(update)
    alerts, items = board.alerts(now), phone.now(now, allow=True)
    status, watch = list(status_lines(update)), list(Log().lines(update))

    waiting = view_model.open_asks + [id for id, name in view_model.needs.items() if name != "ask"]
    assert [id for _, id in alerts] == waiting
    assert [key.split()[1] for key in items] == waiting
    told = [line.split("  ")[0].split()[-1] for line in watch if line.startswith("needs you")]
    assert told == waiting
    blind_spots = view_model.blind_spots(now)
    calm = "Nothing that Unstick can see needs you." if blind_spots else "Nothing needs you."
    assert status[0] == (f"Needs you ({len(waiting)})" if waiting else calm)
    assert set(blind_spots) <= set(status)

    needs = [need for need in needs_you(update["sessions"], update["asks"]) if need.id in waiting]
    for need, alert, item in zip(needs, alerts.values(), items.values(), strict=True):
        if need.ask:
            offered = remedies.for_ask(need.ask, shown_whole=True)
        else:
            offered = remedies.for_session(need.session, need.name)
        assert card_labels(need, view_model) == [e.label for e in offered if e.name != "answer"]
        for remedy in offered:
            command = lines.command_for(remedy.request)
            assert f"    {remedy.label}: {command}" in status
            if remedy.name not in ("reply", "retry"):  # which take what the command line lacks
                assert request_of(command, monkeypatch) == remedy.request

        unseen = ("allow",) if need.ask and need.ask["command"] != "git push" else ()
        short = [each for each in offered if each.name not in ("reply", *unseen)]
        on_desktop = [(each.label, (each.request,)) for each in short if each.name != "answer"]
        assert [(each.label, each.requests) for each in buttons(alert)] == on_desktop[:3]
        assert list(item.message.buttons) == [each for each in short if each.name != "goto"][:3]
