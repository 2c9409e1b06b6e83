"""A report with one run of each kind, for tests and pictures of what shows it."""

import time

from tests.support.rows import entry_row


def run_row(id, start, *parts, **changes):
    """Each of `parts` is an activity, or None for a gap, and its minutes."""
    stretches, at = [], start
    for activity, minutes in parts:
        if activity:
            stretches.append({"activity": activity, "start_at": at, "end_at": at + minutes * 60})
        at += minutes * 60
    return {
        "id": f"run-{id}",
        "session_id": id,
        "directory": "/code/shop",
        "runtime": "test",
        "runtime_label": "Test agent",
        "title": id,
        "outcome": "finished",
        "reason": "",
        "last_words": "",
        "cost": None,
        "cost_estimated": False,
        "prompt": "",
        "answer": "",
        "denied": [],
        "stopped": [],
        "tokens": 1000,
        "subagents": 0,
        "retries": 0,
        "started_at": start,
        "ended_at": at,
        "waited_s": 0.0,
        "stretches": stretches,
        "repo": None,
        "host": None,
        "files": None,
        "commits": None,
        "files_estimated": False,
    } | changes


def night():
    since = time.time() - 8 * 3600
    stuck = [
        ("working", 60),
        ("stalled", 60),
        ("retrying", 60),
        ("waiting_for_you", 60),
        (None, 60),
    ]
    runs = [
        run_row(
            "Migrate", since, *stuck, ("working", 60), cost=4.1, last_words="All <b>green</b>."
        ),
        run_row("Crash", since + 3600, ("working", 30), outcome="failed", reason="it crashed"),
        run_row("Loop", since + 7200, ("working", 9), outcome="cancelled", cost=0.001),
        run_row("Docs", since + 21_600, ("working", 120), outcome="running", ended_at=None),
    ]
    rejected = {
        "reply": "reject",
        "permission": "bash",
        "command": "git push",
        "detail": "git push",
    }
    return {
        "since_at": since,
        "until_at": since + 8 * 3600,
        "runs": runs,
        "decided": [
            entry_row(1, actor="budget", action="cancel", session_id="Loop", title="Loop"),
            entry_row(2, actor="policy", session_id="Docs", message="Go on without it", **rejected),
        ],
        "suggestions": [
            {
                "permission": "bash",
                "command": "make *.o",
                "directory": "/code/shop",
                "times": 4,
                "host": None,
            }
        ],
        "missing": [],
        "totals": {
            "runs": 4,
            "cost": 4.101,
            "tokens": 4000,
            "runs_without_cost": 2,
            "cost_estimated": False,
            "outcomes": {"finished": 1, "cancelled": 1, "failed": 1, "running": 1},
            "waited_s": 3600.0,
            "decided": {"allowed": 0, "rejected": 1, "cancelled": 1},
        },
    }
