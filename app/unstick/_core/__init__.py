"""The rules, as pure code: no Qt, no I/O, no clock, and no runtime's name.

Data goes one way round: a runtime reports *events* (facts), `apply` folds them into the *state*,
and `decide` turns state and `now` into *commands*. `present` turns the same state into the rows
that front ends show. Times are seconds since the epoch on this machine's clock; durations are
seconds. Imports nothing else from Unstick.
"""
