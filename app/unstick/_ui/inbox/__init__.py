"""The "Needs you" list: a card for each ask, and for each session that needs a person.

`pane` chooses the cards and marks the one that keys act on; `column` builds and places only those
in view. `card` is what `ask_card` and `session_card` share. `ask_actions`, `batch` and `rule`
carry out what a person does to asks. `seen` and `approval_prompt` keep an approval to what has
been on the screen.
"""
