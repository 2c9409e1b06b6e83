import json
import re
import socket
from pathlib import Path

import pytest

from unstick._install.installer import InstallError, own_command
from unstick._runtimes.opencode.install import OpenCodeInstaller
from unstick._store.paths import Paths

HOMES = {
    "no OpenCode yet": {},
    "a config with comments": {
        "opencode/opencode.jsonc": b'// mine\n{"model": "m", /* why */ "plugin": ["x"],}',
    },
    "crlf and bom": {"opencode/opencode.json": '\ufeff{\r\n  "theme": "é"\r\n}\r\n'.encode()},
    "a broken config": {"opencode/opencode.json": b'{"model": \xff'},
    "npm settings": {"opencode/.npmrc": b"registry=http://localhost:4873\n"},
    "the install script's folder": {"../.opencode/bin/opencode": b""},
    "other plugins": {"opencode/plugins/mine.js": b"export default {}\n"},
    "an empty plugins folder": {"opencode/plugins": None},
}


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("XDG_CONFIG_HOME", "OPENCODE_CONFIG_DIR", "UNSTICK_HOME"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "home"


@pytest.fixture
def paths(tmp_path_factory):
    return Paths.under(tmp_path_factory.mktemp("u"))


@pytest.fixture
def installer(home, paths):
    return OpenCodeInstaller(paths)


@pytest.fixture
def entry(home):
    return home / ".config" / "opencode" / "plugins" / "unstick.js"


def contents(folder: Path) -> dict:
    return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


def settings_in(entry: Path) -> dict:
    return json.loads(re.search(r"plugin\((\{.*\})\)", entry.read_text(), re.DOTALL)[1])


@pytest.mark.parametrize("files", HOMES.values(), ids=HOMES)
def test_install_edits_no_file_and_uninstall_leaves_nothing(installer, home, entry, files):
    for name, content in files.items():
        path = home / ".config" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.mkdir() if content is None else path.write_bytes(content)
    before = contents(home)
    assert installer.status().state == "missing"

    promised = installer.install(dry_run=True)
    assert contents(home) == before
    assert installer.install() == promised
    assert str(entry) in promised[0]
    installed = contents(home)
    assert before.items() < installed.items()
    assert installer.status().state == "installed"

    assert installer.install() == []
    assert contents(home) == installed

    assert str(entry) in installer.uninstall()[0]
    assert contents(home) == before
    assert installer.uninstall() == []


def test_the_entry_names_the_run_folder_and_a_wait_tool_with_time_for_any_wait(
    installer, paths, entry, monkeypatch
):
    monkeypatch.setenv("UNSTICK_HOME", str(paths.state_dir))
    installer.install()
    settings = settings_in(entry)
    assert settings["runDir"] == str(paths.run_dir)
    wait = settings["wait"]
    assert wait["command"] == [*own_command(), "mcp"]
    assert wait["environment"]["UNSTICK_HOME"] == str(paths.state_dir)
    assert int(wait["environment"]["UNSTICK_MCP_LIMIT"]) > 3600


@pytest.mark.parametrize(
    "damage",
    [
        lambda modules: (modules / "calls.js").write_text("// an older one"),
        lambda modules: (modules / "calls.js").unlink(),
        lambda modules: (modules / "retired.js").touch(),
    ],
    ids=["changed", "lost", "obsolete"],
)
def test_an_outdated_plugin_is_noticed_and_updated(installer, home, entry, damage):
    installer.install()
    installed = contents(home)
    damage(entry.parent.parent / "unstick-plugin")
    assert installer.status().state == "outdated"
    assert installer.install()[0].startswith("Update")
    assert contents(home) == installed
    installer.uninstall()
    assert contents(home) == {}


def test_an_entry_that_git_gave_other_line_ends_is_still_ours(installer, home, entry):
    installer.install()
    entry.write_bytes(b"\xef\xbb\xbf" + entry.read_bytes().replace(b"\n", b"\r\n"))
    assert installer.status().state == "outdated"
    installer.uninstall()
    assert contents(home) == {}


def test_somebody_elses_file_of_the_same_name_is_left_alone(installer, home, entry):
    entry.parent.mkdir(parents=True)
    entry.write_text("export default {}")
    before = contents(home)
    with pytest.raises(InstallError, match="not written by Unstick"):
        installer.install()
    assert installer.uninstall() == []
    assert contents(home) == before


def test_what_came_later_outlives_an_uninstall(installer, entry):
    installer.install()
    config = entry.parent.parent / "opencode.json"
    config.write_text("{}")
    installer.uninstall()
    assert list(config.parent.iterdir()) == [config]


def test_a_plugins_folder_that_is_a_link_stays_one(installer, home, entry):
    (home / "dotfiles").mkdir()
    entry.parent.parent.mkdir(parents=True)
    entry.parent.symlink_to(home / "dotfiles")
    installer.install()
    imported = re.search(r'from "(.*)"', (home / "dotfiles" / "unstick.js").read_text())[1]
    assert (home / "dotfiles" / imported).is_file()
    installer.uninstall()
    assert entry.parent.is_symlink()
    assert contents(home / "dotfiles") == {}


@pytest.mark.parametrize(
    ("variable", "below"), [("XDG_CONFIG_HOME", "opencode"), ("OPENCODE_CONFIG_DIR", "")]
)
def test_opencodes_own_variables_choose_the_folder(home, paths, monkeypatch, variable, below):
    monkeypatch.setenv(variable, str(home / "my config"))
    OpenCodeInstaller(paths).install()
    assert (home / "my config" / below / "plugins" / "unstick.js").is_file()


def test_a_failed_install_names_the_cause_and_leaves_nothing(installer, home, entry):
    entry.parent.parent.mkdir(parents=True)
    entry.parent.write_text("a file in the way")
    before = contents(home)
    with pytest.raises(InstallError, match="plugins"):
        installer.install()
    assert contents(home) == before


def test_a_home_too_long_for_a_socket_is_refused(home):
    with pytest.raises(InstallError, match="UNSTICK_HOME"):
        OpenCodeInstaller(Paths.under(home / ("x" * 100))).install()
    assert contents(home) == {}


def test_uninstall_removes_the_socket_of_a_killed_opencode(installer, paths):
    installer.install()
    with socket.socket(socket.AF_UNIX) as left:
        left.bind(str(paths.make_run_dir() / "tui-9999999.sock"))
    installer.uninstall()
    assert contents(paths.run_dir) == {}


@pytest.mark.parametrize(("prefix", "written"), [("lib/opencode-ai", True), ("usr", False)])
def test_npms_global_file_is_written_only_where_it_is_opencodes_alone(
    installer, home, monkeypatch, prefix, written
):
    program = home / prefix / "bin" / "opencode.exe"
    program.parent.mkdir(parents=True)
    program.touch(0o755)
    (home / "opencode").symlink_to(program)
    monkeypatch.setenv("PATH", str(home))
    before = contents(home)
    installer.install()
    assert (home / prefix / "etc" / "npmrc").exists() == written
    installer.uninstall()
    assert contents(home) == before
