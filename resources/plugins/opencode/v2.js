// The hooks for OpenCode 2.x. It wraps no tool: a wrapper would turn the failure by which a
// rejected ask ends the turn into an ordinary error.

import { relative } from "node:path"
import { sharedCalls } from "./calls.js"
import { openSocket } from "./socket.js"
import { limitOf, taskError, withTimeout } from "./subagents.js"
import { shellHooks } from "./v2-shell.js"
import { runWait, WAIT } from "./wait.js"

const EVENTS = ["called", "progress", "success", "failed"].map((name) => `session.tool.${name}`)

export async function setupV2(context, { runDir, wait }) {
  const calls = sharedCalls()
  const shell = shellHooks(calls, context)
  openSocket(runDir, calls)

  function started(call, metadata) {
    if (call.kind === "shell") return shell.unseen(call)
    call.child = metadata.sessionID
    calls.hold(call, () => context.session.interrupt({ sessionID: call.child }))
  }

  // OpenCode 2.2 drops an argument that is not its own before any plugin's hook sees the call.
  // The call's event still has it, and so has the stored call, which is slower to read.
  const written = new Map()
  async function subagentLimit(event) {
    const key = `${event.sessionID}/${event.id}`
    if (!written.has(key)) await new Promise(setImmediate)
    const timeout = written.has(key) ? written.get(key) : await storedTimeout(context, event)
    return limitOf({ timeout, ...event.input })
  }

  const unloaded = new AbortController()
  async function listen() {
    const events = context.event.subscribe({ types: EVENTS, signal: unloaded.signal })
    for await (const { type, data } of events) {
      const { sessionID, id } = data
      if (type === "session.tool.called") {
        written.set(`${sessionID}/${id}`, data.input?.timeout)
      } else if (type === "session.tool.progress") {
        const call = calls.get(sessionID, id)
        if (call && !call.started) started(call, data.metadata)
      } else {
        written.delete(`${sessionID}/${id}`)
        calls.forget(sessionID, id)
      }
    }
  }
  listen().catch(() => {})

  await context.shell.hook("create.before", shell.creating)

  await context.tool.hook("execute.before", async (event) => {
    if (event.tool === "shell") shell.before(event)
    const limit = event.tool === "subagent" ? await subagentLimit(event) : undefined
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
    await context.tool.transform((tools) => tools.add(waitTool(wait, context)))
    // An MCP server of this name would offer the same tool, and ask for nothing.
    await context.mcp.transform((servers) => servers.remove("unstick"))
  }

  return () => unloaded.abort()
}

function waitTool(wait, context) {
  const { directory, project } = context.location
  const named = (path, inside) => (inside ? relative(directory, path) || "." : path)
  async function execute(input, { sessionID, agent, messageID, id, signal }) {
    const asker = { sessionID, agent, source: { type: "tool", messageID, id } }
    const permit = (action, resource, save, metadata) =>
      context.permission.assert({ ...asker, action, resources: [resource], save: [save], metadata })
    signal.addEventListener("abort", () => withdrawAsk(context, sessionID, id).catch(() => {}))
    const place = { directory, root: project.directory, named }
    return { content: await runWait(wait, input, { session: sessionID, call: id, signal, place, permit }) }
  }
  const { description, inputSchema } = wait
  return { name: WAIT, description, input: inputSchema, options: { codemode: false }, execute }
}

/** OpenCode 2.2 drops its own tools' asks when their turn is interrupted, but not a plugin's. */
async function withdrawAsk(context, sessionID, call) {
  const pending = await context.permission.list({ sessionID })
  const ask = pending.find(({ source }) => source?.id === call)
  if (ask) await context.permission.reply({ sessionID, requestID: ask.id, decision: "reject" })
}

async function storedTimeout(context, { sessionID, messageID, id }) {
  const messages = await context.session.context({ sessionID }).catch(() => [])
  const step = messages.findLast((message) => message.id === messageID)
  return step?.content.find((part) => part.id === id)?.state.input?.timeout
}

async function lastOutput(context, sessionID) {
  const messages = await context.session.context({ sessionID }).catch(() => [])
  const parts = messages.filter(({ type }) => type === "assistant").flatMap((m) => m.content)
  return parts.findLast((part) => part.type === "text" && part.text)?.text ?? ""
}
