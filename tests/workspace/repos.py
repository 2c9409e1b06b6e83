"""Real repositories, made with the real git."""

import os
import subprocess
import time

_IDENTITY = ("-c", "user.name=Ada", "-c", "user.email=ada@example.com")
LONG_AGO = {"GIT_AUTHOR_DATE": "2020-01-01T12:00:00Z", "GIT_COMMITTER_DATE": "2020-01-01T12:00:00Z"}


def git(folder, *arguments, check=True, **environment):
    return subprocess.run(
        ["git", *_IDENTITY, "-C", folder, *arguments],
        env=os.environ | environment,
        check=check,
        capture_output=True,
        text=True,
    ).stdout.strip()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def commit(folder, message, files=None, **environment):
    write(folder, files or {})
    git(folder, "add", *(files or ["-A"]))
    git(folder, "commit", "-m", message, **environment)


def lines(word, count=20):
    return "".join(f"{word} {number}\n" for number in range(count))


def shop(parent):
    """A repository named shop, on main, with one old commit."""
    folder = parent / "shop"
    folder.mkdir(exist_ok=True)
    git(folder, "init", "-b", "main")
    files = {"src/tax.py": lines("tax"), "src/cart.py": lines("cart"), "README.md": "Shop\n"}
    commit(folder, "Begin", files | {".gitignore": "build/\n"}, **LONG_AGO)
    return folder


def this_moment(folder):
    """Now, once the coarse clock of the file system has passed it."""
    now, marker = time.time(), folder.parent / "clock"
    marker.touch()
    while marker.stat().st_ctime <= now:
        marker.touch()
    return now
