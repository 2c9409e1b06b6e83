// The plugin's one door: HTTP on a Unix socket, named after this process, in a user-only folder.
//
//   GET  /unstick/calls?after=REVISION   the held calls, once they differ from that revision
//   POST /unstick/move  { session, id, endsAt }
//   POST /unstick/stop  { session, id, reason }

import { chmod, chmodSync, mkdirSync, readdirSync, rmSync } from "node:fs"
import { createServer } from "node:http"
import { join } from "node:path"
import { json } from "node:stream/consumers"
import { once } from "./once.js"

const PROTOCOL = 2

/** Open the socket, unless it is open. Other routes than the plugin's go to `forward`, if given. */
export function openSocket(runDir, calls, forward) {
  once(`socket ${runDir}`, () => {
    const path = join(runDir, `${forward ? "tui" : "oc"}-${process.pid}.sock`)
    const server = createServer((request, response) => {
      answer(request, response, calls, forward).catch((error) => {
        if (response.headersSent) response.destroy()
        else send(response, 500, { error: String(error) })
      })
    })
    // Without the socket, deadlines still fire; they only cannot be moved.
    server.on("error", () => {})
    try {
      mkdirSync(runDir, { recursive: true, mode: 0o700 })
      chmodSync(runDir, 0o700)
      sweep(runDir)
      server.listen(path, () => chmod(path, 0o600, () => {})).unref()
      process.once("exit", () => rmSync(path, { force: true }))
    } catch {}
    return server
  })
}

/** Remove the sockets of processes that were killed, and of an earlier one with this pid. */
function sweep(runDir) {
  for (const name of readdirSync(runDir)) {
    const pid = Number(/^(?:tui|oc)-(\d+)\.sock$/.exec(name)?.[1])
    if (pid && (pid === process.pid || !isAlive(pid))) rmSync(join(runDir, name), { force: true })
  }
}

function isAlive(pid) {
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}

async function answer(request, response, calls, forward) {
  const url = new URL(request.url, "http://localhost")
  const route = `${request.method} ${url.pathname}`
  const report = () =>
    send(response, 200, { protocol: PROTOCOL, revision: calls.revision, calls: calls.held() })

  if (route === "GET /unstick/calls") {
    if (url.searchParams.get("after") !== String(calls.revision)) return report()
    return response.once("close", calls.onChange(report))
  }
  if (route === "POST /unstick/move" || route === "POST /unstick/stop") {
    const { session, id, endsAt, reason } = await json(request)
    const call = calls.get(session, id)
    if (!call?.end) return send(response, 404, { error: "the call is not running" })
    if (url.pathname === "/unstick/stop") calls.stop(call, String(reason))
    else if (endsAt === null || Number.isFinite(endsAt)) calls.move(call, endsAt)
    else return send(response, 400, { error: "endsAt must be a time in milliseconds, or null" })
    return report()
  }
  if (forward?.allows(route)) return forward.pass(request, url, response)
  send(response, 403, { error: `Unstick's plugin does not serve ${route}` })
}

function send(response, status, body) {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body))
}
