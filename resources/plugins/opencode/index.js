// Unstick's plugin for OpenCode. Both dialects load every file in one plugins folder, so one
// definition serves both: 1.x calls `server`, 2.x calls `setup`.
//
// The plugin holds deadlines and Unstick only moves them. It never calls Unstick and never waits
// for it, so an agent behaves the same whether Unstick is running, frozen or gone.

import { existsSync } from "node:fs"
import { serverV1 } from "./v1.js"
import { setupV2 } from "./v2.js"

/** `settings` is written by `unstick install`: `{ runDir, wait: { command, environment, ms } }`. */
export function plugin({ runDir, wait }) {
  // Unstick may have been deleted without an uninstall; its wait tool would then fail to start.
  const settings = { runDir, wait: existsSync(wait.command[0]) ? wait : undefined }
  const supported = process.platform !== "win32"
  return {
    id: "unstick",
    server: async (input) => (supported ? serverV1(input, settings) : {}),
    // OpenCode 1.19 embeds an early 2.x core, whose plugins get no tool or shell hooks.
    setup: async (context) =>
      supported && context.tool?.hook && context.shell ? setupV2(context, settings) : undefined,
  }
}
