"""How long a huge command in a request of Codex's holds the event loop.

Alone: `tests/isolate python -m tests.benchmarks.codex_asks`.
"""

import shlex
import sys
import time

from tests.benchmarks.table import Row, milliseconds
from unstick._runtimes.codex.translation.asks import pending_of

TARGET = 100  # ms


def codex_asks():
    for megabytes in (1, 10):
        for name, line in (("plain text", "text\n"), ("full of quotes", "it's\n")):
            body = line * (megabytes * 200_000)
            command = "/bin/bash -lc " + shlex.quote(f"cat <<'E'\n{body}E")
            params = {"threadId": "t", "itemId": "i", "command": command}
            began = time.thread_time()
            pending_of(1, "item/commandExecution/requestApproval", params, "/project", {})
            took = time.thread_time() - began
            what = f"A {megabytes} MB here-document in a Codex ask, {name}"
            yield Row(what, milliseconds(took), "", took * 1000, "≤", TARGET, " ms")


if __name__ == "__main__":
    sys.stdout.writelines(f"{row}\n" for row in codex_asks())
