"""The process that reads the price table: a model's name comes in, and its rates go out."""

import json
import sys
from contextlib import suppress

from genai_prices import Usage, calc_price

ON_THIS_MACHINE = {"ollama", "lmstudio", "llama.cpp", "llamacpp", "vllm"}
SAMPLE = 1000  # tokens: few enough to stay below any surcharge for long contexts


def rates(name: str) -> list[float] | None:
    """Dollars for a million tokens of input, output, cache reads and cache writes."""
    provider, _, model = name.lower().partition("/")
    is_local = provider in ON_THIS_MACHINE and not model.endswith("cloud")
    if is_local or model.endswith((":free", "-free")):
        return [0.0] * 4
    samples = (
        Usage(input_tokens=SAMPLE),
        Usage(output_tokens=SAMPLE),
        Usage(input_tokens=SAMPLE, cache_read_tokens=SAMPLE),
        Usage(input_tokens=SAMPLE, cache_write_tokens=SAMPLE),
    )
    # A gateway or a subscription that the table lacks is given its maker's price.
    for seller, ref in ((provider, model), (None, name.rpartition("/")[2])):
        with suppress(LookupError):
            costs = [calc_price(each, ref, provider_id=seller).total_price for each in samples]
            return [float(cost * 1_000_000 / SAMPLE) for cost in costs]
    return None


def answer() -> None:
    print(json.dumps(rates(json.load(sys.stdin))))
