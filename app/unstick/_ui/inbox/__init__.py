"""The inbox: a card for each ask.

`pane` keeps the cards in step, `card` shows one with `code` and `form`, and `controls` and `rule`
carry out what a person does to it.
"""
