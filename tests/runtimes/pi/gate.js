// An extension like those with which people make pi ask. Declining ends the turn.

export default function gate(pi) {
  pi.on("tool_call", async ({ input }, context) => {
    if (!/\b(touch|rm)\b/.test(input.command ?? "")) return undefined;
    if (await context.ui.confirm("May it run?", input.command, { signal: context.signal })) {
      return undefined;
    }
    context.abort();
    return { block: true, reason: "declined" };
  });
}
