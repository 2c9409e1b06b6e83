"""Reading and reviewing in the real window, on each real agent used in its own terminal."""

import asyncio
import json
import select
import socket
import subprocess
import sys
import time

import pytest

from tests.live.bed.script import Say, Script, Shell
from tests.live.test_window_cards import LAUNCHES, Desk
from tests.runtimes.claude_code.harness import ClaudeCode
from tests.support.qt import on_qt_loop, until
from tests.support.waiting import eventually
from tests.support.window import supervised_window
from tests.workspace.repos import LONG_AGO, commit, git, write
from unstick._core.api.requests import Dismiss, ReplyToAsk
from unstick._ui.sessions.outline import outline

RICH = """\
**WARNING**: it takes a List<int>, and __init__.py says so.

| Invoice | Total |
|---|--:|
| INV-2041 | 118.44 | surplus |

```python
def total(lines: list[int]) -> int: ...
```

![drift]({image}) and [the guide](https://example.org/vat)

First turn over."""
SHOWN = (
    "WARNING: it takes a List<int>, and __init__.py says so.",
    "INV-2041\n118.44 | surplus",
    "def total(lines: list[int]) -> int: ...",
    "Image: drift ({image}) and the guide (https://example.org/vat)",
)
FINDINGS = [f"Finding {n} is in module_{n}.py, near the rounding." for n in range(1, 401)]
LONG = "\n".join(f"- {finding}" for finding in FINDINGS)
SECOND = "now list every finding"


def read_through(reader):
    """All that comes into view from top to bottom."""
    reader.scroll_to(0)
    seen = [reader.text_in_view()]
    while not reader.at_end:
        bar = reader.verticalScrollBar()
        bar.setValue(bar.value() + bar.pageStep())
        seen.append(reader.text_in_view())
    return "\n".join(seen)


@pytest.mark.parametrize("launch", LAUNCHES.values(), ids=LAUNCHES)
@on_qt_loop
async def test_both_turns_are_there_whole_and_nothing_is_loaded(launch, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    with socket.create_server(("127.0.0.1", 0)) as images, launch.bed(tmp_path) as agent:
        image = f"http://127.0.0.1:{images.getsockname()[1]}/drift.png"
        rich = RICH.format(image=image)
        working = Shell("touch answer.txt && echo $((6 * 7))nd | tee answer.txt")
        script = Script(Say(rich), working, Say(LONG))
        git(agent.project, "init", "-b", "fix/tax")
        commit(agent.project, "Begin", {"README.md": "Shop\n"}, **LONG_AGO)
        write(agent.project, {"README.md": "Shop, as a person edited it\n"})
        if isinstance(agent, ClaudeCode):
            agent._trust(agent.project)
        desk = Desk(agent, launch, script)
        await desk.shows("First turn over.")
        async with supervised_window(agent.unstick_home, discover=True) as person:
            rows, workspace = person.window.view_model, person.window.workspace
            await until(lambda: rows.running_servers, 60)
            await desk.enter(SECOND)
            ask = await person.monitor.ask()
            [row] = await until(
                lambda: [r for r in rows.sessions.values() if r["repo"] and r["running"]]
            )
            await person.backend.changes(row["id"])  # which waits for the run's start to be read
            workspace.read_all(row["id"])
            reader = workspace.detail.conversation.reader
            await until(lambda: SECOND in reader.text_in_view())

            await person.monitor.do(ReplyToAsk(ask["id"], "once"))
            await eventually(
                lambda: any(FINDINGS[-1] in piece.text for piece in reader.pieces),
                60,
                reader.text_in_view,
            )
            whole = read_through(reader)
            wanted = [
                script.prompt,
                "Allowed once (",
                *(each.format(image=image) for each in SHOWN),
                SECOND,
            ]
            assert [each for each in (*wanted, *FINDINGS) if each not in whole] == []
            assert "echo $((6 * 7))nd" in whole and "42nd" not in whole
            person.press("Ctrl+F")
            person.type("42nd")
            await until(lambda: reader.selected_text() == "42nd")
            assert not select.select([images], [], [], 0)[0]

            person.press("Esc", "Shift+C")
            changes = workspace.detail.changes.reader
            await eventually(lambda: "+42nd" in changes.text_in_view(), 60, changes.text_in_view)
            for words in ("1 file  +1  on fix/tax", "left alone: README.md"):
                assert words in changes.text_in_view()

            await until(lambda: rows.sessions[row["id"]]["needs_you"] == "your_turn", 60)
            await person.monitor.do(Dismiss(row["id"]))
            await until(lambda: not rows.needs)
            assert row["id"] in outline(rows, time.time() + 3600, words=[]).parents

            command = [sys.executable, "-m", "unstick", "show", row["id"], "--json"]
            printed = await asyncio.to_thread(subprocess.check_output, command, env=agent.env)
            spoken = [
                (message["role"], message["text"].strip())
                for message in json.loads(printed)["messages"]
                if message["role"] in ("user", "agent")
            ]
            assert spoken == [
                *(("user", script.prompt), ("agent", rich), ("user", SECOND), ("agent", LONG))
            ]
