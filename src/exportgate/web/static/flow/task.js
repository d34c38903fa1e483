/** How a task stands, in words. */

import { h } from "../lib/dom.js";
import { number, rows, t, timeLeft } from "../lib/words.js";

/** @param {import("../lib/api.js").Task} task */
export function standing(task) {
  const { status, decision, expires_at } = task;
  const say = (/** @type {string} */ text, tone = "muted") => h("p", { class: tone }, text);
  const left = expires_at ? ` · ${timeLeft(expires_at)}` : "";
  if (status === "pending" || status === "processing") {
    return [h("progress", { max: 100, value: task.progress || null, "aria-label": t("Progress", "进度") })];
  }
  if (status === "awaiting_approval") return [say(t("The approvers have been told", "已通知审批人") + left)];
  if (status === "failed") return [say(task.error?.detail ?? "", "bad-text")];
  if (status === "rejected")
    return [say(`${decision?.name}${t(": ", "：")}${decision?.comment || t("no comment", "未填写意见")}`)];
  if (status !== "completed") return [];
  const gone = number(task.vanished_rows);
  return [
    say(rows(task.row_count ?? 0) + left),
    task.encrypted && say(t("Encrypted. Its password was sent to you.", "已加密，密码已发送给您。")),
    task.vanished_rows > 0 && say(t(`${gone} more were deleted meanwhile.`, `另有 ${gone} 行在导出期间被删除。`)),
  ];
}
