"""Find OpenCode servers, and connect to each in its own dialect."""

from collections.abc import Sequence

from unstick._runtimes.interface import (
    Candidate,
    Connection,
    Endpoint,
    RuntimeFaultError,
    Source,
    Unreachable,
)
from unstick._runtimes.opencode.runtimes import OPENCODE_1, OPENCODE_2
from unstick._store.paths import Paths


class OpenCodeSource(Source):
    name = "opencode"
    runtimes = (OPENCODE_1, OPENCODE_2)
    process_names = ("opencode",)
    schemes = ("http", "https", "unix")

    def __init__(self, paths: Paths) -> None:
        self._paths = paths

    async def find(self, candidates: Sequence[Candidate]) -> Sequence[Endpoint | Unreachable]:
        return []

    async def connect(self, endpoint: Endpoint) -> Connection:
        raise RuntimeFaultError("not written yet")
