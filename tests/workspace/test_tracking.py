"""The real supervisor and its reading process, on a scripted runtime."""

import asyncio
import json
import os
import subprocess
import time

import pytest
from click.testing import CliRunner

from tests.support.monitor import monitor, run_cli
from tests.support.scripted import Program, ScriptedSource
from tests.workspace.repos import commit, git, shop, this_moment, write
from unstick._adapters.ask_builders import shell_ask
from unstick._cli.main import unstick
from unstick._core.api import report_words
from unstick._core.api.backend import BackendError
from unstick._core.api.changes import no_changes
from unstick._core.model import events as e
from unstick._core.model.config import Config
from unstick._core.model.facts import RunChanged
from unstick._core.model.run import Run
from unstick._core.model.state import State
from unstick._core.update import repositories


def supervising(home, agent, config=None):
    return monitor(home, config, discover=True, sources=[ScriptedSource({agent.url: agent})])


def start(agent, session, folder):
    seen = e.SessionSeen(session, directory=str(folder), title=session)
    agent.tell(seen, e.TurnStarted(session, this_moment(folder)))


async def counted(m, session):
    async with asyncio.timeout(30):
        while True:
            runs = (await m.backend.report(0))["runs"]
            if found := [r for r in runs if r["session_id"] == session and r["files"] is not None]:
                return found[-1]
            await asyncio.sleep(0.05)


async def test_a_run_is_followed_from_its_start_to_its_end(tmp_path, monkeypatch):
    repo, tree, agent = shop(tmp_path), tmp_path / "tax", Program("scripted://a", pid=os.getppid())
    git(repo, "worktree", "add", "-b", "fix/tax", tree)
    write(tree, {"README.md": "mine\n"})
    monkeypatch.setenv("UNSTICK_HOME", str(tmp_path / "home"))
    async with supervising(tmp_path / "home", agent) as m:
        start(agent, "one", tree)
        where = {"name": "shop", "root": str(repo), "branch": "fix/tax", "checkout": str(tree)}
        await m.session("one", repo=where)
        commit(tree, "Add VAT", {"vat.py": "rate = 20\x1b[2J\n"})
        write(tree, {"new.py": "x\n"})
        agent.tell(e.TurnEnded("one", e.Outcome.FINISHED, at=time.time()))
        run = await counted(m, "one")
        assert (run["repo"], run["files"], run["commits"]) == (where, 2, 1)

        write(tree, {"later.py": "a person's\n"})
        shown, data = [
            await asyncio.to_thread(CliRunner().invoke, unstick, ["changes", "on", *flags])
            for flags in ([], ["--json"])
        ]
        assert shown.output.startswith("shop · fix/tax: 2 files, +2 -0, 1 commit\n")
        assert "left alone: README.md\n" in shown.output
        assert "+rate = 20⟨U+001B⟩[2J\n" in shown.output
        assert [file["path"] for file in json.loads(data.output)["files"]] == ["new.py", "vat.py"]

        git(tree, "switch", "-c", "next")
        await m.backend.changes("one")
        await m.session("one", repo=where | {"branch": "next"})
        assert (await counted(m, "one"))["repo"] == where


async def test_what_cannot_be_known_is_said(tmp_path):
    repo, agent = shop(tmp_path), Program("scripted://a", pid=os.getppid())
    (tmp_path / "plain").mkdir()
    seen = e.SessionSeen("old", directory=str(repo), title="Old work")
    agent.tell(seen, e.TurnStarted("old", time.time() - 60))
    async with supervising(tmp_path / "home", agent) as m:
        await m.session("old")
        start(agent, "new", repo / "src")
        start(agent, "plain", tmp_path / "plain")
        await m.until(lambda s: sum(bool(row["repo"]) for row in s["sessions"]) == 2)
        old, new, plain = [await m.backend.changes(each) for each in ("old", "new", "plain")]
        assert (old["start_seen"], old["shared_with"]) == (False, ["new"])
        assert "did not see this run begin" in old["notes"][0]
        assert "“Old work” worked in this checkout at the same time" in new["notes"][-1]
        assert (plain["repo"], "not in a git repository" in plain["notes"][0]) == (None, True)
        with pytest.raises(BackendError, match="no session"):
            await m.backend.changes("nothing")

        write(repo, {"by-old.txt": "tax\n"})
        agent.finish("new")
        assert report_words.work(await counted(m, "new")).startswith("~")


async def test_a_rule_holds_for_a_repository_with_its_worktrees(tmp_path):
    repo, agent = shop(tmp_path), Program("scripted://a", pid=os.getppid())
    git(repo, "worktree", "add", tmp_path / "tax")
    git(tmp_path, "clone", repo, "copy")
    rule = f'permission = "bash"\npattern = "rm *"\naction = "allow"\nrepository = "{repo}"'
    config = f'[asks]\npolicy = "deny"\n[[asks.rules]]\n{rule}'
    cases = {
        ("shop", "rm a"): "once",
        ("tax", "rm a"): "once",
        ("tax/src", "rm ../a"): "once",
        ("tax", "rm ../shop/a"): "reject",
        ("copy", "rm a"): "reject",
    }
    async with supervising(tmp_path / "home", agent, config) as m:
        for number, (folder, command) in enumerate(cases):
            start(agent, f"s{number}", tmp_path / folder)  # its ask comes before it is located
            agent.tell(e.AskRaised(shell_ask(f"a{number}", f"s{number}", command)))
        await m.until(lambda _: len(agent.orders) == len(cases))
    replies = {order.ask.id: order.decision.reply for order in agent.orders}
    assert [replies[f"a{number}"] for number in range(len(cases))] == list(cases.values())


def test_a_rule_can_be_tried_in_a_worktree_on_a_machine_with_no_certificates(tmp_path):
    repo = shop(tmp_path)
    git(repo, "worktree", "add", tmp_path / "tax")
    rule = f'permission = "bash"\npattern = "make"\naction = "allow"\nrepository = "{repo}"'
    write(tmp_path, {"home/config.toml": f"[[asks.rules]]\n{rule}"})
    missing = {"SSL_CERT_FILE": "/missing", "SSL_CERT_DIR": "/missing"}
    arguments = ("rules", "test", "make", "--directory", tmp_path / "tax")
    assert run_cli(tmp_path / "home", *arguments, env=missing).stdout == (
        f'allow: rule 1: allow bash "make" in {repo} and its worktrees\n'
    )


@pytest.mark.parametrize("notes", [[], ["Another agent worked here."]])
def test_a_run_is_given_counts_for_its_card_only_if_they_are_its_own(notes):
    run, changes = Run("r", "s", 0, 0, 0), no_changes("s", *notes) | {"files": [{}], "added": 4}
    repositories.apply(State(Config()), RunChanged(run, changes))
    assert run.files == 1
    assert run.changed == (None if notes else {"files": 1, "added": 4, "removed": 0})


async def test_a_crashed_run_keeps_its_repository_after_a_restart(tmp_path):
    repo = shop(tmp_path)
    with subprocess.Popen(["sleep", "600"]) as process:
        agent = Program("scripted://a", pid=process.pid)
        async with supervising(tmp_path / "home", agent) as m:
            await m.server(health="connected")
            start(agent, "one", repo)
            where = await m.until(lambda s: s["sessions"] and s["sessions"][0]["repo"])
        process.kill()

    async with monitor(tmp_path / "home", sources=[ScriptedSource({})]) as m:
        await m.session("one", state="failed", repo=where)
