"""The parts of the report that are worked out from the journal's tables."""

import sqlite3
from collections import defaultdict
from typing import get_args

import msgspec

from unstick._core.api.requests import Actor
from unstick._core.api.rows import RunOutcome, RunRow, SpendRow, SuggestionRow, TotalsRow
from unstick._core.model.run import Run

MAX_RUNS = 2_000
MAX_DECIDED = 500
SUGGEST_AFTER = 3  # approvals of one command in one project

SINCE = "(ended >= ? OR ended IS NULL)"  # of runs that were under way since then
AUTOMATIC = "actor IN ('rule', 'policy', 'deadline', 'budget')"
_BY_HAND = f"actor IN {get_args(Actor)}"
_CANCELLED = "action = 'cancel' AND result NOT LIKE 'it finished%'"
_REPLY = "json_extract(decision, '$.reply')"


def run_rows(db: sqlite3.Connection, runs: list[Run]) -> list[RunRow]:
    denied: defaultdict[str, list[str]] = defaultdict(list)
    stopped: defaultdict[str, list[str]] = defaultdict(list)
    sessions = {run.id: run.session_id for run in runs}
    entries = db.execute(
        "SELECT run_id, session_id, action, command, detail, title FROM entries"
        f" WHERE time >= ? AND run_id != '' AND outcome = 'done' AND ({_REPLY} = 'reject'"
        f" OR action = 'stop_command' OR {_CANCELLED}) ORDER BY id",
        (min((run.started for run in runs), default=0),),
    )
    for run_id, session_id, action, command, detail, title in entries:
        if action == "stop_command":
            stopped[run_id].append(detail)
        elif action != "cancel":
            denied[run_id].append(command or detail)
        elif session_id != sessions.get(run_id):  # a root's cancel is its outcome, or a retry
            stopped[run_id].append(f"the subagent {title}")
    return [_run_row(run, denied[run.id], stopped[run.id]) for run in runs]


def _run_row(run: Run, denied: list[str], stopped: list[str]) -> RunRow:
    return {
        "id": run.id,
        "session_id": run.session_id,
        "directory": run.directory,
        "repo": run.repo,
        "host": None,
        "runtime": run.runtime,
        "runtime_label": run.runtime_label,
        "title": run.title,
        "outcome": run.outcome,
        "reason": run.reason,
        "last_words": run.last_words,
        "cost": round(run.cost, 6) if run.cost or run.free else None,
        "cost_estimated": run.estimated,
        "prompt": run.prompt,
        "answer": (run.answered_at == run.ended and run.answer) or run.last_words,
        "denied": denied,
        "stopped": stopped,
        "tokens": run.tokens,
        "subagents": run.subagents,
        "retries": run.retries,
        "files": run.files,
        "commits": run.commits,
        "files_estimated": bool(run.files) and run.changed is None,
        "started_at": run.started,
        "ended_at": run.ended,
        "waited_s": round(run.waited, 1),
        "stretches": [
            {"activity": activity, "start_at": start, "end_at": end}
            for activity, start, end in run.stretches
        ],
    }


def spent_since(db: sqlite3.Connection, since: float) -> SpendRow:
    """Without what the runs that were then under way had spent before."""
    row = _spent_in_runs(db, since)
    for (text,) in db.execute(f"SELECT run FROM runs WHERE {SINCE} AND +started < ?", [since] * 2):
        for charge in msgspec.json.decode(text, type=Run).charges:
            if charge.at < since:
                row["cost"] = round(max(0.0, row["cost"] - charge.cost - charge.estimate), 6)
                row["tokens"] -= charge.tokens
    return row


def _spent_in_runs(db: sqlite3.Connection, since: float) -> SpendRow:
    runs, cost, tokens, uncosted, estimated = db.execute(
        "SELECT count(*), total(cost), total(tokens), total(uncosted), total(estimated)"
        f" FROM runs WHERE {SINCE}",
        (since,),
    ).fetchone()
    return {
        "cost": round(cost, 6),
        "tokens": int(tokens),
        "runs": runs,
        "runs_without_cost": int(uncosted),
        "cost_estimated": bool(estimated),
    }


def totals(db: sqlite3.Connection, since: float) -> TotalsRow:
    rows = db.execute(
        f"SELECT outcome, count(*), total(waited) FROM runs WHERE {SINCE} GROUP BY outcome",
        (since,),
    ).fetchall()
    decided = db.execute(
        f"SELECT total({_REPLY} = 'once'), total({_REPLY} = 'reject'),"
        f" total({_CANCELLED}), total(action = 'retry'), total(action = 'stop_command')"
        f" FROM entries WHERE time >= ? AND outcome = 'done' AND {AUTOMATIC}",
        (since,),
    ).fetchone()
    fates = "allowed", "rejected", "cancelled", "retried", "stopped"
    return {
        **_spent_in_runs(db, since),
        "waited_s": round(sum(row[2] for row in rows), 1),
        "outcomes": dict.fromkeys(get_args(RunOutcome), 0) | {row[0]: row[1] for row in rows},
        "decided": dict(zip(fates, map(int, decided), strict=True)),
    }


def suggestions(db: sqlite3.Connection, since: float) -> list[SuggestionRow]:
    """Commands that were always approved, the last time by hand and within the report's span."""
    rows = db.execute(
        f"SELECT permission, command, directory, total({_BY_HAND}) AS times FROM entries"
        " WHERE command != '' AND outcome = 'done' GROUP BY command, directory"
        f" HAVING times >= ? AND NOT total({_BY_HAND} AND {_REPLY} != 'once')"
        f" AND max(time * ({_BY_HAND})) >= max(?, max(time * (actor = 'rule')))"
        " ORDER BY times DESC LIMIT 10",
        (SUGGEST_AFTER, since),
    )
    return [
        {
            "permission": permission,
            "command": command,
            "directory": directory,
            "times": int(times),
            "host": None,
        }
        for permission, command, directory, times in rows
    ]
