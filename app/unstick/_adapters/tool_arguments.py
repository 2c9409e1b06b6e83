"""What a tool's arguments name: its paths, and for a search, what it looks for and where.

Agents spell the same call in many ways. Every way of connecting reads them here, so that the call
gets one verdict. Paths come back as they were written; the ask builders resolve them. Pure.
"""

import posixpath
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from unstick._core.model.size_caps import MAX_PATTERNS

UNNAMED_SEARCH = "search"  # for a caller that knows only that it is one

# file_path, notebook_path, filePath, scriptPath, paths, files, out_dir, localDir, root, cwd, …
_PATH_WORDS = {"path", "file", "filename", "dir", "directory", "folder", "root", "cwd", "workdir"}
_PATH_WORDS |= {f"{word}s" for word in _PATH_WORDS} | {"directories", "source", "destination"}
_LAST_WORD = re.compile(r"[A-Z]?[a-z]+$|[A-Z]+$")

_CHOICES = ("include", "include_pattern", "glob")
# By search: the arguments that choose among the files under its folder.
_FILTERS = {
    "grep": _CHOICES,
    "glob": (*_CHOICES, "pattern"),
    "list": _CHOICES,
    UNNAMED_SEARCH: (*_CHOICES, "pattern"),
}
_ONE_GLOB = re.compile(r"(?:\{[^{}]*+\}|[^\s,])++")  # a grep takes several in one text
_BRACES = re.compile(r"\{([^{}]*+)\}")


class Search(NamedTuple):
    name: str  # grep, glob, list or search: its permission
    expression: str
    paths: tuple[str, ...]  # its folders, then each choice of files under them

    @property
    def patterns(self) -> tuple[str, ...]:
        return (self.expression or self.paths[0],)


def search_of(tool: str, arguments: Mapping[str, object]) -> Search | None:
    """None if the tool is no search. One with no path reads the folder that it acts in."""
    name = tool.lower()
    if name not in _FILTERS:
        return None
    folders = [path.strip() for path in paths_in(arguments)] or ["."]
    globs = (glob for key in _FILTERS[name] for glob in _globs(key, arguments.get(key)))
    chosen = (_under(folder, glob) for glob in globs for folder in folders)
    expression = arguments.get("pattern") or arguments.get("query") or ""
    # One more than an ask may hold, so that it is known to be cut.
    return Search(name, str(expression), (*folders, *islice(chosen, MAX_PATTERNS + 1)))


def paths_in(arguments: Mapping[str, object]) -> list[str]:
    """The values, at any depth, of the arguments that are named like a path, and `file:` URLs."""
    return list(_paths(arguments, is_path=False))


def _paths(value: object, *, is_path: bool) -> Iterator[str]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            word = _LAST_WORD.search(key[-20:])
            yield from _paths(item, is_path=bool(word and word[0].lower() in _PATH_WORDS))
    elif isinstance(value, list):
        for item in value:
            yield from _paths(item, is_path=is_path)
    elif isinstance(value, str) and value.startswith("file://"):
        yield value.removeprefix("file://")
    elif isinstance(value, str) and is_path and value.strip() and "://" not in value:
        yield value


def _globs(key: str, value: object) -> Iterator[str]:
    for text in value if isinstance(value, list) else [value]:
        if isinstance(text, str):
            for glob in [text.strip()] if key == "pattern" else _ONE_GLOB.findall(text):
                if glob[:1] not in ("", "!"):
                    yield from _expanded(glob)


def _expanded(glob: str) -> Iterator[str]:
    """`*.{env,pem}` as `*.env` and `*.pem`, which a rule can match."""
    waiting = [glob]
    for _ in range(20 * MAX_PATTERNS):
        if not waiting:
            return
        text = waiting.pop()
        if found := _BRACES.search(text) if len(text) < 1000 else None:
            choices = reversed(found[1].split(","))
            waiting += (text[: found.start()] + each + text[found.end() :] for each in choices)
        else:
            yield text
    yield from waiting


def _under(folder: str, glob: str) -> str:
    return glob if glob.startswith("~") else posixpath.join(folder, glob)
