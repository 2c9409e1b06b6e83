"""Codex in a container of this user, which namespaces play."""

import asyncio
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.live.bed.script import Hang, Say, Script, Shell, Write
from tests.live.bed.tmux import Tmux
from tests.runtimes.codex.harness import Codex
from tests.runtimes.codex.watching import watch
from tests.support.waiting import eventually
from unstick._core.api.requests import ReplyToAsk

ALLOW_ALL = '[asks]\npolicy = "allow"\n'


@pytest.fixture
def codex(tmp_path):
    with Codex(tmp_path, serve=False) as agent:
        for folder in (agent.home, agent.project):
            shutil.copytree(folder, tmp_path / "inside" / folder.name)
        # On this machine the same path is a repository, and has a link that the container lacks.
        subprocess.run(["git", "init", "-q", agent.project], check=True)
        (agent.project / "notes.txt").symlink_to("/etc/passwd")
        yield agent


def contained(codex, *arguments):
    """Codex with its own processes and /tmp, and its own home and project at the bed's paths."""
    root, inside = codex.root, codex.root / "inside"
    enter = (
        f"cd {inside} && cp ../models.json . && mkdir tmp && mount -t tmpfs none /tmp"
        f' && mkdir -p {root} && mount -c --bind . {root} && cd {codex.project} && "$@"; exit'
    )
    unshare = "unshare", "-m", "-p", "-f", "--mount-proc"
    return *unshare, "sh", "-c", enter, "sh", codex.binary, *arguments


async def test_its_daemon_is_joined_and_its_paths_are_not_judged_by_this_disk(codex):
    moves = Write("notes.txt", "a line\n"), Shell("touch made"), Say("All made")
    script = codex.model.learn(Script(*moves))
    Tmux(codex).open("codex", codex.project, *contained(codex, script.prompt))
    await eventually(lambda: script.requests, 120)
    async with watch(codex, ALLOW_ALL, discover=True) as m:
        edit = await m.ask(permission="edit")
        assert edit["paths"] == [str(codex.project / "notes.txt")]
        await m.do(ReplyToAsk(edit["id"], "once"))
        command = await m.ask(command="touch made")
        assert "container" in command["reserved"]
        await m.do(ReplyToAsk(command["id"], "once"))

        row = await m.session(last_words="All made", outcome="finished", tokens=3300)
        assert Path(row["directory"], "made").exists()
        assert not (codex.project / "made").exists()
        assert not (await m.backend.changes(row["id"]))["files"]
        assert row["repo"] is None
        entries = await m.backend.history(session=row["id"])
        assert [e["actor"] for e in entries if e["action"] == "reply"] == ["window"] * 2
        assert [each["health"] for each in (await m.backend.snapshot())["servers"]] == ["connected"]


async def test_an_exec_is_read_from_its_files_and_a_hung_model_needs_you(codex):
    script = codex.model.learn(Script(Shell("echo one"), hang := Hang(then=Say("Done"))))
    process = codex.spawn(*contained(codex, "exec", "--skip-git-repo-check", script.prompt))
    async with watch(codex, discover=True) as m:
        row = await m.session(title=script.prompt, state="working", tokens=1100)
        assert (await m.backend.conversation(row["id"]))["messages"][0]["text"] == script.prompt

        await m.configure("[limits]\nstall = 1\nstep = 2\n")
        assert "waiting for its model" in (await m.session(needs_you="stalled"))["reason"]
        hang.release.set()
        await asyncio.to_thread(process.wait, 60)

        async def outcomes():
            return [
                run["outcome"] for run in (await m.backend.report(0))["runs"] if run["ended_at"]
            ]

        assert await eventually(outcomes) == ["finished"]
