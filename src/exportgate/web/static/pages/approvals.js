import { fill, h } from "../lib/dom.js";
import { describeFilters } from "../lib/filters.js";
import { attempt, chips, empty, facts, field, paged } from "../lib/parts.js";
import { rows, t, time, timeLeft } from "../lib/words.js";

/** @typedef {import("../console.js").Shell} Shell @typedef {import("../lib/api.js").Task} Task */

/** @param {Shell} shell */
export async function approvalsPage(shell) {
  return paged(
    (cursor) => shell.api.get("export-approvals", { cursor, limit: 20 }),
    (/** @type {{items: Task[], next: string | null}} */ { items }) =>
      items.length
        ? h(
            "div",
            { class: "stack" },
            items.map((task) => request(shell, task)),
          )
        : empty(t("Nothing awaits your approval.", "没有待审批的申请。")),
  );
}

/** @param {Shell} shell @param {Task} task */
function request({ api, me }, task) {
  const [outlet, verdict] = [h("div"), h("div", { class: "stack" })];
  const comment = h("input", { maxlength: 1000 });
  /** @param {string} action @param {string} done */
  const decide = (action, done) =>
    attempt(outlet, async () => {
      await api.post(`export-tasks/${task.id}/${action}`, { comment: comment.value });
      const said = h("p", { class: "notice good", role: "status", tabindex: -1 }, done);
      fill(verdict, said);
      said.focus();
    });
  const reject = h(
    "button",
    { type: "button", click: decide("reject", t("Rejected.", "已驳回。")) },
    t("Reject", "驳回"),
  );
  const approve = h(
    "button",
    { type: "button", class: "primary", click: decide("approve", t("Approved.", "已通过。")) },
    t("Approve", "通过"),
  );
  fill(
    verdict,
    field(t("Comment, for the requester", "审批意见（申请人可见）"), comment),
    outlet,
    h("div", { class: "actions" }, reject, approve),
  );
  const title = [
    task.requester.name,
    me.scenes[task.scene]?.label ?? task.scene,
    task.row_count !== null && rows(task.row_count),
  ];
  return h(
    "article",
    { class: "card" },
    h(
      "header",
      {},
      h("h2", {}, title.filter(Boolean).join(" · ")),
      h("span", { class: "muted" }, time(task.created_at), " · ", timeLeft(task.expires_at ?? "")),
    ),
    facts([
      [t("Their reason", "申请理由"), task.reason || t("None given", "未填写")],
      [
        t("Needs approval as", "审批原因"),
        task.guards.filter((one) => one.guard === "approval").map((one) => h("p", {}, one.detail)),
      ],
      [t("Filters", "筛选条件"), describeFilters(task.filters, me.scenes[task.scene])],
      [t("Columns", "导出列"), chips(task.columns)],
      [t("Encrypted", "是否加密"), task.encrypted ? t("Yes", "是") : t("No", "否")],
    ]),
    verdict,
  );
}
