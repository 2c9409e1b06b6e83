"""The public reporting protocol: how a program that runs no server tells Unstick what it is doing.

The program (the reporter) posts the whole present state of each session that changed, and holds a
request open for orders. A lost report is therefore made good by the next one, and Unstick can
restart at any time and ask for everything again. docs/protocol.md describes it.

`reports` and `orders` are the protocol itself, and `schema` makes its JSON Schema from them.
`source` admits reporters, `reporter` is the line to one, `ids` keeps their ids apart, and
`connection` is what the supervisor uses. `events` and `asks` translate a session's state, and
`teller` emits what is new.
"""
