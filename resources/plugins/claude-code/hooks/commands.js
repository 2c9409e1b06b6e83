// Running Bash commands: stop one, and, if the person opted in, keep its timeout in place of
// Claude Code. The timer lives here and Unstick only moves it, so it fires with Unstick gone.

import { now } from "./record.js";

export class Commands {
  #commands = new Map();
  #barred = null; // a turn that is being cancelled, in which no command may begin

  constructor(host, record) {
    this.host = host;
    this.record = record;
  }

  /** Around the whole call, permission check included. */
  async call(e, next) {
    const { usual, longest } = this.host.timeouts;
    const given = e.timeout > 0;
    const movable = this.host.facts.timers && !e.run_in_background;
    const command = { given, movable, seconds: Math.min(given ? e.timeout : usual, longest) / 1000 };
    this.#commands.set(e.tool_use_id, command);
    try {
      const result = await next(movable ? { ...e, timeout: longest } : e);
      if (!command.stopped) return result;
      await command.until;
      const output = (await command.finished)?.text?.replace(/^Exit code \d+\n?/, "");
      return { deny: [command.stopped, output && `Its output until then:\n${output}`].filter(Boolean).join("\n") };
    } finally {
      this.#commands.delete(e.tool_use_id);
    }
  }

  /** Around the run itself. Answering early makes Claude Code kill the command. */
  async run(loop, e, next) {
    const command = this.#commands.get(e.tool_use_id);
    if (command && this.#barred && this.#barred.turn === loop?.turn?.id) {
      Object.assign(command, { stopped: this.#barred.reason, until: this.#barred.until });
      return { deny: command.stopped };
    }
    if (!command || e.run_in_background) return next(e);
    const running = next(e);
    const stopped = new Promise((resolve) => (command.interrupt = resolve));
    Object.assign(command, { loop, started: now(), finished: running.catch(() => null) });
    this.#setTimer(e.tool_use_id, command, command.started + command.seconds);
    try {
      return await Promise.race([running, stopped]);
    } finally {
      command.timer?.cancel();
      command.interrupt = null;
    }
  }

  /** Resolves once the command is dead. Its result is kept from the model until `until`. */
  async stop(id, reason, until) {
    const command = this.#running(id);
    Object.assign(command, { stopped: reason, until });
    command.interrupt({ deny: reason });
    await command.finished;
  }

  /** End a turn with `abort`, once its commands are dead. None begins meanwhile. */
  async stopAll(loop, reason, abort) {
    const { promise: until, resolve } = Promise.withResolvers();
    const ids = loop.calls.map((call) => call.id).filter((id) => this.#commands.get(id)?.interrupt);
    this.#barred = { turn: loop.turn.id, reason, until };
    try {
      await Promise.all(ids.map((id) => this.stop(id, reason, until)));
      await abort();
    } catch (error) {
      this.#barred = null;
      throw error;
    } finally {
      resolve();
    }
  }

  move(id, ends) {
    const command = this.#running(id);
    if (!command.movable) throw new Error("this command's timeout is Claude Code's own");
    this.#setTimer(id, command, ends ?? Infinity);
  }

  #running(id) {
    const command = this.#commands.get(id);
    if (!command?.interrupt) throw new Error("the command is not running");
    return command;
  }

  #setTimer(id, command, wanted) {
    const { started, given, movable } = command;
    const latest = started + this.host.timeouts.longest / 1000;
    const ends = Math.min(wanted, latest);
    command.timer?.cancel();
    // At the cap, Claude Code's own timer takes the command.
    const ours = movable && ends < latest;
    const detaches = !ours && this.host.backgrounds;
    if (ours) {
      const reason = `Command timed out after ${Math.round((ends - started) * 10) / 10}s and was stopped.`;
      const fire = () => command.interrupt && this.stop(id, reason);
      command.timer = this.host.after(Math.max(1, Math.ceil((ends - now()) * 1000)), fire);
    }
    this.record.updateCall(command.loop, id, { timer: { started, ends, latest, given, movable, detaches } });
  }
}
