"""OpenCode, in its two dialects.

`source` finds servers and tells the dialects apart. `v1` and `v2` each hold a pure translation
and a connection; what they have in common lives beside them. `companion` is the optional plugin.
"""
