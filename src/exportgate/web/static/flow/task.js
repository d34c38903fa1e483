/** What is shown beside a task's status. */

import { h } from "../lib/dom.js";
import { rows, text, time, timeLeft } from "../lib/words.js";

/** @import { Task } from "../lib/types.js" */

/** @param {string} line */
const note = (line) => h("p", { class: "muted" }, line);

/** @param {string} line */
const warning = (line) => h("p", { class: "bad-text" }, line);

/** @param {Task} task */
export const taskDetails = (task) => [...statusDetails(task), ...decisionDetails(task)];

/** @param {Task} task */
function statusDetails(task) {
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
  if (task.approvers_told) return text("console.task.approvers_notified");
  return text("console.task.in_approvers_list");
}

/** @param {Task} task */
function decisionDetails({ decision, status }) {
  if (!decision) return [];
  const { name } = decision;
  const comment = decision.comment || text("console.task.no_comment");
  if (status === "rejected") return [note(text("console.task.rejected_by", { name, comment }))];
  return [note(text("console.task.approved_by", { name, comment }))];
}

/**
 * @param {string} line
 * @param {Task} task
 */
function withTimeLeft(line, task) {
  if (!task.expires_at) return line;
  return `${line} · ${timeLeft(task.expires_at)}`;
}
