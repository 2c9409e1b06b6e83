import json
import os
import plistlib
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.loopback import wait_for
from unstick._install.autostart import autostart_enabled, autostart_file
from unstick._install.desktop import DesktopInstaller
from unstick._install.installer import InstallError, own_command
from unstick._install.launch_files import desktop_entry
from unstick._install.wait_tool import wait_environment
from unstick._runtimes.registry import folder_variables
from unstick._store.paths import Paths


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "UNSTICK_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path


@pytest.fixture
def installer(home):
    return DesktopInstaller(folder_variables())


def set_autostart(on):
    DesktopInstaller(folder_variables()).set_autostart(on)


def files(home):
    return {str(path.relative_to(home)) for path in home.rglob("*") if path.is_file()}


def test_install_and_uninstall_are_repeatable(installer, home):
    assert len(installer.install(dry_run=True)) == 2
    assert (installer.status().state, files(home)) == ("missing", set())

    assert len(installer.install()) == 2
    entry = ".local/share/applications/unstick.desktop"
    assert files(home) == {entry, ".local/share/icons/hicolor/scalable/apps/unstick.svg"}
    assert subprocess.check_output(["desktop-file-validate", home / entry]) == b""
    assert (installer.status().state, installer.install()) == ("installed", [])

    set_autostart(True)
    assert len(installer.uninstall()) == 3
    assert (files(home), installer.uninstall()) == (set(), [])


def test_an_entry_for_another_copy_is_outdated(installer, monkeypatch):
    installer.install()
    monkeypatch.setattr(sys, "executable", "/opt/elsewhere/python")
    assert installer.status().state == "outdated"
    assert len(installer.install()) == 1


def test_a_real_launcher_passes_awkward_words_unchanged(tmp_path):
    words = ["my folder/é", '"$HOME" `id` \\ 100%u', "it's", "a\nb"]
    heard = tmp_path / "heard"
    program = f"import json, sys; open({str(heard)!r}, 'w').write(json.dumps(sys.argv[1:]))"
    entry = tmp_path / "test.desktop"
    entry.write_bytes(desktop_entry([sys.executable, "-c", program, *words]))
    subprocess.run(["gio", "launch", entry], check=True)
    assert json.loads(wait_for(lambda: heard.exists() and heard.read_text())) == words


def test_a_failure_names_the_file_and_leaves_no_entry(installer, home):
    (home / ".local/share").mkdir(parents=True)
    (home / ".local/share/icons").write_text("in the way")
    with pytest.raises(InstallError, match=r"cannot write .*unstick\.svg: Not a directory"):
        installer.install()
    assert installer.status().state == "missing"


def test_start_at_login(home, monkeypatch):
    monkeypatch.setenv("UNSTICK_HOME", "/srv/unstick")
    assert not autostart_enabled()
    set_autostart(True)
    entry = (home / ".config/autostart/unstick.desktop").read_text()
    assert autostart_enabled()
    assert "Exec=/usr/bin/env UNSTICK_HOME=/srv/unstick " in entry
    assert " -m unstick --hidden\n" in entry

    autostart_file().write_text(entry + "Hidden = true\r\n")
    assert not autostart_enabled()
    set_autostart(False)
    assert files(home) == set()


def test_the_files_written_for_macos(installer, home, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    installer.install()
    set_autostart(True)
    contents = home / "Applications/Unstick.app/Contents"
    about = plistlib.loads((contents / "Info.plist").read_bytes())
    launcher = Path(contents, "MacOS", about["CFBundleExecutable"])
    assert launcher.stat().st_mode & 0o111
    assert sys.executable in launcher.read_text()
    agent = plistlib.loads(autostart_file().read_bytes())
    assert (agent["ProgramArguments"], agent["RunAtLoad"]) == ([*own_command(), "--hidden"], True)
    installer.uninstall()
    assert (files(home), contents.parent.exists()) == (set(), False)


def test_started_from_the_launcher_it_has_the_shells_folders(installer, home, monkeypatch):
    bare = dict(os.environ)
    program = home / "python"
    program.write_text(f"#!/bin/sh\nenv > {home}/part && mv {home}/part {home}/heard\n")
    program.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(program))
    monkeypatch.chdir(home)
    given = {"XDG_STATE_HOME": "/my state", "CLAUDE_CONFIG_DIR": "~/work", "CODEX_HOME": "codex"}
    for name, value in {**given, "OPENCODE_SERVER_PASSWORD": "secret"}.items():
        monkeypatch.setenv(name, value)
    installer.install()

    subprocess.run(["gio", "launch", next(home.rglob("unstick.desktop"))], env=bare, check=True)

    wait_for((home / "heard").exists)
    heard = (home / "heard").read_text()
    assert set(heard.splitlines()) >= {
        "XDG_STATE_HOME=/my state",
        f"CLAUDE_CONFIG_DIR={home}/work",
        f"CODEX_HOME={home}/codex",
    }
    assert "secret" not in heard


@pytest.mark.parametrize("system", ["linux", "darwin"])
@pytest.mark.parametrize("launcher", [True, False], ids=["launcher", "login item alone"])
def test_other_folders_than_the_shells_are_named_and_put_right(
    installer, monkeypatch, system, launcher
):
    monkeypatch.setattr(sys, "platform", system)
    awkward = '/a b/"$x" `y` \\n 100%u & <é>\nz'
    monkeypatch.setenv("CODEX_HOME", awkward)
    set_autostart(True)
    if launcher:
        installer.install()
    monkeypatch.delenv("CODEX_HOME")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", "/new")

    status = installer.status()
    assert status.state == "outdated"
    assert f"CODEX_HOME is {awkward} there and not set here" in status.detail
    assert "CLAUDE_CONFIG_DIR is not set there and /new here" in status.detail

    installer.install()
    assert installer.status().state == "installed"
    assert "CLAUDE_CONFIG_DIR=/new" in autostart_file().read_text()


def test_an_update_leaves_a_login_item_that_was_switched_off(installer, monkeypatch):
    set_autostart(True)
    autostart_file().write_text(autostart_file().read_text() + "Hidden=true\n")
    installer.install()
    assert (autostart_enabled(), installer.status().state) == (False, "installed")


def test_the_wait_tool_finds_the_socket_without_the_shells_variables(home, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "state"))
    paths = Paths.from_environment()
    for name, value in wait_environment(paths).items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("XDG_STATE_HOME")
    assert Paths.from_environment().socket == paths.socket
