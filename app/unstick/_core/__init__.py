"""The rules, as pure code: no Qt, no I/O, no clock, and no runtime's name.

Data goes one way round. A runtime reports *events*, `update` folds them into the *state*, and
`decide` turns the state and `now` into *commands*. `to_rows` turns the same state into the rows
that front ends show. Times are seconds since the epoch on this machine's clock; durations are
seconds.
"""
