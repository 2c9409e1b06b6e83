"""The session tree.

`outline` chooses the rows and `look` words them, both without Qt. `tree` keeps its items in step,
`delegate` draws them, and `controls` carries out what a person does to a session.
"""
