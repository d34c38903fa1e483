/** The page on which a person starts exports and finds their own tasks. */

import { ExportButton } from "../export-button.js";
import { ExportDialog } from "../flow/dialog.js";
import { fill, h } from "../lib/dom.js";
import { filterFields, valuesOf } from "../lib/filters.js";
import { attempt, button, card, empty, field, paged, select } from "../lib/parts.js";
import { text } from "../lib/words.js";
import { SavedExports } from "./saved.js";
import { taskRow } from "./task-row.js";

/** @import { Shell } from "../console.js" */
/** @import { Scene, Task } from "../lib/types.js" */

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
  const dialog = new ExportDialog(shell.api);
  const saved = new SavedExports(shell, dialog);
  const sceneChoice = select(
    shell.scenes.map(({ scene, label }) => [scene, label]),
    { change: showSetup },
  );

  function showSetup() {
    const scene = shell.scenes[sceneChoice.selectedIndex];
    fill(setup, filtersAndButtons(shell, scene, saved));
  }

  function showTasks() {
    const pages = paged(
      (cursor) => shell.api.get("export-tasks", { cursor, limit: 10 }),
      (page) => taskList(shell, page.items, dialog),
    );
    fill(tasks, pages);
  }

  dialog.element.addEventListener("close", showTasks);
  setup.addEventListener("export-task", showTasks);
  showSetup();
  showTasks();
  await saved.refresh();
  const sceneField = h("div", { class: "grid" }, field(text("console.exports.scene"), sceneChoice));
  return [
    card(text("console.exports.new"), sceneField, setup),
    ...saved.elements,
    card(text("console.exports.mine"), tasks, dialog.element),
  ];
}

/**
 * @param {Shell} shell
 * @param {Scene} scene
 * @param {SavedExports} saved
 */
function filtersAndButtons(shell, scene, saved) {
  const form = h("form", {}, filterFields(scene, { api: shell.api, relativeDays: true }));
  form.addEventListener("submit", (event) => event.preventDefault());
  const filters = h("details", {}, h("summary", {}, text("console.label.filters")), form);
  const start = exportButton(shell, scene.scene, () => valuesOf(form));
  const outlet = h("div");
  const save = attempt(outlet, async () => saved.askToSave(scene, valuesOf(form)));
  const buttons = h("div", { class: "row" }, start, button(text("console.saved.save"), save));
  return [scene.filters.length > 0 && filters, buttons, outlet];
}

/**
 * @param {Shell} shell
 * @param {Task[]} tasks
 * @param {ExportDialog} dialog
 */
function taskList(shell, tasks, dialog) {
  if (tasks.length === 0) return empty(text("console.exports.none"));
  const items = tasks.map((task) => taskRow(shell, task, dialog));
  return h("ul", { class: "list" }, items);
}
