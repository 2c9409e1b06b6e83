"""Teammates in panes of their own: each is a process, and belongs under its lead's session."""

from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import psutil


class Teammate(NamedTuple):
    lead: str  # its session
    name: str


def teammate_of(process: psutil.Process) -> Teammate | None:
    with suppress(psutil.Error, KeyError):
        flags = dict(pairwise(process.cmdline()))
        return Teammate(flags["--parent-session-id"], flags["--agent-name"])
    return None
