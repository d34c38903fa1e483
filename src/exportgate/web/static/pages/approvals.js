/** The page on which an approver decides requests. */

import { h } from "../lib/dom.js";
import { shortened } from "../lib/long-text.js";
import { MAX_COUNT } from "../lib/navigation.js";
import { badge, facts, paragraphs, table } from "../lib/parts.js";
import { number, rows, text, time, timeLeft } from "../lib/words.js";
import { decisionList } from "./decision-list.js";
import { fileFacts, runTime, termFacts } from "./schedule-facts.js";

/** @import { Shell } from "../console.js" */
/** @import { Approval, RequesterContext, Schedule, Task } from "../lib/types.js" */
/** @import { Request, Verdict } from "./decision-card.js" */

/** @param {Shell} shell */
export function approvalsPage(shell) {
  const { api } = shell;

  async function fetchRequests() {
    const tasks = await allPages((cursor) => api.get("export-approvals", { cursor, limit: 100 }));
    const schedules = await allPages((cursor) =>
      api.get("export-schedules", { whose: "to_decide", cursor, limit: 100 }),
    );
    return [
      ...tasks.map((task) => taskRequest(shell, task)),
      ...schedules.map((schedule) => scheduleRequest(shell, schedule)),
    ];
  }

  return decisionList(fetchRequests, () => shell.recount("approvals"));
}

/** @param {Shell} shell */
export async function countApprovals({ api }) {
  const limit = MAX_COUNT + 1;
  const tasks = await api.get("export-approvals", { limit });
  const schedules = await api.get("export-schedules", { whose: "to_decide", limit });
  return tasks.items.length + schedules.items.length;
}

/**
 * @template Item
 * @param {(cursor: string) => Promise<{items: Item[], next?: string | null}>} fetchPage
 */
async function allPages(fetchPage) {
  const items = [];
  let cursor = "";
  do {
    const page = await fetchPage(cursor);
    items.push(...page.items);
    cursor = page.next ?? "";
  } while (cursor);
  return items;
}

/**
 * @param {Shell} shell
 * @param {Task} task
 * @returns {Request}
 */
function taskRequest(shell, task) {
  const title = [task.requester.name, sceneLabel(shell, task.scene)];
  if (task.row_count !== null) title.push(rows(task.row_count));
  const approvalOf = /** @type {const} */ (`export-approvals/${task.id}`);
  const file = () => fileFacts(shell, task, { api: shell.api, approvalOf });
  return {
    key: `task ${task.id}`,
    source: withoutPassingTime(task),
    title: title.filter(Boolean).join(" · "),
    timing: `${time(task.created_at)} · ${timeLeft(task.expires_at ?? "")}`,
    details: () => requestDetails(shell, task, file()),
    decide: (verdict, comment) => decide(shell, `export-tasks/${task.id}`, verdict, comment),
  };
}

/**
 * @param {Shell} shell
 * @param {Schedule} schedule
 * @returns {Request}
 */
function scheduleRequest(shell, schedule) {
  const { id, name, requester, next_runs, row_count } = schedule;
  const path = /** @type {const} */ (`export-schedules/${id}`);
  const kind = text("console.approvals.schedule", { name });
  const timing = [time(schedule.created_at)];
  if (next_runs.length > 0) {
    const first = runTime(shell, schedule, next_runs[0]);
    timing.push(text("console.approvals.first_run", { time: first }));
  }
  const details = () =>
    requestDetails(shell, schedule, [
      ...termFacts(schedule),
      [text("console.approvals.rows_at_request"), row_count !== null && rows(row_count)],
      ...fileFacts(shell, schedule, { api: shell.api, approvalOf: path }),
    ]);
  return {
    key: `schedule ${id}`,
    source: withoutPassingTime(schedule),
    title: [requester.name, sceneLabel(shell, schedule.scene), kind].join(" · "),
    timing: timing.join(" · "),
    details,
    decide: (verdict, comment) => decide(shell, path, verdict, comment),
  };
}

/**
 * The next runs and the requester's recent exports change by themselves. The request does not.
 * @param {Task | Schedule} request
 */
const withoutPassingTime = (request) => ({
  ...request,
  next_runs: null,
  context: request.context?.changes,
});

/**
 * @param {Shell} shell
 * @param {string} scene It may have been removed.
 */
const sceneLabel = ({ me }, scene) => me.scenes[scene]?.label ?? scene;

/**
 * @param {Shell} shell
 * @param {`export-${"tasks" | "schedules"}/${string}`} path
 * @param {Verdict} verdict
 * @param {string} comment
 */
async function decide({ api }, path, verdict, comment) {
  const decided = await api.post(`${path}/${verdict}`, { comment });
  if (verdict === "reject") return text("console.approvals.rejected");
  if (decided.status === "awaiting_approval") return text("console.approvals.approved_first");
  return text("console.approvals.approved");
}

/**
 * @param {Shell} shell
 * @param {Task | Schedule} request
 * @param {import("./schedule-facts.js").Facts} covered What the approval covers.
 */
function requestDetails(shell, { approval, reason, guards, context }, covered) {
  const reasons = guards.filter((one) => one.guard === "approval").map((one) => one.detail);
  const lines = facts([
    [text("console.approvals.step"), approval && describeSteps(approval)],
    [text("console.approvals.reason"), reason || text("console.approvals.no_reason")],
    [text("console.approvals.guards"), paragraphs(reasons)],
    ...covered,
    [text("console.approvals.recent"), context && recentExports(shell, context)],
  ]);
  return [changesWarning(context?.changes ?? []), lines];
}

/** @param {Approval} approval */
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
 * @param {RequesterContext} context
 */
function recentExports(shell, { recent, recent_rows }) {
  if (recent.length === 0) return text("console.approvals.no_recent");
  const headers = [
    text("console.trace.requested"),
    text("console.label.scene"),
    text("console.approvals.recent_status"),
    text("console.list.rows"),
    text("console.approvals.recent_left"),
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
