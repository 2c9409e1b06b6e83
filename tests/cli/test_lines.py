"""What the commands print, from rows."""

import time

import pytest

from tests.support import rows
from unstick._cli import lines
from unstick._cli.commands.away import plan_lines
from unstick._cli.commands.report import report_lines
from unstick._cli.commands.status import status_lines
from unstick._cli.commands.watch import Log

NO_BUDGET = rows.supervisor_row()["budget"]
UNREACHABLE = {"label": "Agent", "pid": 9, "directory": "/x", "advice": "restart", "install": None}
HOSTILE = "a\x1b]0;x\x07\r\u202e\u2028\nb"


def status(**changes):
    return list(status_lines(rows.snapshot(**changes)))


def your_turn(id="ses_1", **changes):
    ended = {"state": "idle", "reason": "finished", "needs_you": "your_turn"}
    return rows.session_row(id, **ended | changes)


def test_status_opens_with_what_needs_you_in_the_shared_order():
    sessions = [
        your_turn("mine", last_words="Redis or Postgres?", marks=["question"]),
        rows.session_row("dead", state="failed"),
        rows.session_row("fine"),
        rows.session_row("stuck", state="stalled"),
    ]
    shown = status(sessions=sessions, asks=[rows.ask_row()])
    needs = shown[1 : next(n for n, line in enumerate(shown) if "Enforcement" in line)]

    assert shown[0] == "Needs you (4)"
    assert [line.split("  ")[1] for line in needs if line[:2] == "  " != line[2:4]] == [
        "ask per_1",
        "stalled stuck",
        "failed dead",
        "your turn mine",
    ]
    assert "    │ Redis or Postgres?" in needs


def test_an_empty_list_says_what_cannot_be_seen():
    servers = [rows.server_row(health="lost"), rows.server_row("b", health="lost", ended=True)]
    assert status()[0] == "Nothing needs you."
    assert status(unreachable=[UNREACHABLE], servers=servers)[:3] == [
        "Nothing that Unstick can see needs you.",
        "1 agent cannot be reached.",
        "The connection to Test agent is lost.",
    ]


def test_an_ask_shows_all_that_it_asks_for():
    ask = rows.ask_row(acts_in="/etc", sandbox="leaves it", reason="for CI", plan="1. a\n2. b")
    assert lines.ask_lines(ask)[1:7] == [
        "  ⚠ Acts in /etc",
        "  ⚠ Sandbox: leaves it",
        "  │ git push",
        "  │ 1. a",
        "  │ 2. b",
        "  reason: for CI",
    ]
    assert lines.ask_lines(ask)[-1] == "  Test agent · shop · /code/shop · digest digest-of-per_1"
    assert "and 50 more lines" in lines.ask_lines(rows.ask_row(diff="+x\n" * 250))[202]


@pytest.mark.parametrize(
    ("without", "cost", "words"),
    [
        (2, 0, "cost not reported."),
        (1, 1.5, "$1.50 (without 1 run that reported no cost)."),
        (0, 0.001, "under $0.01."),
    ],
)
def test_an_unknown_cost_is_never_shown_as_nothing(without, cost, words):
    today = {
        "cost": cost,
        "tokens": 1200,
        "runs": 2,
        "runs_without_cost": without,
        "cost_estimated": False,
    }
    shown = status(supervisor=rows.supervisor_row(today=today), sessions=[rows.session_row()])
    assert f"Today: 2 runs · 1,200 tokens · {words}" in shown
    assert "$" not in shown[-1]


def test_history_names_the_agent_the_project_and_what_the_model_was_told():
    line = lines.entry_line(rows.entry_row(runtime="codex", message="not on main"))
    assert "[codex · shop]" in line and line.endswith('the model was told "not on main"')


def test_watch_tells_each_need_once_and_again_for_the_next_turn():
    log = Log()

    def told(**changes):
        return [line for line in log.lines(rows.update(**changes)) if "Session ses_1" in line]

    assert told(sessions=[rows.session_row()]) == ["ses_1  Session ses_1  working: writing"]
    once = ["needs you: your turn ses_1  Your turn: Session ses_1"]
    assert told(sessions=[your_turn()]) == once
    assert told(sessions=[your_turn(quiet_s=9)]) == []
    assert told(sessions=[your_turn(turn="next")]) == once
    assert told(asks=[rows.ask_row()])[0].startswith("needs you: ask per_1")
    assert not told(
        asks=[rows.ask_row("b", decision={"reply": "once", "actor": "rule", "error": ""})]
    )


