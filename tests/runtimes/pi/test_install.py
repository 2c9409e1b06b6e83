import pytest

from unstick._install.installer import InstallError
from unstick._install.refresh import refresh
from unstick._runtimes.pi.install import PiInstaller
from unstick._store.paths import Paths


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("UNSTICK_HOME", str(tmp_path / "unstick"))
    monkeypatch.delenv("PI_CODING_AGENT_DIR", raising=False)
    return tmp_path


def everything(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("own", [[], ["settings.json"], ["settings.json", "extensions/mine.ts"]])
def test_a_persons_files_are_left_byte_for_byte(home, own):
    for name in own:
        (file := home / ".pi/agent" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(b'\xef\xbb\xbf{ "theme":"dark" }\r\n')
    before, installer = everything(home), PiInstaller(Paths.from_environment())

    assert installer.install(dry_run=True)
    assert everything(home) == before
    assert installer.install()
    assert (installer.status().state, installer.install()) == ("installed", [])
    assert before.items() < everything(home).items()
    assert installer.uninstall()
    assert (everything(home), installer.uninstall()) == (before, [])


def test_anothers_extension_of_the_same_name_is_kept(home, monkeypatch):
    monkeypatch.setenv("PI_CODING_AGENT_DIR", "~/elsewhere")
    (theirs := home / "elsewhere/extensions/unstick/index.js").parent.mkdir(parents=True)
    theirs.write_text("// mine")
    installer = PiInstaller(Paths.from_environment())

    with pytest.raises(InstallError, match="not written by Unstick"):
        installer.install()
    assert (installer.uninstall(), theirs.read_text()) == ([], "// mine")


def test_an_outdated_extension_is_updated_at_start(home):
    installer = PiInstaller(paths := Paths.from_environment())
    installer.install()
    (home / ".pi/agent/extensions/unstick/link.js").write_text("// older")

    assert refresh(installer, paths)
    assert installer.status().state == "installed"
