/** Audit events in words: as a table, and as one export's timeline. */

import { h } from "../lib/dom.js";
import { describeFilters } from "../lib/filters.js";
import { chips, facts, table } from "../lib/parts.js";
import { rows, t, time } from "../lib/words.js";

/** @typedef {Record<string, any>} AuditEvent @typedef {import("../console.js").Shell} Shell */

/** @returns {Record<string, string>} */
export const eventNames = () => ({
  "export.requested": t("Requested", "申请导出"),
  "export.approved": t("Approved", "审批通过"),
  "export.rejected": t("Rejected", "审批驳回"),
  "export.started": t("Started", "开始执行"),
  "export.completed": t("Completed", "导出完成"),
  "export.shrank": t("Far fewer rows than approved", "行数远少于审批数"),
  "export.plain_text_access": t("Plain text exported", "导出明文"),
  "export.downloaded": t("Downloaded", "下载文件"),
  "export.failed": t("Failed", "导出失败"),
  "export.cancelled": t("Cancelled", "取消导出"),
  "export.expired": t("Expired", "已过期"),
  "export.denied": t("Refused", "请求被拒"),
  "step_up.code_sent": t("Code sent", "发送验证码"),
  "step_up.passed": t("Step-up passed", "二次验证通过"),
  "step_up.failed": t("Step-up failed", "二次验证失败"),
  "step_up.locked": t("Step-up locked", "二次验证锁定"),
  "grants.changed": t("Grants changed", "修改字段授权"),
  "limits.changed": t("Cap changed", "修改行数上限"),
  "attachment.opened": t("Attachment opened", "打开附件"),
  "signal.raised": t("Risk signal", "风险信号"),
  "denials.summed": t("Requests past the limit", "请求超限"),
  "inquiry.made": t("Leak traced", "溯源查询"),
  "ledger.expired": t("Ledger expired", "台账到期"),
  "intake.paused": t("Intake paused", "暂停受理"),
  "intake.resumed": t("Intake resumed", "恢复受理"),
  "audit.restored": t("Restored from a backup", "从备份恢复"),
  "access.explained": t("Access explained", "查看权限解析"),
  "list.read": t("List page read", "查看列表"),
  "audit.read": t("Log read", "查阅审计"),
});

/** @param {AuditEvent} event */
const nameOf = (event) =>
  event.code === "step_up_required"
    ? t("Step-up asked for", "要求二次验证")
    : (eventNames()[event.type] ?? event.type);

/** @param {AuditEvent} event */
const who = (event) =>
  event.account_id ? `${event.account_name} (${event.account_id})` : t("Not logged in", "未登录");

/** @param {AuditEvent} event @returns {string} */
function gist(event) {
  if (event.signal) return event.text;
  if (event.code) return event.code === "step_up_required" ? "" : t(event.detail, event.code);
  if (event.role_name) {
    const [before, after] = [event.before, event.after].map((side) =>
      Array.isArray(side) ? t(`${side.length} fields`, `${side.length} 个字段`) : (side ?? "∞"),
    );
    return `${event.role_name}: ${before} → ${after}`;
  }
  const counted = event.row_count != null && rows(event.row_count);
  return event.comment || event.reason || event.verdict || counted || event.method || "";
}

/** @param {Shell} shell @param {AuditEvent[]} events */
export function eventTable({ me }, events) {
  const headers = [
    t("Time", "时间"),
    t("Event", "事件"),
    t("Account", "账号"),
    t("Scene", "场景"),
    t("Detail", "详情"),
    "IP",
  ];
  const cells = events.map((event) => [
    time(event.at),
    event.task_id || /^(export|step_up)\./.test(event.type)
      ? h(
          "a",
          { href: `#/audit/${encodeURIComponent(event.task_id ?? event.trace_id)}` },
          nameOf(event),
        )
      : nameOf(event),
    who(event),
    me.scenes[event.scene]?.label ?? event.scene,
    gist(event),
    event.ip,
  ]);
  return table(t("Events", "事件"), headers, cells);
}

/** @param {Shell} shell @param {AuditEvent[]} events */
export function timeline({ me }, events) {
  const about = events.findLast((event) => event.file_name);
  const steps = events.map((event) =>
    h(
      "li",
      { class: event.signal || (event.code && event.code !== "step_up_required") ? "bad" : "" },
      h("strong", {}, nameOf(event)),
      h("p", {}, gist(event)),
      h(
        "p",
        { class: "muted small" },
        [time(event.at), who(event), event.ip].filter(Boolean).join(" · "),
      ),
    ),
  );
  return [
    about &&
      h(
        "section",
        { class: "card" },
        h("h2", {}, about.file_name),
        facts([
          [
            t("Scene", "场景"),
            `${me.scenes[about.scene]?.label ?? about.scene} · ${rows(about.row_count)}`,
          ],
          [t("Filters", "筛选条件"), describeFilters(about.filters, me.scenes[about.scene])],
          [t("Columns", "导出列"), chips(about.columns)],
          ["SHA-256", about.sha256 && h("code", {}, about.sha256)],
          [t("Trace id", "追踪号"), h("code", {}, about.trace_id)],
        ]),
      ),
    h(
      "section",
      { class: "card" },
      h("h2", {}, t("Timeline", "时间线")),
      h("ol", { class: "timeline" }, steps),
    ),
  ];
}
