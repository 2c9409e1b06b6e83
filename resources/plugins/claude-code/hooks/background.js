// Work that outlives its call: commands and workflows in the background, and wake-up calls.

import { now } from "./record.js";

const ENDED_KEPT = 12;
const WAKES_WITHIN_S = 5;

export class Background {
  constructor(host, record) {
    this.host = host;
    this.record = record;
  }

  /** The ids of one tool's running tasks. */
  running(tool) {
    const all = [...this.record.loops.values()].flatMap((loop) => loop.detached);
    return all.filter((task) => task.tool === tool && !task.ended).map((task) => task.id);
  }

  /** A tool ran, and this is its structured result. */
  notice(loop, e, result) {
    if (!loop || !result) return;
    const add = (id, command, facts) => this.#add(loop, e, { id, command: this.record.abridged(command ?? ""), ...facts });
    if (result.backgroundTaskId) {
      add(result.backgroundTaskId, e.command, { call: e.tool_use_id, file: result.backgroundOutputPath, meant: !result.timedOutAfterMs });
    } else if (e.tool === "Monitor" && result.taskId) {
      add(result.taskId, e.command ?? e.description, result.timeoutMs && { until: now() + result.timeoutMs / 1000 });
    } else if (e.tool === "Workflow" && result.taskType === "local_workflow" && !result.error) {
      add(result.taskId, `workflow ${result.workflowName}`);
    } else if (e.tool === "ScheduleWakeup") {
      for (const id of this.running(e.tool)) this.#end(id); // a new one replaces the last
      const until = result.scheduledFor / 1000 + WAKES_WITHIN_S;
      if (!result.stopped) add(`wakeup-${e.tool_use_id}`, `its wake-up call: ${e.reason}`, { until });
    } else if (e.tool === "CronCreate") {
      loop.scheduled = true;
    } else if (e.tool === "TaskStop") {
      this.#end(result.task_id);
    }
  }

  /** Text that was queued for a model. Claude Code tells of a task's end in no other way. */
  queued(text) {
    if (!text.startsWith("<task-notification>") || !text.includes("\n<status>")) return;
    this.#end(/<task-id>(.*?)<\/task-id>/.exec(text)?.[1], /<summary>(.*?)<\/summary>/s.exec(text)?.[1]);
  }

  /** The next job of its schedule, after a turn that set one or that a schedule began. */
  async nextWake(loop) {
    const root = this.record.find();
    if (loop !== root || !loop.scheduled) return undefined;
    const jobs = (await this.host.cronJobs().catch(() => null))?.result?.jobs ?? [];
    const [next] = jobs.filter((job) => job.nextFireAt).sort((one, other) => one.nextFireAt - other.nextFireAt);
    return next && { what: next.prompt.slice(0, 200), at: next.nextFireAt / 1000 };
  }

  /** A running task and its loop, by its own id or that of its call. */
  find(id) {
    for (const loop of this.record.loops.values()) {
      const task = loop.detached.find((each) => (each.id === id || each.call === id) && !each.ended);
      if (id && task) return { loop, task };
    }
    return {};
  }

  async stop(id) {
    const result = await this.host.stopTask(id);
    if (result.deny || result.isError) throw new Error(result.deny ?? result.text);
    this.#end(id, "stopped");
  }

  /** End each task that has a set time when that comes. Needed again after a reload. */
  arm(tasks = [...this.record.loops.values()].flatMap((loop) => loop.detached)) {
    for (const { id, until } of tasks) {
      if (until) this.host.after(Math.max(1, Math.ceil((until - now()) * 1000)), () => this.#end(id));
    }
  }

  #add(loop, e, facts) {
    const task = { tool: e.tool, started: this.record.call(loop, e.tool_use_id)?.ran ?? now(), ...facts };
    const old = new Set(loop.detached.filter((each) => each.ended).slice(0, -ENDED_KEPT));
    this.record.update(loop, { detached: [...loop.detached.filter((each) => !old.has(each)), task] });
    this.arm([task]);
  }

  #end(id, result = "") {
    const { loop, task } = this.find(id);
    if (!loop) return;
    Object.assign(task, { ended: now(), result });
    this.record.update(loop);
  }
}
