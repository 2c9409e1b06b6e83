"""OpenCode, in its two dialects, and Kilo, which speaks the first.

`source` finds servers, with `finding`, and connects to each. `v1` and `v2` each hold the shapes of
their JSON, its translation and a connection. What they have in common lives in `polling` and
beside them. `via_plugin` adds what the optional plugin can do.
"""
