"""Only `_core.update` writes the state.

mypy checks the core and the supervisor against a copy of the state's classes in which every field
is frozen and every container read-only, so each write shows up as an error. An import rule keeps
the state out of all other packages.
"""

import re
import subprocess
import sys
from pathlib import Path

import unstick

SOURCE = Path(unstick.__file__).parent
STATE_MODULES = [SOURCE / "_core" / "model" / name for name in ("state.py", "turn.py", "run.py")]
READ_ONLY = {"dict": "Mapping", "list": "Sequence", "deque": "Sequence", "set": "Set"}

TRESPASSER = """
from unstick._core.model.state import Session, State

def trespass(state: State, session: Session) -> None:
    session.acting += 1
    state.changed.add(session.id)
    del state.asks["a"]
    state.sessions[session.id] = session
    if session.run:
        session.run.dismissed = True
"""


def read_only(text):
    text = text.replace("@dataclass(slots=True)", "@dataclass(frozen=True)")
    text = re.sub(r"\b(dict|list|deque|set)\[", lambda found: f"{READ_ONLY[found[1]]}[", text)
    return f"from collections.abc import Mapping, Sequence, Set\n{text}"


def test_nothing_outside_the_update_package_writes_the_state(tmp_path):
    shadows = []
    for module in STATE_MODULES:
        (tmp_path / module.name).write_text(read_only(module.read_text()))
        shadows += ["--shadow-file", module, tmp_path / module.name]
    (tmp_path / "trespasser.py").write_text(TRESPASSER)
    (tmp_path / "mypy.ini").write_text(
        f"[mypy]\nmypy_path = {SOURCE.parent}\nfollow_imports = silent\n"
        "no_site_packages = True\nignore_missing_imports = True\n"
    )
    checked = [SOURCE / name for name in ("_core", "_supervisor", "_store")]
    command = [sys.executable, "-m", "mypy", *shadows, *checked, "trespasser.py"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    writes = [
        line
        for line in output.splitlines()
        if re.search(
            r'is read-only|"(Mapping|Sequence|AbstractSet)\[.*has no attr|indexed assign', line
        )
        and not re.search(r"_core/(update/|model/(state|turn)\.py)", line)
    ]
    assert [line.split(":")[0] for line in writes] == ["trespasser.py"] * 5, (
        "\n".join(writes) or output
    )
