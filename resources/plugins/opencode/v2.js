// The hooks for OpenCode 2.x. It wraps no tool: a wrapper would turn the failure by which a
// rejected ask ends the turn into an ordinary error.

import { sharedCalls } from "./calls.js"
import { openSocket } from "./socket.js"
import { limitOf, taskError, withTimeout } from "./subagents.js"
import { shellHooks } from "./v2-shell.js"

const EVENTS = ["session.tool.progress", "session.tool.success", "session.tool.failed"]

export async function setupV2(context, { runDir, wait }) {
  const calls = sharedCalls()
  const shell = shellHooks(calls, context)
  openSocket(runDir, calls)

  function started(call, metadata) {
    if (call.kind === "shell") return shell.unseen(call)
    call.child = metadata.sessionID
    calls.hold(call, () => context.session.interrupt({ sessionID: call.child }))
  }

  const unloaded = new AbortController()
  async function listen() {
    const events = context.event.subscribe({ types: EVENTS, signal: unloaded.signal })
    for await (const { type, data } of events) {
      const call = calls.get(data.sessionID, data.id)
      if (type !== "session.tool.progress") calls.forget(data.sessionID, data.id)
      else if (call && !call.started) started(call, data.metadata)
    }
  }
  listen().catch(() => {})

  await context.shell.hook("create.before", shell.creating)

  await context.tool.hook("execute.before", (event) => {
    if (event.tool === "shell") shell.before(event)
    const limit = event.tool === "subagent" ? limitOf(event.input) : undefined
    if (limit !== undefined) {
      calls.expect(event.sessionID, event.id, { kind: "subagent", limit, given: true })
    }
  })

  await context.tool.hook("execute.after", async (event) => {
    const call = calls.forget(event.sessionID, event.id)
    if (call?.kind === "shell") shell.after(call, event)
    else if (call?.ended && event.status === "error") {
      event.error.message = taskError(call, await lastOutput(context, call.child), "sessionID")
    }
  })

  await context.session.hook("context", ({ tools }) => {
    if (tools.subagent) tools.subagent.input = withTimeout(tools.subagent.input)
  })

  if (wait) {
    const { command, environment, ms } = wait
    const entry = { type: "local", command, environment, codemode: false, timeout: { execution: ms } }
    await context.mcp.transform((servers) => {
      if (!servers.get("unstick")) servers.set("unstick", entry)
    })
  }

  return () => unloaded.abort()
}

async function lastOutput(context, sessionID) {
  const messages = await context.session.context({ sessionID }).catch(() => [])
  const parts = messages.filter(({ type }) => type === "assistant").flatMap((m) => m.content)
  return parts.findLast((part) => part.type === "text" && part.text)?.text ?? ""
}
