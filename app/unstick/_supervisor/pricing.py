"""Find the price of each model whose runtime reports tokens and no cost."""

import asyncio
from subprocess import SubprocessError

from unstick._core.model.facts import Priced
from unstick._prices import price_of
from unstick._supervisor.context import Context


async def find_prices(context: Context) -> None:
    for model in list(context.state.wanted_prices):
        try:
            price = await asyncio.to_thread(price_of, model)
        except (OSError, SubprocessError) as error:
            price = None
            context.report(
                "prices",
                f"the price table cannot be read ({error}), so budgets use the fallback price",
            )
        context.apply(Priced(model, price))
        context.wake()