@pytest.mark.parametrize(
    ("policy", "heading"),
    [("deny", "1 waiting ask will be rejected:"), ("allow", "1 waiting ask will be ALLOWED:")],
)
def test_away_lists_only_the_asks_that_its_policy_would_decide(policy, heading):
    plan = rows.away_plan_row(policy=policy)
    asks = [rows.ask_row("a", "rm a"), rows.ask_row("b", "rm b", follows_policy=False)]
    snapshot = rows.snapshot(supervisor=rows.supervisor_row(away_plan=plan), asks=asks)

    shown = list(plan_lines(snapshot, None, NO_BUDGET | {"cost": 5, "subagents": 3}))

    assert heading in shown and "    │ rm a" in shown and "rm b" not in str(shown)
    assert "  A run is stopped at any of: $5.00, 3 subagents." in shown


def test_away_promises_nothing_that_it_will_not_do():
    plan = rows.away_plan_row(enforce=False, policy="prompt", ask_wait_s=600)
    snapshot = rows.snapshot(
        supervisor=rows.supervisor_row(away_plan=plan, problems=["the disk is full"]),
        asks=[rows.ask_row()],
        sessions=[rows.session_row(tokens=10)],
        unreachable=[UNREACHABLE],
    )
    assert list(plan_lines(snapshot, None, NO_BUDGET | {"cost": 5})) == [
        "Until you run `unstick back`:",
        "  Nothing that hangs or loops is ended.",
        "  A permission request that no rule decides is left waiting for you.",
        "  The budget ($5.00) stops nothing, since Away is set not to enforce.",
        "  None of this covers 1 agent that cannot be reached.",
        "  Problem: the disk is full",
    ]


def night(text="Fix it"):
    start = time.time() - 600

    def run(outcome, reason, cost, *stretches):
        return {
            **dict.fromkeys(("id", "session_id", "title", "last_words", "runtime_label"), text),
            "directory": f"/code/{text}",
            "outcome": outcome,
            "reason": reason,
            "cost": cost,
            "cost_estimated": False,
            "repo": None,
            "host": None,
            "files": 3,
            "commits": 1,
            "files_estimated": False,
            "stopped": [],
            "prompt": text,
            "answer": text,
            "denied": [text] if outcome == "failed" else [],
            "tokens": 900,
            "subagents": 0,
            "retries": 1,
            "waited_s": 0,
            "started_at": start + stretches[0][1],
            "ended_at": start + stretches[-1][2],
            "stretches": [
                {"activity": name, "start_at": start + first, "end_at": start + last}
                for name, first, last in stretches
            ],
        }

    runs = [
        run("finished", "finished", 1.25, ("working", 0, 305), ("waiting_for_you", 105, 106)),
        run("failed", f"crashed {text}", None, ("working", 305, 405), ("stalled", 505, 600)),
    ]
    totals = {
        "cost": 1.25,
        "tokens": 1800,
        "runs": 2,
        "runs_without_cost": 1,
        "cost_estimated": False,
        "waited_s": 61,
    }
    return {
        "since_at": start - 3600,
        "until_at": start + 600,
        "runs": runs,
        "decided": [rows.entry_row(actor="policy", detail=text)],
        "missing": [],
        "suggestions": [{"permission": "bash", "command": text, "directory": text, "times": 4}],
        "totals": totals
        | {"outcomes": {"finished": 1, "cancelled": 0, "failed": 1}, "decided": {"rejected": 1}},
    }


def test_the_report_has_totals_and_each_run_on_one_axis():
    shown = "\n".join(report_lines(night(), [])).splitlines()

    assert shown[1:4] == [
        "2 runs: 1 finished, 1 failed",
        "1,800 tokens · $1.25 (without 1 run that reported no cost) · waited 1m 1s for you",
        "Without you: 1 rejected",
    ]
    assert [line for line in shown if line.startswith("  [")] == [
        f"  [{' ' * 30}{'=' * 11}{' ' * 9}{'!' * 10}]",  # it needs a look
        f"  [{'=' * 10}?{'=' * 20}{' ' * 29}]",
    ]
    assert {"    Denied: Fix it", "    Prompt:", "    Answer:"} <= set(shown)
    assert (
        "    failed, 1 action denied: crashed Fix it" in shown
        and "Nothing is left for you." in shown
    )
    assert sum("cost not reported" in line for line in shown) == 1


def test_an_agents_text_stays_text_in_status_and_the_report():
    texts = ("plan", "diff", "detail", "reason", "sandbox", "acts_in", "runtime_label")
    ask = rows.ask_row(**dict.fromkeys(texts, HOSTILE))
    session = your_turn(last_words=HOSTILE, directory=HOSTILE, runtime_label=HOSTILE)

    for line in (*status(asks=[ask], sessions=[session]), *report_lines(night(HOSTILE), None)):
        assert line.removeprefix("\n").isprintable()


def test_a_dialog_that_cannot_be_read_is_not_said_to_be_cut_short():
    for subject, cut in (("shell", True), ("dialog", False)):
        told = lines.ask_lines(rows.ask_row(subject=subject, truncated=True))
        assert ("could not be read" in str(told)) == cut
