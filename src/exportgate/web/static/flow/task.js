/** How a task stands, in words. */

import { h } from "../lib/dom.js";
import { rows, text, time, timeLeft } from "../lib/words.js";

/** @param {import("../lib/api.js").Task} task */
export function standing(task) {
  const { status, decision, expires_at } = task;
  const say = (/** @type {string} */ line, tone = "muted") => h("p", { class: tone }, line);
  const left = expires_at ? ` · ${timeLeft(expires_at)}` : "";
  if (status === "pending" || status === "processing") {
    return [
      h("progress", {
        max: 100,
        value: task.progress || null,
        "aria-label": text("console.task.progress"),
      }),
    ];
  }
  if (status === "awaiting_approval") return [say(text("console.task.approvers_notified") + left)];
  if (status === "failed") return [say(task.error?.detail ?? "", "bad-text")];
  if (status === "rejected")
    return [
      say(
        text("console.task.rejected_by", {
          name: decision?.name ?? "",
          comment: decision?.comment || text("console.task.no_comment"),
        }),
      ),
    ];
  if (status !== "completed") return [];
  const fewer = text("console.task.far_fewer_rows", { rows: task.approved_rows ?? 0 });
  return [
    say(rows(task.row_count ?? 0) + left),
    task.read_at && say(text("console.task.data_as_of", { time: time(task.read_at) })),
    task.shrank && say(fewer, "bad-text"),
    task.encrypted && say(text("console.task.encrypted")),
  ];
}
