// A program on the Agent SDK, as an editor's extension is: SDK CLAUDE OPTIONS.
// Each line of its input is what a person does, and each line of its output what they are shown.

import { createInterface } from "node:readline";

const [sdk, claude, options] = process.argv.slice(2);
const { query } = await import(sdk);
const show = (message) => console.log(JSON.stringify(message));
const dialogs = new Set();

function canUseTool(tool, input, { signal }) {
  return new Promise((resolve) => {
    const dialog = { input, close };
    function close(type, result) {
      if (dialogs.delete(dialog)) show({ type });
      resolve(result);
    }
    dialogs.add(dialog);
    show({ type: "dialog", tool, input });
    signal.addEventListener("abort", () => close("withdrawn", { behavior: "deny", message: "withdrawn" }));
  });
}

async function* prompts() {
  for await (const line of createInterface({ input: process.stdin })) {
    const { prompt, allow, interrupt } = JSON.parse(line);
    const [dialog] = dialogs;
    if (prompt) yield { type: "user", message: { role: "user", content: prompt }, parent_tool_use_id: null };
    if (allow) dialog.close("answered", { behavior: "allow", updatedInput: { ...dialog.input, ...allow } });
    if (interrupt) session.interrupt().catch(() => {});
  }
}

const session = query({ prompt: prompts(), options: { ...JSON.parse(options), pathToClaudeCodeExecutable: claude, canUseTool } });
for await (const message of session) show(message);
