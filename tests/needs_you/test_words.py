"""What an entry says, wherever it is shown."""

import time

import pytest

from tests.support import rows
from tests.support.causes import cause_row
from unstick._cli.commands.status import status_lines
from unstick._cli.commands.watch import Log
from unstick._core.api import away_plan, figures, need_text
from unstick._core.api.board import Board
from unstick._core.last_words import words_of
from unstick._notify.schedule import away_message, buttons
from unstick._phone.messages import Items

TOKEN = "ghp_" + "a1B2" * 9
CURL = f"curl -H 'Authorization: Bearer {TOKEN}' localhost"
REPO = {"name": "shop", "root": "/code/shop", "branch": "fix/tax", "checkout": "/code/wt/tax"}
WARNING = "WARNING: the migration rewrites paid invoices."
QUESTION = "Which option do you want, A, B or C?"
STEPS = [f"- step {n} moves the totals of the older invoices to the new table" for n in range(40)]


def finished(*lines, question=""):
    text = "\n".join(lines)
    cut = len(text) > 600
    return rows.session_row(
        state="idle",
        needs_you="your_turn",
        first_words=text[:399] + "…" if cut else "",
        last_words="…" + text[-599:] if cut else text,
        answer_lines=len(lines),
        question=question,
    )


@pytest.mark.parametrize("in_code", [False, True])
def test_a_warning_is_shown_wherever_it_stands_in_a_long_answer(in_code):
    middle = ["```", WARNING, "```"] if in_code else [f"**{WARNING}**"]
    words = words_of("\n".join(["Done.", *STEPS, *middle, *STEPS]))
    row = finished("Done.", *STEPS, *middle, *STEPS) | {"warning": words.warning}
    shown = ["Done.", "…", *STEPS[-5:]] if in_code else ["Done.", "…", WARNING, "…", *STEPS[-4:]]
    assert need_text.answer(row).text.split("\n") == shown


def test_a_long_answer_keeps_its_warning_and_its_question_and_says_what_is_left_out():
    row = finished("## Done.", f"**{WARNING}**", *STEPS, QUESTION, *STEPS[:6], question=QUESTION)
    text, left_out = need_text.answer(row)
    assert text.split("\n") == ["Done.", WARNING, "…", QUESTION, "…", *STEPS[3:6]]
    assert left_out == "43 more lines"


def test_a_short_answer_is_whole():
    assert need_text.answer(finished("Done.", QUESTION)) == (f"Done.\n{QUESTION}", "")


@pytest.mark.parametrize("lines", [["word " * 100 + "end"], ["word " * 400], [*"abcdefg"]])
def test_nothing_is_left_out_silently(lines):
    text, left_out = need_text.answer(finished(*lines))
    assert left_out and "…" in text


def test_an_answer_whose_start_is_not_known_says_that_there_is_more():
    row = rows.session_row(last_words="…the end.")
    assert need_text.answer(row) == ("…the end.", "more text")


def told_everywhere(**changes):
    update, board, phone = rows.update(**changes), Board(since=0), Items(0)
    board.merge(update)
    phone.merge(update)
    (alert,) = board.alerts(time.time()).values()
    (item,) = phone.now(time.time(), allow=True).values()
    urls = away_message([alert], include_commands=True)
    texts = [alert.what + alert.where, item.message.body, str(urls), str([*Log().lines(update)])]
    return texts, [each.label for each in (*buttons(alert), *item.message.buttons)]


@pytest.mark.parametrize("padding", range(0, 200, 17))
def test_a_secret_is_masked_before_it_is_cut_and_then_cannot_be_approved(padding):
    command = f"echo {'x' * padding} {TOKEN}"
    asks = [rows.ask_row(command=command)]
    texts, labels = told_everywhere(asks=asks)
    stalled = rows.session_row(
        state="stalled", title=command, cause=cause_row("network", command=command)
    )
    texts += told_everywhere(sessions=[stalled])[0]
    texts += told_everywhere(sessions=[finished(command)])[0]
    assert [text for text in texts if "ghp_" in text] == []
    assert labels == ["Reject", "Reject"]
    assert "digest-of" not in texts[3]


@pytest.mark.parametrize("left", [TOKEN[5:], f"rer {TOKEN[4:]}"])
def test_what_a_cut_leaves_of_a_secret_is_not_shown(left):
    words = {
        "first_words": f"WARNING: I used {TOKEN[:20]}…",
        "last_words": f"…{left} is it.\nDone.",
    }
    texts, _ = told_everywhere(sessions=[finished("") | words])
    assert [text for text in texts if "a1B2" in text] == []


def test_status_shows_an_ask_whole_and_how_to_allow_it():
    shown = "\n".join(status_lines(rows.snapshot(asks=[rows.ask_row(command=CURL)])))
    assert CURL in shown
    assert "Allow once: unstick reply per_1 once --digest digest-of-per_1" in shown


def test_status_offers_no_approval_of_what_it_cut_and_says_why_always_is_withheld():
    asks = [rows.ask_row(diff="+x\n" * 250, always=[], reserved="Your administrator says so.")]
    shown = "\n".join(status_lines(rows.snapshot(asks=asks)))
    assert ("Allow once" in shown, "Your administrator says so." in shown) == (False, True)


@pytest.mark.parametrize(
    ("directory", "place"), [("/code/wt/tax", "shop"), ("/code/wt/tax/api", "shop/api")]
)
def test_the_repository_and_branch_are_named_but_not_to_a_phone_by_default(directory, place):
    asks = [rows.ask_row(directory=directory, repo=REPO)]
    assert all(f"{place} · fix/tax" in text for text in told_everywhere(asks=asks)[0])
    phone = Items(0)
    phone.merge(rows.update(asks=asks))
    (item,) = phone.now(0, allow=False).values()
    assert item.message.body == directory.rpartition("/")[2]


@pytest.mark.parametrize(
    ("cost", "unknown", "estimated", "words"),
    [
        (1.2, 0, False, "$1.20"),
        (1.2, 0, True, "~$1.20"),
        (1.2, 1, False, "$1.20 or more"),
        (0.001, 0, False, "under $0.01"),
        (0.001, 1, False, "900 tokens"),
        (0, 2, False, "900 tokens"),
    ],
)
def test_today(cost, unknown, estimated, words):
    row = {"cost": cost, "tokens": 900, "runs_without_cost": unknown, "cost_estimated": estimated}
    assert figures.today(row) == f"Today: {words}"


def promise(sessions=(), cost=0, **plan):
    supervisor = rows.supervisor_row(away_plan=rows.away_plan_row(**plan))
    snapshot = rows.snapshot(supervisor=supervisor, sessions=list(sessions))
    budget = supervisor["budget"] | {"cost": cost}
    return " ".join(away_plan.consequences(snapshot, budget, set_one=""))


def test_away_says_which_kind_its_limits_are():
    assert "a subagent after 10m without progress" in promise()
    assert "even while it makes progress" not in promise()
    assert "a subagent after 10m, even while it makes progress" in promise(renew=False)
    assert "stopped at 20 repeats" in promise()
    assert "A loop is not stopped" in promise(repeats=0)


def test_away_claims_no_budget_that_it_cannot_keep():
    said = promise([rows.session_row(metered=False)], cost=20)
    assert "estimated from tokens" in said
    assert "does not report it as it works. At present that is Test agent." in said
    assert "At present" not in promise([rows.session_row()], cost=20)
