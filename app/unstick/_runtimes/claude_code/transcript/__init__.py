"""Claude Code's transcript of a session: its `file`, and its `rows` as messages."""
