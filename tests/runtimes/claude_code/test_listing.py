import json
import os
import time

import pytest

from unstick._platform.containers import pid_namespace
from unstick._runtimes.claude_code.listing import listed_pids


def entry(**changes):
    return json.dumps({"pid": 1, "sessionId": "s", "startedAt": time.time() * 1000} | changes)


@pytest.mark.parametrize(
    ("name", "content", "listed"),
    [
        (os.getpid(), entry(), True),
        (os.getpid(), entry(name="cut \ud83d"), True),
        (os.getpid(), entry(pidDomain=f"linux:0:{pid_namespace(os.getpid())}"), True),
        (os.getpid(), entry(pidDomain="linux:0:pid:[1]"), False),
        (os.getpid(), entry(status=[]), False),
        (os.getpid(), entry(startedAt=1000), False),
        (os.getpid(), entry()[:20], False),
        (2**22 + 1, entry(), False),
        ("9" * 30, entry(), False),
        ("notes", entry(), False),
    ],
    ids=[
        "alive",
        "half an emoji",
        "this namespace",
        "a sandbox's pid",
        "other shape",
        "pid reused",
        "half written",
        "killed",
        "no such pid",
        "stray file",
    ],
)
def test_only_sound_entries_of_living_processes_count(tmp_path, name, content, listed):
    (tmp_path / "sessions").mkdir()
    (tmp_path / "sessions" / f"{name}.json").write_text(content)

    assert listed_pids(tmp_path) == [os.getpid()] * listed
