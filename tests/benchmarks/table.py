"""The table of results, and its place in the docs."""

import operator
import os
import platform
import re
import subprocess
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import psutil

from tests.benchmarks.lab import PYTHON

PAGE = Path(__file__).parents[2] / "docs" / "performance.md"
_BETWEEN_MARKERS = re.compile(r"(?<=<!-- results -->\n).*(?=<!-- /results -->)", re.DOTALL)
_HOLDS = {"≤": operator.le, "≥": operator.ge}


@dataclass(frozen=True)
class Row:
    measure: str
    unstick: str
    baseline: str
    result: float
    sign: str
    target: float
    unit: str = "×"

    @property
    def met(self) -> bool:
        return _HOLDS[self.sign](self.result, self.target)

    def __str__(self):
        digits = 0 if self.unit in (" ms", " µs") else 2
        result = f"{self.result:.{digits}f}{self.unit}"
        target = f"{self.sign} {self.target:g}{self.unit}"
        verdict = "met" if self.met else "**missed**"
        cells = self.measure, self.unstick, self.baseline, result, target, verdict
        return f"| {' | '.join(cells)} |"


def ratio(measure, show, ours, theirs, baseline, target, sign="≤") -> Row:
    return Row(measure, show(ours), f"{show(theirs)}, {baseline}", ours / theirs, sign, target)


def slowest(rows, measure: str) -> Row:
    """One row to stand for many of a kind."""
    rows = list(rows)
    row = max(rows, key=lambda each: each.result)
    return replace(row, measure=f"{measure}, slowest of {len(rows)}", baseline="none")


def megabytes(size):
    return f"{size / 2**20:.1f} MiB"


def milliseconds(seconds):
    return f"{seconds * 1000:,.0f} ms"


def of_a_core(share):
    return f"{share:.2%}"


def lines_of(name: str, rows: list[Row]) -> list[str]:
    return [f"| `{name}` {row}" for row in rows]


def published() -> dict[str, list[str]]:
    """The lines of the page's table, by the name of their benchmark."""
    found: dict[str, list[str]] = {}
    for line in re.finditer(r"^\| `(\w+)` \|.*", _results(PAGE.read_text())[0], re.MULTILINE):
        found.setdefault(line[1], []).append(line[0])
    return found


def markdown(lines: list[str], load: float) -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    python = subprocess.check_output([PYTHON, "--version"], text=True).strip()
    machine = (
        f"{os.cpu_count()} cores ({processor[1] if processor else platform.machine()}), "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB, "
        f"{platform.freedesktop_os_release()['PRETTY_NAME']}, {python}, "
        f"PySide6 {version('PySide6-Essentials')}. Load average at the start: {load:.1f}."
    )
    head = ["| Benchmark | Measure | Unstick | Baseline | Result | Target | |", "|---" * 7 + "|"]
    return "\n".join(["", machine, "", *head, *lines, "", ""])


def write(text: str):
    page = PAGE.read_text()
    old = _results(page)
    PAGE.write_text(page[: old.start()] + text + page[old.end() :])


def _results(page: str) -> re.Match:
    found = _BETWEEN_MARKERS.search(page)
    assert found, f"{PAGE} has lost its markers"
    return found
