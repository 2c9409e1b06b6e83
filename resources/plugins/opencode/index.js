// Unstick's plugin for OpenCode. Both dialects load every file in one plugins folder, so one
// definition serves both: 1.x calls `server`, 2.x calls `setup`.
//
// The plugin holds deadlines and Unstick only moves them. It never calls Unstick and never waits
// for it, so an agent behaves the same whether Unstick is running, frozen or gone.

import { serverV1 } from "./v1.js"
import { setupV2 } from "./v2.js"
import { described } from "./wait.js"

/** `settings` is written by `unstick install`: `{ runDir, wait: { command, environment } }`. */
export function plugin({ runDir, wait }) {
  let tool
  const settings = async () => ({ runDir, wait: await (tool ??= described(wait)) })
  const supported = process.platform !== "win32"
  return {
    id: "unstick",
    server: async (input) => (supported ? serverV1(input, await settings()) : {}),
    // OpenCode 1.19 embeds an early 2.x core, whose plugins get no tool or shell hooks.
    setup: async (context) =>
      supported && context.tool?.hook && context.shell
        ? setupV2(context, await settings())
        : undefined,
  }
}
