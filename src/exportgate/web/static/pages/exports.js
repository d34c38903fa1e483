/** The page on which a person starts exports and finds their own tasks. */

import { ExportButton } from "../export-button.js";
import { ExportDialog } from "../flow/dialog.js";
import { taskDetails } from "../flow/task.js";
import { isUnfinished, pause } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { describeFilters, filterFields, valuesOf } from "../lib/filters.js";
import {
  actions,
  attempt,
  badge,
  button,
  card,
  empty,
  field,
  paged,
  select,
} from "../lib/parts.js";
import { text, time } from "../lib/words.js";

/** @import { Shell } from "../console.js" */
/** @import { Scene, Task } from "../lib/types.js" */

/**
 * A completed task is polled too, because its file expires. Other statuses never change.
 * @type {Partial<Record<Task["status"], number>>}
 */
const POLL_MS = { awaiting_approval: 3000, pending: 600, processing: 600, completed: 20_000 };
const RETRY_MS = 3000;

/**
 * @param {Shell} shell
 * @param {string} scene
 * @param {() => Record<string, unknown>} filters
 */
export function exportButton({ api }, scene, filters) {
  const element = new ExportButton();
  element.filters = filters;
  element.headers = api.headers;
  element.setAttribute("scene", scene);
  return element;
}

/** @param {Shell} shell */
export async function exportsPage(shell) {
  const setup = h("div", { class: "stack" });
  const tasks = h("div");
  const rerunDialog = new ExportDialog(shell.api);
  const sceneChoice = select(
    shell.scenes.map(({ scene, label }) => [scene, label]),
    { change: showSetup },
  );

  function showSetup() {
    const scene = shell.scenes[sceneChoice.selectedIndex];
    fill(setup, filtersAndButton(shell, scene));
  }

  function showTasks() {
    const pages = paged(
      (cursor) => shell.api.get("export-tasks", { cursor, limit: 10 }),
      (page) => taskList(shell, page.items, rerunDialog),
    );
    fill(tasks, pages);
  }

  rerunDialog.element.addEventListener("close", showTasks);
  setup.addEventListener("export-task", showTasks);
  showSetup();
  showTasks();
  const sceneField = h("div", { class: "grid" }, field(text("console.exports.scene"), sceneChoice));
  return [
    card(text("console.exports.new"), sceneField, setup),
    card(text("console.exports.mine"), tasks, rerunDialog.element),
  ];
}

/**
 * @param {Shell} shell
 * @param {Scene} scene
 */
function filtersAndButton(shell, scene) {
  const form = h("form", {}, filterFields(scene, { api: shell.api }));
  form.addEventListener("submit", (event) => event.preventDefault());
  const filters = h("details", {}, h("summary", {}, text("console.label.filters")), form);
  const start = exportButton(shell, scene.scene, () => valuesOf(form));
  return [scene.filters.length > 0 && filters, h("div", {}, start)];
}

/**
 * @param {Shell} shell
 * @param {Task[]} tasks
 * @param {ExportDialog} rerunDialog
 */
function taskList(shell, tasks, rerunDialog) {
  if (tasks.length === 0) return empty(text("console.exports.none"));
  const items = tasks.map((task) => taskRow(shell, task, rerunDialog));
  return h("ul", { class: "list" }, items);
}

/**
 * The row polls its task for as long as it is on the page.
 * @param {Shell} shell
 * @param {Task} task
 * @param {ExportDialog} rerunDialog
 */
function taskRow({ api, me }, task, rerunDialog) {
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
    if (task.status === "completed") {
      return rowButton(text("console.download"), () => api.download(task));
    }
    if (task.status === "failed" || task.status === "expired") {
      return rowButton(text("console.exports.rerun"), () => rerunDialog.rerun(task));
    }
    return null;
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
    fill(state, badge(task.status), taskDetails(task));
    if (!keepsButton) fill(buttons, currentButton());
  }

  async function poll() {
    while (task.status in POLL_MS) {
      await pause(POLL_MS[task.status] ?? RETRY_MS);
      if (!state.isConnected) return;
      try {
        update(await api.get(`export-tasks/${task.id}`));
      } catch {
        await pause(RETRY_MS);
      }
    }
  }

  fill(state, badge(task.status), taskDetails(task));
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
