"""OpenCode 1.x. `records`, `stream` and `story` are pure; `reader` and `connection` do I/O."""
