"""The bounded wait tool, which works with or without a monitor.

`arguments` says what can be asked for, `conditions` looks at it, and `run` holds the clock.
`server` offers that over MCP. `link` tells a supervisor, if there is one, in the `messages` that
both sides share. May import `_core` and `_store`.
"""
