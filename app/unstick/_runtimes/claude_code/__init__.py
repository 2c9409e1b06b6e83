"""Claude Code: one process is one server.

Its plugin (resources/plugins/claude-code) keeps a record of what the process is doing, posts
what changed to the control socket, and polls for orders. `wire` types those reports, `translate`
and `asks` turn them into events, and `line` carries both directions. Without the plugin there is
only Claude Code's own `listing` of its sessions.
"""
