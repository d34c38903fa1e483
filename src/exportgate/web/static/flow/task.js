/** What is shown beside a task's status. */

import { isUnfinished } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { badge } from "../lib/parts.js";
import { rows, text, time, timeLeft } from "../lib/words.js";

/** @import { Decision, Delivery, Task } from "../lib/types.js" */

/** @param {string} line */
const note = (line) => h("p", { class: "muted" }, line);

/** @param {string} line */
const warning = (line) => h("p", { class: "bad-text" }, line);

/** @param {Task} task */
export const taskDetails = (task) => [...statusDetails(task), ...decisionDetails(task)];

/**
 * A file that goes to a destination is never "Ready": its owner cannot download it.
 * @param {Task} task
 */
export function taskBadge(task) {
  const isCancelled = task.status === "cancelled" && task.delivery?.status !== "delivered";
  if (!task.delivery || isUnfinished(task) || isCancelled) return badge(task.status);
  const { status } = task.delivery;
  const names = {
    waiting: text("console.delivery.waiting"),
    delivered: text("console.delivery.delivered"),
    unconfirmed: text("console.delivery.unconfirmed"),
    failed: text("console.delivery.failed"),
  };
  return h("span", { class: `badge ${status}` }, names[status]);
}

/**
 * @param {Task} task
 * @param {Delivery} delivery
 */
function deliveryDetails(task, { destination, delivered_at, attempts, error }) {
  const parts = [text("console.delivery.to", { destination })];
  if (task.file_size !== null) parts.push(rows(task.row_count ?? 0));
  if (delivered_at) return [note([...parts, time(delivered_at)].join(" · "))];
  const fault = error ?? task.error;
  if (error) parts.push(text("console.delivery.attempts", { count: attempts }));
  return [note(parts.join(" · ")), ...(fault ? [warning(fault.detail)] : [])];
}

/** @param {Task} task */
function statusDetails(task) {
  if (task.delivery && !isUnfinished(task)) return deliveryDetails(task, task.delivery);
  switch (task.status) {
    case "awaiting_approval":
      return [note(withTimeLeft(waitingText(task), task))];
    case "pending":
    case "processing":
      return [progressBar(task)];
    case "completed":
      return fileDetails(task);
    case "failed":
      return [warning(task.error?.detail ?? "")];
    default:
      return [];
  }
}

/** @param {Task} task */
function progressBar(task) {
  // A bar without a value moves back and forth, which suits a task that is still at 0%.
  const value = task.progress || null;
  return h("progress", { max: 100, value, "aria-label": text("console.task.progress") });
}

/** @param {Task} task */
function fileDetails(task) {
  const lines = [note(withTimeLeft(rows(task.row_count ?? 0), task))];
  if (task.read_at) {
    lines.push(note(text("console.task.data_as_of", { time: time(task.read_at) })));
  }
  if (task.shrank) {
    lines.push(warning(text("console.task.far_fewer_rows", { rows: task.approved_rows ?? 0 })));
  }
  if (task.encrypted) {
    lines.push(note(text("console.task.encrypted")));
  }
  return lines;
}

/** @param {Task} task */
function waitingText(task) {
  if (task.approval?.given.length) return text("console.task.awaits_second");
  if (task.approvers_told) return text("console.task.approvers_notified");
  return text("console.task.in_approvers_list");
}

/** @param {Task} task */
function decisionDetails({ approval, decision, status }) {
  const lines = (approval?.given ?? []).map((given) => decisionLine(given, "approved"));
  if (decision && status === "rejected") {
    lines.push(decisionLine(decision, "rejected"));
  } else if (decision && lines.length === 0) {
    lines.push(decisionLine(decision, "approved"));
  }
  return lines.map(note);
}

/**
 * @param {Decision} decision
 * @param {"approved" | "rejected"} verdict
 */
export function decisionLine(decision, verdict) {
  const { name } = decision;
  const comment = decision.comment || text("console.task.no_comment");
  if (verdict === "rejected") return text("console.task.rejected_by", { name, comment });
  return text("console.task.approved_by", { name, comment });
}

/**
 * @param {string} line
 * @param {Task} task
 */
function withTimeLeft(line, task) {
  if (!task.expires_at) return line;
  return `${line} · ${timeLeft(task.expires_at)}`;
}
