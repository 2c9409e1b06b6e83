"""What `packaging/setup` says on a machine that lacks something it may not install."""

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
    for name in ("dirname", "uname", "grep", "sed"):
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
    done = setup("test")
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
