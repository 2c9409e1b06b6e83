// The wait tool. Only a plugin's own tool can raise OpenCode's asks, so the plugin offers the tool
// itself, has each file and URL permitted, and then runs Unstick's MCP server for that one call.

import { spawn } from "node:child_process"
import { homedir } from "node:os"
import { dirname, relative, resolve } from "node:path"
import { createInterface } from "node:readline"

export const WAIT = "unstick_wait"
const FILES = ["until_file", "until_text", "cancel_if_file"]
const LISTED_WITHIN = 10_000

/** `settings` with the tool's `description` and `inputSchema`; undefined if it cannot be run. */
export function described(settings) {
  return request(settings, "tools/list", {}, AbortSignal.timeout(LISTED_WITHIN)).then(
    ({ tools: [tool] }) => ({ ...settings, ...tool }),
    () => undefined, // Unstick may have been deleted without an uninstall
  )
}

/**
 * Run one call. `permit(action, resource, always, metadata)` throws unless OpenCode allows it. It
 * is asked what OpenCode's `read` and `webfetch` tools would ask: `read` of a path from `base`.
 */
export async function runWait(settings, input, { session, call, signal, place, permit }) {
  const given = { ...input, _unstick: { checked: true, session, call } }
  await permit(WAIT, "*", "*", {})
  for (const name of FILES.filter((name) => given[name])) {
    // The wait gets the very path that was permitted.
    const path = resolve(place.directory, String(given[name]).replace(/^~(?=\/|$)/, homedir()))
    given[name] = path
    const inside = holds(place.directory, path) || (place.root !== "/" && holds(place.root, path))
    const around = resolve(dirname(path), "*")
    const metadata = { filepath: path, parentDir: dirname(path) }
    if (!inside) await permit("external_directory", around, around, metadata)
    await permit("read", place.named(path, inside), "*", { filepath: path })
  }
  if (given.until_url) {
    const url = (given.until_url = String(given.until_url).trim())
    await permit("webfetch", url, "*", { url })
  }
  const params = { name: "wait", arguments: given }
  const { content, isError } = await request(settings, "tools/call", params, signal)
  if (isError) throw new Error(content[0].text)
  return content[0].text
}

function holds(folder, path) {
  return relative(folder, path).split("/")[0] !== ".."
}

async function request({ command, environment }, method, params, signal) {
  const [program, ...args] = command
  const env = { ...process.env, ...environment }
  const server = spawn(program, args, { env, signal, stdio: ["pipe", "pipe", "ignore"] })
  try {
    return await new Promise((answered, failed) => {
      server.on("error", failed).on("close", () => failed(new Error("The wait broke off.")))
      server.stdin.on("error", failed)
      createInterface(server.stdout).on("line", (line) => {
        if (!line.startsWith('{"jsonrpc"')) return
        const { result, error } = JSON.parse(line)
        if (result) answered(result)
        else if (error) failed(new Error(error.message))
      })
      server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method, params })}\n`)
    })
  } finally {
    server.stdin.end() // it then exits, as it does if OpenCode dies
  }
}
