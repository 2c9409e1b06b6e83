import json
import os
import time

import pytest

from unstick._runtimes.claude_code.listing import listed_pids
from unstick._runtimes.claude_code.manifest import (
    CLAUDE_CODE,
    MANIFEST,
    OLDEST_VERSION,
    TESTED_VERSION,
    version_obstacle,
)


def entry(**changes):
    return json.dumps({"pid": 1, "sessionId": "s", "startedAt": time.time() * 1000} | changes)


@pytest.mark.parametrize(
    ("name", "content", "listed"),
    [
        (os.getpid(), entry(), True),
        (os.getpid(), entry(name="cut \ud83d"), True),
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


def test_an_untested_version_is_named():
    assert "3.0.1 is untested" in MANIFEST.version_notice(CLAUDE_CODE, "3.0.1")
    assert not MANIFEST.version_notice(CLAUDE_CODE, TESTED_VERSION)


def test_a_version_is_too_old_only_before_the_oldest_that_works():
    assert "run `claude update`" in version_obstacle("2.1.99")
    assert not any(map(version_obstacle, ("", OLDEST_VERSION, "2.10.0", "3.0.1-beta")))
