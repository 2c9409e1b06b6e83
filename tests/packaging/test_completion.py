import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("unstick doc", "doctor"), ("unstick wait --until-p", "--until-pid-exit")],
)
def test_bash_completes(typed, offered):
    script = f"""
        eval "$(_UNSTICK_COMPLETE=bash_source unstick)"
        COMP_WORDS=({typed}) COMP_CWORD={len(typed.split()) - 1}
        _unstick_completion unstick
        echo "${{COMPREPLY[@]}}"
    """
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    shown = subprocess.check_output(["bash", "-c", script], env=os.environ | {"PATH": path})
    assert shown.decode().split() == [offered]
