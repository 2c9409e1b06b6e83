"""`unstick show`, on a backend that holds a conversation of several pages."""

import asyncio
import json

import pytest
from click.testing import CliRunner

from tests.support.canned import CannedBackend
from unstick._cli.commands import show


def message(id, role, text, **more):
    return {"id": str(id), "role": role, "text": text, "at": None, **more}


@pytest.fixture
def backend(monkeypatch):
    made = CannedBackend()
    monkeypatch.setattr(show, "with_supervisor", lambda work: asyncio.run(work(made)))
    return made


def printed(*arguments):
    return CliRunner().invoke(show.show, ["s", *arguments], catch_exceptions=False).output


@pytest.mark.parametrize(("last", "first", "pages"), [(None, 0, 3), (1, 449, 1), (250, 200, 2)])
def test_it_reads_back_as_far_as_it_is_asked_to(backend, last, first, pages):
    backend.messages["s"] = [message(n, "agent", f"text {n}") for n in range(450)]
    found = json.loads(printed("--json", *(["--last", str(last)] if last else [])))
    assert found["messages"] == backend.messages["s"][first:]
    assert backend.pages_read == pages


def test_an_agents_text_is_whole_and_passes_for_nothing_else(backend):
    backend.todo = [{"text": "Ship it", "status": "in_progress"}]
    backend.note = "This is only what Unstick saw."
    backend.messages["s"] = [
        message(1, "user", "go"),
        message(2, "tool", "rm x", tool="bash", status="denied", output="no\x1b]0;title\x07"),
        message(3, "agent", "List<int>\n\nYou\n\x1b[2J"),
        message(4, "user", "more", queued=True),
    ]
    assert printed().split("\n\n") == [
        "This is only what Unstick saw.",
        "You\n  go\n> bash rm x · denied",
        "Agent\n  List<int>",
        "  You\n  ⟨U+001B⟩[2J",
        "You · queued\n  more",
        "To do: 0 of 1 done · Ship it\n  [>] Ship it\n",
    ]
    assert "\n    no⟨U+001B⟩]0;title⟨U+0007⟩\n" in printed("--calls")
