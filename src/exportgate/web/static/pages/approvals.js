/** The page on which an approver decides requests. */

import { h } from "../lib/dom.js";
import { describeFilters } from "../lib/filters.js";
import { shortened } from "../lib/long-text.js";
import { MAX_COUNT } from "../lib/navigation.js";
import { badge, chips, facts, paragraphs, table } from "../lib/parts.js";
import { number, rows, text, time, timeLeft } from "../lib/words.js";
import { decisionList } from "./decision-list.js";

/** @import { Shell } from "../console.js" */
/** @import { ApprovalContext, ApprovalSteps, WaitingTask } from "../lib/types.js" */
/** @import { Request, Verdict } from "./decision-card.js" */

/** @param {Shell} shell */
export function approvalsPage(shell) {
  async function fetchRequests() {
    const tasks = await waitingTasks(shell);
    return tasks.map((task) => taskRequest(shell, task));
  }

  return decisionList(fetchRequests, () => shell.recount("approvals"));
}

/** @param {Shell} shell */
export async function countApprovals({ api }) {
  const page = await api.get("export-approvals", { limit: MAX_COUNT + 1 });
  return page.items.length;
}

/**
 * @param {Shell} shell
 * @returns {Promise<WaitingTask[]>}
 */
async function waitingTasks({ api }) {
  const tasks = [];
  let cursor = "";
  do {
    const page = await api.get("export-approvals", { cursor, limit: 100 });
    tasks.push(...page.items);
    cursor = page.next ?? "";
  } while (cursor);
  return tasks;
}

/**
 * @param {Shell} shell
 * @param {WaitingTask} task
 * @returns {Request}
 */
function taskRequest(shell, task) {
  const title = [task.requester.name, sceneLabel(shell, task.scene)];
  if (task.row_count !== null) title.push(rows(task.row_count));
  return {
    key: `task ${task.id}`,
    source: task,
    title: title.filter(Boolean).join(" · "),
    timing: `${time(task.created_at)} · ${timeLeft(task.expires_at ?? "")}`,
    details: () => [changesWarning(task.context?.changes ?? []), taskFacts(shell, task)],
    decide: (verdict, comment) => decide(shell, task, verdict, comment),
  };
}

/**
 * @param {Shell} shell
 * @param {string} scene It may have been removed.
 */
const sceneLabel = ({ me }, scene) => me.scenes[scene]?.label ?? scene;

/**
 * @param {Shell} shell
 * @param {WaitingTask} task
 * @param {Verdict} verdict
 * @param {string} comment
 */
async function decide({ api }, task, verdict, comment) {
  const decided = await api.post(`export-tasks/${task.id}/${verdict}`, { comment });
  if (verdict === "reject") return text("console.approvals.rejected");
  if (decided.status === "awaiting_approval") return text("console.approvals.approved_first");
  return text("console.approvals.approved");
}

/**
 * @param {Shell} shell
 * @param {WaitingTask} task
 */
function taskFacts(shell, task) {
  const guards = task.guards.filter((one) => one.guard === "approval");
  const names = { api: shell.api, approvalOf: task.id };
  return facts([
    [text("console.approvals.step"), task.approval && describeSteps(task.approval)],
    [text("console.approvals.reason"), task.reason || text("console.approvals.no_reason")],
    [text("console.approvals.guards"), paragraphs(guards.map((one) => one.detail))],
    [
      text("console.label.filters"),
      describeFilters(task.filters, shell.me.scenes[task.scene], names),
    ],
    [text("console.label.columns"), chips(task.columns)],
    [text("console.approvals.encrypted"), text(task.encrypted ? "console.yes" : "console.no")],
    [text("console.approvals.options"), otherOptions(task)],
    [text("console.approvals.recent"), task.context && recentExports(shell, task.context)],
  ]);
}

/** The reasons and the other lines of a request's card say what these come to. */
const OPTIONS_SHOWN_IN_WORDS = ["plain", "encrypt"];

/**
 * An approver must see all that is approved, also an option that has no words here.
 * @param {WaitingTask} task
 */
function otherOptions({ options }) {
  const names = Object.keys(options).filter((name) => !OPTIONS_SHOWN_IN_WORDS.includes(name));
  return names.length > 0 && chips(names.map((name) => `${name}: ${options[name]}`));
}

/** @param {ApprovalSteps} approval */
function describeSteps({ steps, given }) {
  if (steps === 1) return null;
  const step = text("console.approvals.step_of", { step: given.length + 1, steps });
  const earlier = given.map(({ name, at, comment }) => {
    const who = text("console.approvals.given_by", { name, time: time(at) });
    return h("div", {}, shortened([who, comment].filter(Boolean).join(" · ")));
  });
  return [h("strong", {}, step), ...earlier];
}

/** @param {string[]} changes */
function changesWarning(changes) {
  if (changes.length === 0) return null;
  const lines = changes.map((change) => h("div", {}, shortened(change)));
  const title = h("strong", {}, text("console.approvals.changes"));
  return h("div", { class: "notice bad changes", role: "alert" }, title, lines);
}

/**
 * @param {Shell} shell
 * @param {ApprovalContext} context
 */
function recentExports(shell, { recent, recent_rows }) {
  if (recent.length === 0) return text("console.approvals.no_recent");
  const headers = [
    text("console.trace.requested"),
    text("console.label.scene"),
    text("console.approvals.recent_status"),
    text("console.list.rows"),
    text("console.trace.downloaded"),
  ];
  const lines = recent.map((one) => [
    time(one.created_at),
    sceneLabel(shell, one.scene),
    badge(one.status),
    one.row_count !== null && number(one.row_count),
    text(one.downloaded ? "console.yes" : "console.no"),
  ]);
  const latest = text("console.approvals.recent_latest", { count: recent.length });
  const list = table(text("console.approvals.recent"), headers, lines);
  return [
    h("p", {}, text("console.approvals.recent_rows", { count: recent_rows })),
    h("details", {}, h("summary", {}, latest), list),
  ];
}
