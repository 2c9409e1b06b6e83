"""Tell a person's request from one that an agent makes through a command of its own."""

from collections.abc import Collection

import psutil

from unstick._core.api.requests import Caller
from unstick._platform.go_between import RUNS_FOR


def doubt_about(caller: Caller, agents: Collection[int]) -> str:
    """Why this caller cannot be taken for a person; empty if it can."""
    if caller.peer == "in process":
        return ""
    if caller.peer is None or (above := _answers_to(caller.peer)) is None:
        return "it cannot be told which process is asking"
    if above.intersection(agents):
        return "this runs under a watched agent, which must not approve itself or act as its user"
    return ""


def _answers_to(pid: int) -> set[int] | None:
    """It, its ancestors, and any agent that an editor runs it for. None if it has gone."""
    try:
        process = psutil.Process(pid)
        pids = {pid, *(each.pid for each in process.parents())}
        marked = process.environ().get(RUNS_FOR, "")
    except psutil.AccessDenied:  # a container's, or one with more rights
        return pids
    except psutil.Error:
        return None
    return pids | {int(marked)} if marked.isdecimal() else pids
