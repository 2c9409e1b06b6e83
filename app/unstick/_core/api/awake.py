"""Whether Away keeps the machine from idle sleep, in words."""

from unstick._core.api.rows import AwayRow

_WORDS = {
    "held": "This machine is kept from idle sleep while work runs. Leave its lid open.",
    "not_needed": "This machine may sleep now. It is kept from idle sleep once work runs.",
    "unavailable": "Unstick cannot keep this machine awake: if it sleeps, so do its agents.",
}


def awake_words(away: AwayRow) -> str:
    """Empty for the moment that the system takes to answer."""
    return _WORDS[away["awake"]] if away["awake"] else ""
