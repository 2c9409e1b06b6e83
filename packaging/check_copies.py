"""What every installed copy must do. `packaging/check` makes the copies and runs this."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.live.bed.script import Shell, Tool
from tests.runtimes.opencode.harness import OpenCode1
from tests.runtimes.opencode.live.plugin.plugged import result_of
from tests.support.dunst import Dunst
from tests.support.loopback import wait_for
from unstick import __version__

PROGRAMS = dict.fromkeys(["wheel", "git", "lowest", "newest"], "bin/unstick")
PROGRAMS["bundle"] = "unstick/unstick"


@pytest.fixture(params=PROGRAMS)
def program(request):
    return Path(os.environ["UNSTICK_COPIES"], request.param, PROGRAMS[request.param])


@pytest.fixture(scope="module")
def display():
    command = ["Xvfb", "-displayfd", "1", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as screen:
        yield ":" + screen.stdout.readline().strip()
        screen.terminate()


def run(agent, *command):
    done = subprocess.run(
        command, env=agent.env, cwd=agent.home, input="", capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def open_window(agent, program, *arguments):
    window = agent.spawn(program, *arguments)

    def is_shown():
        assert window.poll() is None, agent.log.read_text()
        search = ["xdotool", "search", "--onlyvisible", "--pid", str(window.pid)]
        return subprocess.run(search, env=agent.env, capture_output=True).stdout

    wait_for(is_shown, what="the window")


def asks(agent, program):
    done = subprocess.run([program, "status", "--json"], env=agent.env, capture_output=True)
    return done.returncode == 0 and json.loads(done.stdout)["asks"]


def test_the_demo_opens(program, display, tmp_path):
    with OpenCode1(tmp_path, serve=False, env={"DISPLAY": display}) as home:
        assert __version__ in run(home, program, "--version")
        open_window(home, program, "demo")
        wait_for(lambda: asks(home, program), what="the demo's first ask")
        assert "Traceback" not in home.log.read_text()


def test_the_window_connects_and_an_agent_uses_the_plugin(program, display, tmp_path):
    def install(agent):
        run(agent, program, "install", "opencode")

    with OpenCode1(tmp_path, prepare=install, env={"DISPLAY": display}) as agent:
        wait = Tool("unstick_wait", {"seconds": 1, "reason": "a check"})
        script = agent.start(wait, Shell("touch made")).script
        assert result_of(script).startswith("Met after")

        open_window(agent, program, "--server", agent.url)
        [ask] = wait_for(lambda: asks(agent, program), what="the ask")
        run(agent, program, "reply", ask["id"], "once")
        wait_for((agent.project / "made").exists, what="the command's effect")
        assert "Traceback" not in agent.log.read_text()


def test_every_target_installs_and_doctor_is_content(program, display, tmp_path):
    targets = {"opencode", "claude-code", "codex", "pi", "desktop"}
    with OpenCode1(tmp_path, serve=False, env={"DISPLAY": display}) as home:
        config = '[notify]\nurls = ["json://127.0.0.1:9"]' if "bundle" in program.parts else ""
        (home.unstick_home / "config.toml").write_text(config)
        for target in targets:
            run(home, program, "install", target)
        findings = json.loads(run(home, program, "doctor", "--json"))
        content = {each["topic"] for each in findings if each["level"] == "ok"}
        assert content >= targets - {"codex"}
        assert "not trusted" in str([each for each in findings if each["topic"] == "codex"])
        assert str(program.parent) in next(home.home.rglob("unstick.desktop")).read_text()


def test_the_self_test_passes(program, tmp_path):
    with Dunst(tmp_path) as dunst, OpenCode1(tmp_path, serve=False, env=dunst.env) as home:
        dunst.start()
        report = run(home, program, "doctor", "--self-test")
    print(report)
    assert report.count("self-test: ") == 4
