"""Lay down a release's installs, as a person who has upgraded Unstick still has them.

Only the files that mark an install and hold its settings are kept. A plugin's code is replaced.
"""

import sys
from pathlib import Path

from tests.release.frozen import GOLDEN

TARGETS = ("claude-code", "codex", "desktop", "opencode")


def install_released(target: str, home: Path, unstick_home: Path, *, timers=False) -> list[Path]:
    """Write the files of `unstick install TARGET` under `home`, in their default places."""
    source = GOLDEN / "installed" / target
    words = {"@HOME@": home, "@UNSTICK_HOME@": unstick_home, "@PYTHON@": sys.executable}
    if timers:
        words['"timers": false'] = '"timers": true'
    written = []
    for file in sorted(filter(Path.is_file, source.rglob("*"))):
        text = file.read_text()
        for word, value in words.items():
            text = text.replace(word, str(value))
        # Stored without the first dot, so that no agent loads them from this checkout.
        written.append(path := home / f".{file.relative_to(source)}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return written
