"""OpenCode 2.x. `records`, `forms`, `stream` and `story` are pure; the others do I/O."""
