/** The page on which an approver decides requests. */

import { fill, h } from "../lib/dom.js";
import { describeFilters } from "../lib/filters.js";
import {
  actions,
  attempt,
  button,
  chips,
  empty,
  facts,
  field,
  paged,
  paragraphs,
} from "../lib/parts.js";
import { rows, text, time, timeLeft } from "../lib/words.js";

/** @import { Shell } from "../console.js" */
/** @import { Task } from "../lib/types.js" */

/** @param {Shell} shell */
export async function approvalsPage(shell) {
  return paged(
    (cursor) => shell.api.get("export-approvals", { cursor, limit: 20 }),
    (page) => requestList(shell, page.items),
  );
}

/**
 * @param {Shell} shell
 * @param {Task[]} tasks
 */
function requestList(shell, tasks) {
  if (tasks.length === 0) return empty(text("console.approvals.none"));
  const cards = tasks.map((task) => requestCard(shell, task));
  return h("div", { class: "stack" }, cards);
}

/**
 * @param {Shell} shell
 * @param {Task} task
 */
function requestCard(shell, task) {
  const scene = shell.me.scenes[task.scene];
  const title = [task.requester.name, scene?.label ?? task.scene];
  if (task.row_count !== null) title.push(rows(task.row_count));
  const timing = `${time(task.created_at)} · ${timeLeft(task.expires_at ?? "")}`;
  const header = h(
    "header",
    {},
    h("h2", {}, title.filter(Boolean).join(" · ")),
    h("span", { class: "muted" }, timing),
  );
  const guards = task.guards.filter((one) => one.guard === "approval");
  const names = { api: shell.api, approvalOf: task.id };
  const details = facts([
    [text("console.approvals.reason"), task.reason || text("console.approvals.no_reason")],
    [text("console.approvals.guards"), paragraphs(guards.map((one) => one.detail))],
    [text("console.label.filters"), describeFilters(task.filters, scene, names)],
    [text("console.label.columns"), chips(task.columns)],
    [text("console.approvals.encrypted"), text(task.encrypted ? "console.yes" : "console.no")],
    [text("console.approvals.options"), otherOptions(task)],
  ]);
  return h("article", { class: "card" }, header, details, decisionControls(shell, task));
}

/** The reasons and the other lines of a request's card say what these come to. */
const OPTIONS_SHOWN_IN_WORDS = ["plain", "encrypt"];

/**
 * An approver must see all that is approved, also an option that has no words here.
 * @param {Task} task
 */
function otherOptions({ options }) {
  const names = Object.keys(options).filter((name) => !OPTIONS_SHOWN_IN_WORDS.includes(name));
  return names.length > 0 && chips(names.map((name) => `${name}: ${options[name]}`));
}

/**
 * After a decision, its outcome replaces the controls.
 * @param {Shell} shell
 * @param {Task} task
 */
function decisionControls({ api }, task) {
  const box = h("div", { class: "stack" });
  const outlet = h("div");
  const comment = h("input", { maxlength: 1000 });

  /**
   * @param {"approve" | "reject"} decision
   * @param {string} outcome
   */
  async function decide(decision, outcome) {
    await api.post(`export-tasks/${task.id}/${decision}`, { comment: comment.value });
    const notice = h("p", { class: "notice good", role: "status", tabindex: -1 }, outcome);
    fill(box, notice);
    notice.focus();
  }

  const reject = attempt(outlet, () => decide("reject", text("console.approvals.rejected")));
  const approve = attempt(outlet, () => decide("approve", text("console.approvals.approved")));
  const buttons = actions(
    button(text("console.approvals.reject"), reject),
    button(text("console.approvals.approve"), approve, { class: "primary" }),
  );
  return fill(box, field(text("console.approvals.comment"), comment), outlet, buttons);
}
