"""What differs between runtimes is declared by them, so the core and the window name none."""

import re
from pathlib import Path

import pytest

import unstick
from unstick._runtimes.registry import manifests


def mention(manifest) -> str:
    """A pattern for the runtime's name.

    One program's name is matched anywhere, unless it is so short that words hold it.
    A runtime with no tested version stands for many
    programs and may have an ordinary word for a name, so only that name as a string counts.
    """
    if manifest.tested:
        name = re.escape(manifest.name.split("-")[0])
        return name if len(name) > 3 else rf"(?<![a-z.]){name}(?![a-z])"
    names = {manifest.name, *(runtime.name for runtime in manifest.runtimes)}
    return f"""["']({"|".join(map(re.escape, names))})["']"""


@pytest.mark.parametrize("package", ["_core", "_ui"])
def test_no_runtime_is_named_in(package):
    named = re.compile("|".join(map(mention, manifests())), re.IGNORECASE)
    files = list(Path(unstick.__file__).with_name(package).rglob("*.py"))

    assert files
    assert named.search("as Claude Code does")
    assert [str(file) for file in files if named.search(file.read_text())] == []
