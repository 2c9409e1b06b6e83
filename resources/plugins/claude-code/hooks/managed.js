// Which asks an administrator has reserved for a person. `policy` is all the managed settings,
// merged by Claude Code, and `verdict` is its own answer to the permission check.

const toolOf = (rule) => rule.split("(", 1)[0];
const SHELLS = ["Bash", "PowerShell", "Monitor"];

/** Claude Code names only the first rule that asks, so a managed one may stand behind another. */
function mayCover(rule, { tool, input }, verdict) {
  const [name, content] = [toolOf(rule), rule.slice(toolOf(rule).length + 1, -1)];
  if (SHELLS.includes(name)) {
    const line = String(input?.command ?? "").replace(/["'\\]/g, "");
    return SHELLS.includes(tool) && content.split(/[\s*:"'\\]+/).every((word) => line.includes(word));
  }
  if (!content) return tool === name || tool.startsWith(name.includes("*") ? name.split("*", 1)[0] : `${name}__`) || name === toolOf(verdict.rule ?? "");
  return Boolean(verdict.rule || verdict.hook) && [tool, toolOf(verdict.rule ?? "")].includes(name);
}

/** Why only a person may allow this call; nothing if a rule may. */
export function reservation(policy, call, verdict) {
  const because = (cause) => `your administrator's settings leave this to a person (${cause})`;
  if (!policy) return "Claude Code's managed settings could not be read, so this is left to a person";
  const asking = [policy.permissions?.ask ?? []].flat().map(String);
  const rule = asking.find((each) => each === verdict.rule) ?? asking.find((each) => mayCover(each, call, verdict));
  if (rule) return because(`ask rule ${rule}`);
  if (verdict.ceiling === "ask") return because("a limit on this tool");
  if (verdict.hook && policy.hooks?.[verdict.hook]) return because(`a ${verdict.hook} hook`);
  if (policy.allowManagedPermissionRulesOnly) return because("allowManagedPermissionRulesOnly");
  if (policy.permissions?.disableBypassPermissionsMode) return because("disableBypassPermissionsMode");
  return undefined;
}
