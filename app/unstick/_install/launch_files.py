"""The command that starts Unstick with no shell, and the three kinds of file that hold it."""

import os
import plistlib
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from xml.parsers.expat import ExpatError

from unstick._install.installer import own_command
from unstick._install.launch_environment import folders_in
from unstick._store.paths import resource

BUNDLE_ID = "app.unstick.Unstick"

_ENV = "/usr/bin/env"


def launch_command(variables: Sequence[str], *arguments: str) -> list[str]:
    """`variables` are those that move the agents' files."""
    settings = [f"{name}={folder}" for name, folder in folders_in(os.environ, variables).items()]
    return [*([_ENV, *settings] if settings else []), *own_command(), *arguments]


def desktop_entry(command: list[str]) -> bytes:
    template = resource("desktop", "unstick.desktop").read_text(encoding="utf-8")
    line = " ".join(_exec_word(word) for word in command)
    return os.fsencode(template.replace("Exec=unstick", f"Exec={line}"))


def launch_agent(command: list[str]) -> bytes:
    # Without ProcessType, launchd throttles a job's CPU and disk use.
    agent = {"Label": BUNDLE_ID, "ProgramArguments": command, "ProcessType": "Interactive"}
    return plistlib.dumps({**agent, "RunAtLoad": True})


def launch_script(command: list[str]) -> bytes:
    return os.fsencode(f"#!/bin/sh\nexec {shlex.join(command)}\n")


def variables_set_by(file: Path) -> dict[str, str] | None:
    """What the command in one of these files sets; None if the file cannot be read as one."""
    try:
        words = _command_in(file)
    except (OSError, ValueError, LookupError, ExpatError):
        return None
    settings = (word.partition("=") for word in words if re.match(r"\w+=", word))
    return {name: value for name, _, value in settings}


def _command_in(file: Path) -> list[str]:
    content = file.read_bytes()
    if file.suffix == ".plist":
        return list(plistlib.loads(content)["ProgramArguments"])
    if file.suffix != ".desktop":
        return shlex.split(os.fsdecode(content))
    line = re.findall(r"^Exec *=(.*?)\r?$", os.fsdecode(content), re.MULTILINE)[0]
    line = re.sub(r"\\([\\n])|%(%)", lambda m: "\n" if m[1] == "n" else m[1] or m[2], line)
    words = re.findall(r'"((?:\\.|[^"\\])*)"|(\S+)', line)
    return [bare or re.sub(r"\\(.)", r"\1", quoted) for quoted, bare in words]


def _exec_word(word: str) -> str:
    """Quote for the Exec key, which is unescaped twice: as a string, then as a command line."""
    if not re.fullmatch(r"[\w/.=+-]+", word):
        word = '"' + re.sub(r'["`$\\]', r"\\\g<0>", word) + '"'
    return word.replace("\\", "\\\\").replace("\n", "\\n").replace("%", "%%")
