"""The one list of the runtimes that Unstick knows."""

from unstick._runtimes.interface import Source
from unstick._store.paths import Paths


def all_sources(paths: Paths) -> list[Source]:
    sources: list[Source] = []
    return sources
