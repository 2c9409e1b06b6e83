"""How long a huge edit in a report of Claude Code's holds the event loop.

Alone: `tests/isolate python -m tests.benchmarks.claude_asks`.
"""

import random
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.table import Row, milliseconds
from unstick._runtimes.claude_code.asks import asks_of
from unstick._runtimes.claude_code.wire import Loop, Request

TARGET = 100  # ms


def claude_asks():
    dice = random.Random(0)

    def lines(count, kinds):
        return "".join(f"{dice.randrange(kinds)}\n" for _ in range(count))

    big = lines(200_000, 10_000)
    cases = {
        "1 MB over another 1 MB": (big, lines(200_000, 10_000)),
        "1 MB over itself with one more line": (big, f"{big}end\n"),
        "1 MB over 10 MB": (big * 10, big),
        "1 MB of empty lines over 1 MB of them": ("\n" * 10**6, "\n" * 999_000 + "end"),
        "199 like lines over 199": (lines(199, 2), lines(199, 2)),
        "500 like lines over 500": (lines(500, 90), lines(500, 90)),
    }
    with tempfile.TemporaryDirectory() as project:
        for name, (before, after) in cases.items():
            Path(project, "a").write_text(before)
            request = Request("ask", "Write", 0, {"file_path": "a", "content": after})
            began = time.thread_time()
            asks_of(Loop("root", directory=project, requests=[request]))
            took = time.thread_time() - began
            what = f"A Claude Code Write of {name}"
            yield Row(what, milliseconds(took), "", took * 1000, "≤", TARGET, " ms")


if __name__ == "__main__":
    sys.stdout.writelines(f"{row}\n" for row in claude_asks())
