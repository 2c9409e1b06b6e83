"""The folder through which shards share out their work and report on it.

Every shard collects the same tests and sorts them into the same groups. A group belongs to the
shard that first creates its file here, and that file later holds the group's result.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from urllib.parse import quote

DURATIONS = Path(__file__).with_name("durations.json")


@dataclass
class Result:
    group: str
    seconds: float
    outcomes: dict[str, int]  # counts, under pytest's words: passed, failed, error
    failures: Sequence[str] = ()  # a line for each


class Queue:
    def __init__(self, folder: Path):
        self.folder = folder

    def claim(self, group: str) -> bool:
        try:
            self._file(group, "claim").touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def finish(self, result: Result):
        claim = self._file(result.group, "claim")
        partial = claim.with_suffix(".partial")
        partial.write_text(json.dumps(asdict(result)))
        partial.rename(claim.with_suffix(".result"))

    def results(self) -> list[Result]:
        return [Result(**json.loads(file.read_text())) for file in self.folder.glob("*.result")]

    def _file(self, group, suffix):
        return self.folder / f"{quote(group, safe='')}.{suffix}"


def recorded_durations() -> dict[str, float]:
    return json.loads(DURATIONS.read_text())


def record_durations(results: list[Result]):
    durations = recorded_durations() | {each.group: round(each.seconds) for each in results}
    root = DURATIONS.parents[2]
    kept = {group: s for group, s in durations.items() if (root / group.split("[")[0]).exists()}
    DURATIONS.write_text(json.dumps(kept, indent=2, sort_keys=True) + "\n")
