// A plain 1.x terminal and `opencode run` open no port. Pass Unstick's requests on to the server
// inside them: only the ones it needs, so no files, shells, settings or provider keys.

import { buffer } from "node:stream/consumers"

const ROUTES = [
  "GET /global/(health|event)",
  "GET /experimental/session",
  "GET /session/ID(/message(/ID)?|/todo)?",
  "GET /(permission|question|mcp|config)",
  "POST /permission/ID/reply",
  "POST /question/ID/reply",
  "POST /session/ID/(abort|message|prompt_async|summarize)",
]
const ALLOWED = new RegExp(`^(${ROUTES.join("|").replaceAll("ID", "[\\w-]+")})$`)
const NO_PORT = "http://localhost:4096" // what 1.19 calls a server that listens nowhere
const MAX_UNREAD_BYTES = 64 * 2 ** 20

/** The way into this process's server; undefined if it has a port, where Unstick finds it. */
export function forwarder(client) {
  // Private to the SDK, but 1.19 offers no other: the plugin's `serverUrl` is not listened on.
  const { fetch, baseUrl, headers } = client._client?.getConfig?.() ?? {}
  if (!fetch || baseUrl !== NO_PORT) return
  const authorization = new Headers(headers).get("authorization")

  async function pass(request, url, response) {
    const hungUp = new AbortController()
    response.once("close", () => hungUp.abort())
    const answer = await fetch(
      new Request(new URL(url.pathname + url.search, baseUrl), {
        method: request.method,
        headers: { "content-type": "application/json", ...(authorization && { authorization }) },
        body: request.method === "POST" ? await buffer(request) : undefined,
        signal: hungUp.signal,
      }),
    )
    const kept = [...answer.headers].filter(([name]) => /^(content-type|x-next-cursor)$/.test(name))
    response.writeHead(answer.status, Object.fromEntries(kept))
    if (url.pathname === "/config") return response.end(mcpNames(await answer.json()))
    for await (const chunk of answer.body ?? []) {
      // Events for a frozen Unstick must not pile up in the agent's memory.
      if (hungUp.signal.aborted || response.writableLength > MAX_UNREAD_BYTES) {
        return response.destroy()
      }
      response.write(chunk)
    }
    response.end()
  }

  return { allows: (route) => ALLOWED.test(route), pass }
}

/** All that is told of the config. */
function mcpNames({ mcp = {} }) {
  const servers = Object.entries(mcp).map(([name, { enabled }]) => [name, { enabled }])
  return JSON.stringify({ mcp: Object.fromEntries(servers) })
}
