"""Agents that an editor starts through `unstick acp`, a proxy for the Agent Client Protocol.

The proxy is a process of its own, and reports by the public protocol with the Python client's
`Link` and `Record`. `relay` copies lines both ways, and shows each to `exchange`, which carries
out orders and follows `dialogs` and each `session`, with its `transcript` and `spending`. `asks`,
`calls` and `quirks` read one message each. In the supervisor, only `source` and `background` run.
"""
