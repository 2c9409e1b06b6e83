"""The bounded wait tool, which works with or without a monitor.

tool                what can be asked for, as plain data
arguments           checking what was asked for
conditions, run     looking at the thing awaited, and holding the clock
gate, confined      holding a model to what its agent may read and reach
mcp_server          the small process that each agent session keeps
mcp_worker          the larger one that it starts, which lives only while a wait runs
supervisor_client   telling a supervisor, if there is one, in the `messages` of both sides
"""
