"""Real processes that only look like agents from outside, as all that the source sees."""

import os
import shutil
import subprocess
from contextlib import ExitStack

import psutil
import pytest

from tests.support.loopback import wait_for
from tests.support.monitor import monitor
from unstick._core.api.requests import GoTo, ReloadConfig
from unstick._platform.processes import Scanner
from unstick._runtimes.unwatched import source
from unstick._store.config_edit import ignore_kind
from unstick._store.paths import Paths

GEMINI = "node_modules/@google/gemini-cli/bundle/gemini.js"
STAY = "read _; :"


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Runs a shell under any program's name. Every script that it is given stays."""
    monkeypatch.setattr(source, "SETTLES_IN", 0)
    for script in (GEMINI, "node_modules/@google/gemini-cli/bundle/worker.js", "gemini", "svc"):
        (tmp_path / script).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / script).write_text(f'eval "$FIRST"; {STAY}')
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/gemini").symlink_to(tmp_path / GEMINI)
    (tmp_path / "bin/copilot").symlink_to(shutil.which("dash"))

    def run(program, *arguments, first=""):
        if not (path := tmp_path / "bin" / program).exists():
            path.symlink_to(shutil.which("dash"))
        options = {"cwd": tmp_path, "stdin": subprocess.PIPE, "env": os.environ | {"FIRST": first}}
        started = subprocess.Popen([path, *arguments], start_new_session=True, **options)
        process = psutil.Process(stack.enter_context(started).pid)
        wait_for(lambda: process.cmdline()[:1] == [str(path)])  # Popen returns before it is set
        return process

    with ExitStack() as stack:
        yield run


async def find(folder):
    unwatched = source.UnwatchedSource(Paths.under(folder))
    return await unwatched.find(Scanner(unwatched.process_names).scan())


async def listed(folder):
    found = await find(folder)
    return [(each.label, each.pid) for each in found if each.directory == str(folder)]


@pytest.mark.parametrize(
    ("command", "label"),
    [
        (["node", "bin/gemini"], "Gemini CLI"),
        (["node", "-u", GEMINI, "-p", "fix the mcp server"], "Gemini CLI"),
        (["copilot"], "Copilot CLI"),
        (["codex", "svc", "exec", "--ephemeral"], "Codex"),
    ],
)
async def test_an_agent_is_listed(start, tmp_path, command, label):
    process = start(*command)

    assert await listed(tmp_path) == [(label, process.pid)]


async def test_no_look_alike_is_listed(start, tmp_path):
    start("vim", "bin/gemini")
    start("grep", "svc", "copilot")
    start("node", "gemini")
    start("node", "svc", GEMINI)
    start("node", "node_modules/@google/gemini-cli/bundle/worker.js")
    start("node", "bin/gemini", "--version")
    start("node", "bin/gemini", "mcp", "list")
    start("copilot", "svc", "deploy")
    start("copilot-language-server")
    start("codex", "svc", "exec", "--ephemeral", "--remote=unix://")
    start("codex")
    start("pi")

    assert await listed(tmp_path) == []


@pytest.mark.parametrize(("how", "count"), [("", 1), ("setsid -w", 2)], ids=["part", "command"])
async def test_a_child_is_listed_only_if_it_is_another_agent(start, tmp_path, how, count):
    outer = start("node", "bin/gemini", first=f"FIRST= {how} bin/node bin/gemini")
    wait_for(lambda: any(child.cmdline()[:1] == ["bin/node"] for child in outer.children()))

    found = await listed(tmp_path)

    assert (found[0], len(found)) == (("Gemini CLI", outer.pid), count)


async def test_an_agent_that_has_only_just_started_is_given_time(start, tmp_path, monkeypatch):
    monkeypatch.setattr(source, "SETTLES_IN", 3600)
    start("copilot")

    assert await listed(tmp_path) == []


async def test_an_agent_behind_the_proxy_is_not_told_to_use_it(start, tmp_path):
    proxy = start("python", "svc", "-m", "unstick", "acp", first="FIRST= bin/copilot")
    wait_for(lambda: any(child.name() == "copilot" for child in proxy.children()))

    found = await find(tmp_path)

    (agent,) = [each for each in found if each.directory == str(tmp_path)]
    assert "needs a running Unstick" in agent.advice


def labels(snapshot, folder):
    return [row["label"] for row in snapshot["unreachable"] if row["directory"] == str(folder)]


async def test_a_kind_is_listed_until_it_is_ignored(start, tmp_path_factory, tmp_path):
    gemini, home = start("node", "bin/gemini"), tmp_path_factory.mktemp("u")
    start("copilot")
    sources = [source.UnwatchedSource(Paths.under(home))]
    config = '# Mine.\nignore = "cline"\n\n[limits]\nstall = "9m"\n'
    async with monitor(home, config, discover=True, sources=sources) as m:
        await m.until(lambda snapshot: len(labels(snapshot, tmp_path)) == 2)
        nowhere = await m.backend.submit(GoTo(f"pid={gemini.pid}"), "window")
        stranger = await m.backend.submit(GoTo(f"pid={os.getpid()}"), "window")
        assert (nowhere.done, nowhere.message) == (False, "it runs in no terminal")
        assert "no agent that is listed" in stranger.message

        ignore_kind(m.paths.config, "Gemini CLI")
        await m.do(ReloadConfig())
        assert labels(await m.backend.snapshot(), tmp_path) == ["Copilot CLI"]
        assert m.paths.config.read_text() == config.replace('"cline"', '["cline", "Gemini CLI"]')

        m.paths.config.write_text('ignore = [" Copilot", "gemini-cli"]')
        await m.do(ReloadConfig())
        assert labels(await m.backend.snapshot(), tmp_path) == []
