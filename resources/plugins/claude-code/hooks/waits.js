// The wait tool reads files and asks URLs, so it may do only what Claude Code's own tools may.

export const WAIT = "mcp__plugin_unstick_unstick__wait";

const FILES = ["until_text", "until_file", "cancel_if_file"];

/** The call with its paths made absolute, and the mark without which the tool refuses them. */
export async function marked(host, e) {
  const cwd = await host.cwd();
  const absolute = (path) => (/^~(\/|$)/.test(path) ? host.home + path.slice(1) : path.startsWith("/") ? path : `${cwd}/${path}`);
  const paths = FILES.filter((name) => e[name]).map((name) => [name, absolute(String(e[name]))]);
  return { ...e, ...Object.fromEntries(paths), _unstick: { checked: true } };
}

/** `own` is Claude Code's verdict on the tool itself. */
export async function verdictOn(host, input, own) {
  if (own.decision === "deny") return own;
  const uses = FILES.filter((name) => input[name]).map((name) => [name, "Read", { file_path: String(input[name]) }]);
  if (input.until_url) uses.push(["until_url", "WebFetch", { url: String(input.until_url), prompt: "wait" }]);
  let asked;
  for (const [name, tool, given] of uses) {
    const verdict = await host.check(tool, given).catch(() => ({ decision: "deny" }));
    if (verdict.decision === "deny") return { decision: "deny", reason: `Your permissions do not let ${tool} reach this wait's ${name}.` };
    if (verdict.decision === "ask") asked ??= { ...verdict, reason: `Its ${name} needs the permission of ${tool}.` };
  }
  // An ask that no rule, hook or administrator made is only the default for an MCP tool.
  const wanted = own.decision === "ask" && (own.rule || own.hook || own.plugin || own.ceiling);
  return asked ?? (wanted ? own : { decision: "allow" });
}
