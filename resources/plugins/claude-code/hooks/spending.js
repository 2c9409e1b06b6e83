// What each loop has spent since this process opened the conversation. Claude Code's own total
// also holds the past of a conversation that was resumed or forked, and that of its subagents.

const KINDS = { input: "input_tokens", output: "output_tokens", cache_read: "cache_read_input_tokens", cache_write: "cache_creation_input_tokens" };

const sum = (numbers) => Object.values(numbers).reduce((total, each) => total + each, 0);

export class Spending {
  constructor(host, record) {
    this.host = host;
    this.record = record;
  }

  /** Call it before the conversation spends anything. */
  async begin() {
    const root = this.record.find();
    if (!root || root.ledger) return;
    const usage = await this.host.usage().catch(() => null);
    if (usage?.cost) root.ledger ??= { past: usage.cost.usd, subagents: {} };
  }

  /** A subagent that has outlived its conversation spends on the account of the next one. */
  tokens(loop, counted) {
    const payer = loop.adopted ? this.record.find() : loop;
    const usage = Object.fromEntries(Object.entries(KINDS).map(([kind, key]) => [kind, (payer.usage?.[kind] ?? 0) + (counted?.[key] ?? 0)]));
    this.record.update(payer, { usage, tokens: sum(usage) });
  }

  costs(total, agents) {
    const root = this.record.find();
    if (!total || !root?.ledger) return;
    for (const { id, cost } of agents) {
      const loop = this.record.find(id);
      if (!cost || !loop || loop.adopted || loop.cost === cost.usd) continue;
      root.ledger.subagents[id] = cost.usd;
      this.record.update(loop, { cost: cost.usd });
    }
    this.record.update(root, { cost: Math.max(0, total.usd - root.ledger.past - sum(root.ledger.subagents)) });
  }
}
