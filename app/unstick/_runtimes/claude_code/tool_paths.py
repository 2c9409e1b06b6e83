"""Every path that a tool call names, whichever tool it is."""

import posixpath
from collections.abc import Mapping
from typing import Any

from unstick._adapters.tool_arguments import paths_in, search_of


def named_paths(tool: str, given: Mapping[str, Any], cwd: str) -> list[str]:
    """Trimmed, as Claude Code 2.1.358 reads them, and from `cwd` unless they are from a home."""
    if tool == "NotebookEdit":  # its `new_source` is a cell's text
        given = {"notebook_path": given.get("notebook_path")}
    search = search_of(tool, given)
    paths = (path.strip() for path in (search.paths if search else paths_in(given)))
    return [path if path.startswith("~") else posixpath.join(cwd, path) for path in paths]
