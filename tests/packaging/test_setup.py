"""What `packaging/setup` fetches, and what it says when it may not install something."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

SETUP = Path(__file__).parents[2] / "packaging" / "setup"


@pytest.fixture
def setup(tmp_path):
    """Run a copy of the script as a user without sudo, with little but these on the PATH."""
    script = tmp_path / "packaging" / "setup"
    script.parent.mkdir()
    shutil.copy(SETUP, script)
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in ("dirname", "basename", "uname", "grep", "sed", "cat", "cksum", "cp", "mkdir"):
        (tools / name).symlink_to(shutil.which(name))

    def run(*arguments, **programs):
        bare = {"id": "echo 1000", "sudo": "exit 1", "apt-get": "exit 1", "ldconfig": ""}
        for name, body in (bare | programs).items():
            (tools / name).write_text(f"#!/bin/sh\n{body}\n")
            (tools / name).chmod(0o755)
        return subprocess.run(
            [script, *arguments], env={"PATH": str(tools)}, input="", capture_output=True, text=True
        )

    return run


def test_missing_system_packages_are_named_in_one_command(setup):
    done = setup("test", "--live")
    assert done.returncode == 1
    packages = done.stderr.partition("sudo apt-get install ")[2].split()
    assert {"libegl1", "libxcb-cursor0", "npm", "xvfb"} <= set(packages)


def test_an_old_python_is_refused(setup):
    done = setup("run", python3="exit 1")
    assert done.returncode == 1
    assert "needs Python 3.11 or later" in done.stderr


def test_a_python_without_venv_gets_its_package_named(setup):
    python = "case $2 in *ensurepip*) exit 1 ;; *print*) echo python3.12-venv ;; esac"
    done = setup("run", python3=python)
    assert done.returncode == 1
    assert done.stderr.endswith("sudo apt-get install python3.12-venv\n")


def test_an_unknown_action_prints_the_usage(setup):
    done = setup("frobnicate")
    assert done.returncode == 2
    assert "packaging/setup run" in done.stderr


@pytest.fixture
def ready(setup, tmp_path):
    """The same, on a machine with every system package. Gives what was fetched and run."""
    log = tmp_path / "log"
    (tmp_path / "pyproject.toml").touch()
    python = tmp_path / ".venv" / "bin" / "python"
    python.parent.mkdir(parents=True)
    python.write_text(f'#!/bin/sh\n[ "$2" != tests.shards ] || echo "$*" >>{log}\n')
    python.chmod(0o755)
    pin(tmp_path, "one", "1")
    pin(tmp_path, "two", "1")
    (tmp_path / "shared").mkdir()
    (tmp_path / ".tools").symlink_to("shared")
    needs = re.findall(r"([\w.-]+):[a-z]", SETUP.read_text())
    libraries = " ".join(need for need in needs if ".so." in need)
    programs = dict.fromkeys(needs, "") | {
        "ldconfig": f"echo {libraries}",
        "npm": f'mkdir -p node_modules; echo "npm ${{PWD##*/}} $(cat package.json) $2" >>{log}',
    }

    def run(*arguments, **more):
        log.write_text("")
        done = setup(*arguments, **programs | more)
        return log.read_text().splitlines() if done.returncode == 0 else done.stderr

    return run


def pin(root, runtime, content):
    folder = root / "tests" / "runtimes" / runtime
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "package.json").write_text(content)


def test_the_quick_tier_fetches_no_agent(ready, tmp_path):
    assert ready("test", "-k", "x") == ["-m tests.shards -k x"]
    assert list((tmp_path / "shared").iterdir()) == []


def test_the_live_tier_fetches_each_pin_once_for_its_content(ready, tmp_path):
    meta = tmp_path / "shared" / "conda" / "conda-meta"
    micromamba = (
        f'echo "conda $1" >>{tmp_path}/log; mkdir -p {meta}; cd {meta}\n'
        ": >ntfy-2.21.0-a.json; : >nodejs-24.1.0-a.json; : >openssh-10.5p1-a.json"
    )
    tests = "-m tests.shards --live"

    assert ready("test", "--live", micromamba=micromamba) == [
        "conda create",
        "npm one 1 --no-package-lock",
        "npm two 1 --no-package-lock",
        tests,
    ]
    assert ready("test", "--live") == [tests]
    pin(tmp_path, "two", "2")
    assert ready("test", "--live") == ["npm two 2 --no-package-lock", tests]
    assert (tmp_path / ".tools").is_symlink()


def test_a_failed_fetch_is_tried_again(ready, tmp_path):
    assert "no network" in ready("dev", micromamba="", npm="echo no network; exit 1")
    assert "npm one 1 --no-package-lock" in ready("dev", micromamba="")


def test_without_micromamba_the_live_tier_says_how_to_get_it(ready):
    assert "Install micromamba" in ready("test", "--live")
