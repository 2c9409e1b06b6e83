"""Models' prices, from the table that `genai-prices` carries. Nothing is fetched.

The table takes about 30 MiB once loaded, so a short-lived process reads it, once for each model.
"""

import json
import subprocess
from functools import cache

from unstick._core.model.spending import Price
from unstick._platform.this_program import own_command


@cache
def price_of(model: str) -> Price | None:
    """Of "provider/model" or a bare name. Blocks for about half a second."""
    if not model:
        return None
    answer = subprocess.run(
        [*own_command(), "price"],
        input=json.dumps(model),
        capture_output=True,
        text=True,
        check=True,
        timeout=60,
    )
    rates = json.loads(answer.stdout)
    return rates and Price(*rates)
