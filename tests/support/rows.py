"""Rows with ordinary values, for tests of what shows them."""

import time


def session_row(id="ses_1", **changes):
    return {
        "id": id,
        "parent_id": None,
        "server": "srv",
        "directory": "/code/shop",
        "title": f"Session {id}",
        "state": "working",
        "reason": "writing",
        "quiet_s": 0.0,
        "deadline": None,
        "worst_below": None,
        "running": changes.get("state") not in ("idle", "failed"),
        "outcome": None,
        "started_at": time.time(),
        "ended_at": None,
        "retry_at": None,
        "wait": None,
        "agent": "build",
        "model": "test/model",
        "cost": 0.0,
        "tokens": 0,
        "policy": None,
        "off": {
            "stop_command": {"reason": "no command is running", "install": None},
            "end_wait": {"reason": "it is not in a wait call", "install": None},
        },
        "needs_you": {
            "asking": "ask",
            "stalled": "stalled",
            "looping": "looping",
            "failed": "failed",
        }.get(changes.get("state")),
        "needs_you_at": None,
        "last_words": "",
        "marks": [],
        "terminal": None,
        "turn": f"turn-of-{id}",
        "call": None,
        "command": "",
        "runtime": "test",
        "runtime_label": "Test agent",
        "background": False,
        "cost_estimated": False,
        "cost_known": bool(changes.get("cost")),
        "cost_per_minute": None,
        "metered": True,
        "budgets": [],
        "resets_at": None,
        "repo": None,
        "host": None,
        "cause": None,
        "attended": False,
        "aside": False,
        "first_words": "",
        "warning": "",
        "changed": None,
        "answer_lines": 0,
        "question": "",
    } | changes


def deadline_row(remaining_s=300.0, **changes):
    return {
        "remaining_s": remaining_s,
        "limit": "step",
        "owner": "unstick",
        "paused": False,
        "at": time.time() + remaining_s,
        "total_s": 600.0,
        "estimated": False,
        "renews": False,
        "enforced": False,
        "description": "step 1: 10m (limits.step)",
    } | changes


def ask_row(id="per_1", command="git push", **changes):
    return {
        "id": id,
        "session_id": "ses_1",
        "kind": "question" if changes.get("questions") else "permission",
        "permission": "bash",
        "patterns": [command] if command else [],
        "server": "srv",
        "directory": "/code/shop",
        "ancestry": ["Session ses_1"],
        "title": "Run a command",
        "command": command,
        "diff": "",
        "detail": "",
        "questions": [],
        "truncated": False,
        "asked_at": time.time(),
        "asked_at_estimated": False,
        "always": ["git push *"],
        "always_scope": "in every session of this project",
        "reject_takes": [],
        "hidden": False,
        "hand_back_at": None,
        "decision": None,
        "held": "",
        "off": None,
        "digest": f"digest-of-{id}",
        "subject": "question"
        if changes.get("questions")
        else "edit"
        if changes.get("diff")
        else "shell"
        if command
        else "tool",
        "acts_in": changes.get("directory", "/code/shop"),
        "paths": [],
        "sandbox": "",
        "beyond_text": False,
        "reserved": "",
        "reason": "",
        "last_words": "",
        "plan": "",
        "choices": [],
        "runtime": "test",
        "runtime_label": "Test agent",
        "follows_policy": True,
        "repo": None,
        "host": None,
    } | changes


def question_row(text="Which one?", options=("A", "B"), **changes):
    return {
        "text": text,
        "header": "",
        "options": [{"label": label, "description": ""} for label in options],
        "multiple": False,
        "free_text": True,
    } | changes


def server_row(id="srv", **changes):
    return {
        "id": id,
        "url": "http://127.0.0.1:4096",
        "runtime": "test",
        "label": "Test agent",
        "version": "1.0",
        "health": "connected",
        "problem": "",
        "origin": "found",
        "checked_at": time.time(),
        "abilities": [],
        "install": None,
        "skipped_events": 0,
        "host": None,
        "ended": False,
    } | changes


def away_plan_row(**changes):
    limits = {"renew": True, "stall_s": 120, "step_s": 600, "subagent_s": 600, "turn_s": 0}
    return {"enforce": True, "policy": "deny", "ask_wait_s": 0, "repeats": 20} | limits | changes


def supervisor_row(**changes):
    return {
        "pid": 1,
        "demo": False,
        "enforce": False,
        "policy": "prompt",
        "config_path": "",
        "passed_at": time.time(),
        "snoozed_until": None,
        "problems": [],
        "window_focused": False,
        "away": None,
        "away_plan": away_plan_row(),
        "budget": {"cost": 0, "tokens": 0, "subagents": 0, "repeats": 0},
        "hosts": [],
        "today_here": {
            "cost": 0.0,
            "tokens": 0,
            "runs": 0,
            "runs_without_cost": 0,
            "cost_estimated": False,
        },
        "announces": [],
        "searching": False,
        "today": {
            "cost": 0.0,
            "tokens": 0,
            "runs": 0,
            "runs_without_cost": 0,
            "cost_estimated": False,
        },
    } | changes


def entry_row(id=1, **changes):
    return {
        "id": id,
        "time": "2026-01-02T03:04:05+00:00",
        "action": "reply",
        "session_id": "ses_1",
        "actor": "window",
        "outcome": "done",
        "title": "Session ses_1",
        "ask_id": None,
        "reply": None,
        "detail": "",
        "result": "",
        "directory": "/code/shop",
        "runtime": "test",
        "message": "",
        "permission": "",
        "command": "",
        "patterns": [],
        "host": None,
    } | changes


def snapshot(**changes):
    return {
        "supervisor": supervisor_row(),
        "servers": [server_row()],
        "unreachable": [],
        "sessions": [],
        "asks": [],
    } | changes


def update(**changes):
    return snapshot() | {"removed_sessions": [], "removed_asks": [], "entries": []} | changes
