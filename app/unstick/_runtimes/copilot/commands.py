"""What only Copilot's processes tell of its commands."""

import time
from collections import Counter

import psutil
from msgspec.structs import replace

from unstick._platform.command_lines import became, runs
from unstick._runtimes.copilot.held import Program
from unstick._runtimes.copilot.story import Story

_LOGGED_LATE_BY = 30.0  # at most: a subagent's lines are dated as they reach the log


def review(story: Story, program: Program) -> None:
    shells = [
        (actor, call)
        for actor in story.actors.values()
        for call in actor.calls.by_id.values()
        if call.kind == "shell" and not call.ended and (actor.state.running or call.detached)
    ]
    running = program.commands() if shells else {}
    lines = Counter(call.summary for _, call in shells)
    for actor, call in shells:
        since = call.started - _LOGGED_LATE_BY
        recent = [process for process, began in running.items() if began >= since]
        if call.detached and not recent:  # no line tells that an abort or a person has killed it
            actor.calls.end_shells(time.time(), only=call.id)
        elif actor is not story.root and not call.pid and lines[call.summary] == 1:
            # The search by its line alone would take its process for an older one.
            own = [each for each in recent if runs(each, call.summary)]
            own = own or [each for each in recent if became(each, call.summary)]
            if len(own) == 1 and not actor.permissions and _is_sole(own[0], call.summary, lines):
                actor.calls.by_id[call.id] = replace(call, pid=own[0].pid)


def _is_sole(process: psutil.Process, line: str, lines: Counter[str]) -> bool:
    """Whether no other call may be the one that started it."""
    return not any(runs(process, each) or became(process, each) for each in lines if each != line)
