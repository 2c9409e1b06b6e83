import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def build(target, source, into):
    command = [sys.executable, "-m", "hatchling", "build", "-t", target, "-d", into]
    subprocess.run(command, cwd=source, check=True, capture_output=True)
    [built] = into.iterdir()
    return built


@pytest.mark.parametrize("through_sdist", [False, True])
def test_the_wheel_carries_every_module_and_resource(tmp_path, through_sdist):
    source = ROOT
    if through_sdist:
        with tarfile.open(build("sdist", ROOT, tmp_path / "sdist")) as sdist:
            sdist.extractall(tmp_path / "source", filter="data")
        [source] = (tmp_path / "source").iterdir()
    with zipfile.ZipFile(build("wheel", source, tmp_path / "wheel")) as wheel:
        carried = {name for name in wheel.namelist() if ".dist-info/" not in name}

    packages = ROOT / "app" / "unstick", ROOT / "app" / "clients" / "python" / "unstick_client"
    modules = {str(path.relative_to(p.parent)) for p in packages for path in p.rglob("*.py")}
    resources = {
        f"unstick/_resources/{path.relative_to(ROOT / 'resources')}"
        for path in (ROOT / "resources").rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert "unstick/_resources/icons/unstick.svg" in resources
    assert carried == modules | resources | {"unstick/py.typed", "unstick_client/py.typed"}
