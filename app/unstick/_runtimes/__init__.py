"""A folder per agent runtime: translation into events (pure), a client (I/O) and discovery.

`interface` is what each one implements, and `registry` lists them. May import `_core` and
`_store`; a runtime's folder never imports another's.
"""
