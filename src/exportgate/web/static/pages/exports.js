import { ExportButton } from "../export-button.js";
import { ExportDialog } from "../flow/dialog.js";
import { standing } from "../flow/task.js";
import { isUnfinished, pause } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { describeFilters, filterFields, valuesOf } from "../lib/filters.js";
import { attempt, badge, empty, field, paged, select } from "../lib/parts.js";
import { text, time } from "../lib/words.js";

/** @typedef {import("../console.js").Shell} Shell @typedef {import("../lib/api.js").Task} Task */

/** @param {Shell} shell @param {string} scene @param {() => Record<string, unknown>} filters */
export function exportButton({ api }, scene, filters) {
  const button = Object.assign(new ExportButton(), { filters, headers: api.headers });
  button.setAttribute("scene", scene);
  return button;
}

/** @param {Shell} shell */
export async function exportsPage(shell) {
  const [setup, tasks] = [h("div", { class: "stack" }), h("div")];
  const choice = select(
    shell.scenes.map(({ scene, label }) => [scene, label]),
    { change: () => showSetup() },
  );

  function showSetup() {
    const scene = shell.scenes[choice.selectedIndex];
    const form = h(
      "form",
      { submit: (/** @type {Event} */ event) => event.preventDefault() },
      filterFields(scene),
    );
    const filters = h("details", {}, h("summary", {}, text("console.label.filters")), form);
    fill(
      setup,
      scene.filters.length > 0 && filters,
      h(
        "div",
        {},
        exportButton(shell, scene.scene, () => valuesOf(form)),
      ),
    );
  }

  const showTasks = () =>
    fill(
      tasks,
      paged(
        (cursor) => shell.api.get("export-tasks", { cursor, limit: 10 }),
        (/** @type {{items: Task[], next: string | null}} */ { items }) =>
          items.length
            ? h(
                "ul",
                { class: "list" },
                items.map((task) => taskRow(shell, task, dialog)),
              )
            : empty(text("console.exports.none")),
      ),
    );
  const dialog = new ExportDialog(shell.api, () => {});
  dialog.element.addEventListener("close", showTasks);
  setup.addEventListener("export-task", showTasks);
  showSetup();
  showTasks();
  return [
    h(
      "section",
      { class: "card" },
      h("h2", {}, text("console.exports.new")),
      h("div", { class: "grid" }, field(text("console.exports.scene"), choice)),
      setup,
    ),
    h(
      "section",
      { class: "card" },
      h("h2", {}, text("console.exports.mine")),
      tasks,
      dialog.element,
    ),
  ];
}

/** It keeps itself current for as long as it is on the page. @param {Shell} shell @param {Task} task @param {ExportDialog} dialog */
function taskRow({ api, me }, task, dialog) {
  const scene = me.scenes[task.scene];
  const [state, actions, outlet] = [
    h("div", { class: "state" }),
    h("div", { class: "actions" }),
    h("div", { class: "whole" }),
  ];
  /** @param {string} label @param {() => Promise<unknown>} action */
  const button = (label, action) =>
    h(
      "button",
      {
        type: "button",
        "aria-label": `${label} ${task.file_name}`,
        click: attempt(outlet, action),
      },
      label,
    );

  /** @param {Task} now */
  function show(now) {
    const sameActions =
      actions.hasChildNodes() &&
      (now.status === task.status || (isUnfinished(now) && isUnfinished(task)));
    task = now;
    fill(state, badge(task.status), standing(task));
    if (sameActions) return;
    fill(
      actions,
      isUnfinished(task) &&
        button(text("console.exports.cancel"), async () =>
          show(await api.post(`export-tasks/${task.id}/cancel`)),
        ),
      task.status === "completed" && button(text("console.download"), () => api.download(task)),
      ["failed", "expired"].includes(task.status) &&
        button(text("console.exports.rerun"), () => dialog.rerun(task)),
    );
  }

  async function keepCurrent() {
    while (isUnfinished(task) || task.status === "completed") {
      await pause(
        task.status === "completed" ? 20_000 : task.status === "awaiting_approval" ? 3000 : 600,
      );
      if (!state.isConnected) return;
      await api.get(`export-tasks/${task.id}`).then(show, () => pause(3000));
    }
  }

  show(task);
  keepCurrent();
  const filtered = Object.keys(task.filters).length > 0 && describeFilters(task.filters, scene);
  return h(
    "li",
    {},
    h(
      "div",
      { class: "about" },
      h("strong", {}, task.file_name),
      h("p", { class: "muted" }, time(task.created_at)),
      filtered,
    ),
    state,
    actions,
    outlet,
  );
}
