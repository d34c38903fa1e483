/** How a task stands, in words. */

import { h } from "../lib/dom.js";
import { number, rows, t, time, timeLeft } from "../lib/words.js";

/** @param {import("../lib/api.js").Task} task */
export function standing(task) {
  const { status, decision, expires_at } = task;
  const say = (/** @type {string} */ text, tone = "muted") => h("p", { class: tone }, text);
  const left = expires_at ? ` · ${timeLeft(expires_at)}` : "";
  if (status === "pending" || status === "processing") {
    return [
      h("progress", {
        max: 100,
        value: task.progress || null,
        "aria-label": t("Progress", "进度"),
      }),
    ];
  }
  if (status === "awaiting_approval")
    return [say(t("The approvers have been told", "已通知审批人") + left)];
  if (status === "failed") return [say(task.error?.detail ?? "", "bad-text")];
  if (status === "rejected")
    return [
      say(`${decision?.name}${t(": ", "：")}${decision?.comment || t("no comment", "未填写意见")}`),
    ];
  if (status !== "completed") return [];
  const approved = number(task.approved_rows ?? 0);
  const fewer = t(
    `Far fewer than the ${approved} rows that were approved.`,
    `远少于审批时的 ${approved} 行。`,
  );
  return [
    say(rows(task.row_count ?? 0) + left),
    task.read_at && say(t("Data as of ", "数据截至 ") + time(task.read_at)),
    task.shrank && say(fewer, "bad-text"),
    task.encrypted &&
      say(t("Encrypted. Its password was sent to you.", "已加密，密码已发送给您。")),
  ];
}
