/** One of a person's own tasks, as a row of a list. */

import { taskBadge, taskDetails } from "../flow/task.js";
import { isUnfinished, pause } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { describeFilters } from "../lib/filters.js";
import { actions, attempt, button } from "../lib/parts.js";
import { text, time } from "../lib/words.js";

/** @import { Shell } from "../console.js" */
/** @import { ExportDialog } from "../flow/dialog.js" */
/** @import { Task } from "../lib/types.js" */

/**
 * A completed task is polled too, because its file expires. Other statuses never change.
 * @type {Partial<Record<Task["status"], number>>}
 */
const POLL_MS = { awaiting_approval: 3000, pending: 600, processing: 600, completed: 20_000 };
const DELIVERY_POLL_MS = 2000;
const RETRY_MS = 3000;

/**
 * Undefined once the task can no longer change.
 * @param {Task} task
 */
function pollDelay(task) {
  if (!task.delivery || isUnfinished(task)) return POLL_MS[task.status];
  return task.delivery.status === "waiting" ? DELIVERY_POLL_MS : undefined;
}

/**
 * The row polls its task for as long as it is on the page.
 * @param {Shell} shell
 * @param {Task} task
 * @param {ExportDialog} [rerunDialog] Without it, no rerun is offered.
 */
export function taskRow({ api, me }, task, rerunDialog) {
  const state = h("div", { class: "state" });
  const buttons = actions();
  const outlet = h("div", { class: "whole" });

  /**
   * @param {string} label
   * @param {() => Promise<unknown>} action
   */
  function rowButton(label, action) {
    return button(label, attempt(outlet, action), { "aria-label": `${label} ${task.file_name}` });
  }

  function currentButton() {
    if (isUnfinished(task)) {
      return rowButton(text("console.exports.cancel"), cancel);
    }
    if (task.delivery) return null; // Its file goes only to the destination.
    if (task.status === "completed") {
      return rowButton(text("console.download"), download);
    }
    if (rerunDialog && ["failed", "expired"].includes(task.status)) {
      return rowButton(text("console.exports.rerun"), () => rerunDialog.rerun(task));
    }
    return null;
  }

  /** A download that fails may have shown that the file is gone. */
  async function download() {
    try {
      await api.download(task);
    } catch (error) {
      await api.get(`export-tasks/${task.id}`).then(update, () => {});
      throw error;
    }
  }

  async function cancel() {
    update(await api.post(`export-tasks/${task.id}/cancel`));
  }

  /** @param {Task} latest */
  function update(latest) {
    // A button that stays the same is not replaced, so that it keeps the focus.
    const isStillUnfinished = isUnfinished(task) && isUnfinished(latest);
    const keepsButton = isStillUnfinished || latest.status === task.status;
    task = latest;
    fill(state, taskBadge(task), taskDetails(task));
    if (!keepsButton) fill(buttons, currentButton());
  }

  async function poll() {
    while (pollDelay(task)) {
      await pause(pollDelay(task) ?? RETRY_MS);
      if (!state.isConnected) return;
      try {
        update(await api.get(`export-tasks/${task.id}`));
      } catch {
        await pause(RETRY_MS);
      }
    }
  }

  fill(state, taskBadge(task), taskDetails(task));
  fill(buttons, currentButton());
  poll();
  const hasFilters = Object.keys(task.filters).length > 0;
  const about = h(
    "div",
    { class: "about" },
    h("strong", {}, task.file_name),
    h("p", { class: "muted" }, time(task.created_at)),
    hasFilters && describeFilters(task.filters, me.scenes[task.scene], { api }),
  );
  return h("li", {}, about, state, buttons, outlet);
}
