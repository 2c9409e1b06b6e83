// The hooks for OpenCode 1.x.

import { relative } from "node:path"
import { sharedCalls } from "./calls.js"
import { openSocket } from "./socket.js"
import { KEPT_OUTPUT, limitOf, taskError, withTimeout } from "./subagents.js"
import { forwarder } from "./v1-forward.js"
import { shellHooks } from "./v1-shell.js"
import { runWait, WAIT } from "./wait.js"

export function serverV1({ client }, { runDir, wait }) {
  const calls = sharedCalls()
  const shell = shellHooks(calls)
  openSocket(runDir, calls, forwarder(client))

  function partChanged({ sessionID, callID, state }) {
    const call = calls.get(sessionID, callID)
    if (!call) return
    if (state.status === "error") calls.forget(sessionID, callID)
    else if (call.kind === "subagent" && !call.child && state.metadata?.sessionId) {
      call.child = state.metadata.sessionId
      calls.hold(call, () => cancelChild(client, call))
    }
  }

  const tools = wait ? { [WAIT]: waitTool(wait) } : {}

  return {
    tool: tools,

    // An MCP server of this name would replace the tool with one that asks for nothing.
    async config({ mcp }) {
      if (!wait || !mcp?.unstick) return
      if (mcp.unstick.enabled === false) delete tools[WAIT]
      delete mcp.unstick
    },

    async "tool.definition"({ toolID }, tool) {
      if (toolID === "task") tool.jsonSchema = withTimeout(tool.jsonSchema ?? schemaOf(tool))
      if (toolID === WAIT && wait) tool.jsonSchema = wait.inputSchema
    },

    async "tool.execute.before"(input, { args }) {
      const { tool, sessionID, callID } = input
      if (tool === "bash") shell.before(input, args)
      const limit = tool === "task" ? limitOf(args) : undefined
      if (limit !== undefined) {
        calls.expect(sessionID, callID, { kind: "subagent", limit, given: true })
      }
    },

    "shell.env": async (input, { env }) => shell.mark(input, env),

    async "tool.execute.after"({ sessionID, callID }, result) {
      const call = calls.forget(sessionID, callID)
      if (call?.kind === "shell") shell.after(call, result)
    },

    async event({ event: { type, properties } }) {
      if (type === "message.part.updated" && properties.part.type === "tool") {
        partChanged(properties.part)
      } else if (type === "message.part.delta") {
        // 1.19 stores a text only once it is complete, and that of a stuck child never is.
        const call = calls.find(({ child }) => child === properties.sessionID)
        if (call) call.streamed = tail(call.streamed, properties)
      }
    },
  }
}

function waitTool(wait) {
  const execute = (input, { sessionID, callID, abort, directory, worktree, ask }) =>
    runWait(wait, input, {
      session: sessionID,
      call: callID,
      signal: abort,
      place: { directory, root: worktree, named: (path) => relative(worktree, path) },
      permit: (permission, pattern, always, metadata) =>
        ask({ permission, patterns: [pattern], always: [always], metadata }),
    })
  return { description: wait.description, args: {}, execute }
}

function tail(before, { partID, delta }) {
  const text = (before?.partID === partID ? before.text : "") + delta
  return { partID, text: text.slice(-KEPT_OUTPUT) }
}

/** With background subagents enabled, 1.19 offers `task` only as an Effect schema. */
function schemaOf({ parameters }) {
  const fields = Object.entries(parameters.fields).map(([name, field]) => [name, field.ast])
  const property = (ast) => ({
    type: (ast.types?.[0] ?? ast)._tag.toLowerCase(),
    description: ast.annotations?.description,
  })
  return {
    type: "object",
    properties: Object.fromEntries(fields.map(([name, ast]) => [name, property(ast)])),
    required: fields.filter(([, ast]) => !ast.context?.isOptional).map(([name]) => name),
  }
}

/** The parent's call says only "Task cancelled"; a note posted first arrives along with that. */
async function cancelChild(client, call) {
  try {
    const recent = await client.session.messages({ path: { id: call.session }, query: { limit: 20 } })
    const step = recent.data.findLast(({ info }) => info.role === "assistant")
    const { agent, providerID, modelID, variant } = step.info
    const text = taskError(call, call.streamed?.text ?? "", "task_id")
    await client.session.prompt({
      path: { id: call.session },
      body: {
        noReply: true,
        agent, // without these the session would go on as `build`, on the default model
        model: { providerID, modelID },
        variant,
        parts: [{ type: "text", synthetic: true, text }],
      },
    })
  } finally {
    await client.session.abort({ path: { id: call.child } })
  }
}
