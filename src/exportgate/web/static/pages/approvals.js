import { fill, h } from "../lib/dom.js";
import { describeFilters } from "../lib/filters.js";
import { attempt, chips, empty, facts, field, paged } from "../lib/parts.js";
import { rows, text, time, timeLeft } from "../lib/words.js";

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
        : empty(text("console.approvals.none")),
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
    { type: "button", click: decide("reject", text("console.approvals.rejected")) },
    text("console.approvals.reject"),
  );
  const approve = h(
    "button",
    {
      type: "button",
      class: "primary",
      click: decide("approve", text("console.approvals.approved")),
    },
    text("console.approvals.approve"),
  );
  fill(
    verdict,
    field(text("console.approvals.comment"), comment),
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
      [text("console.approvals.reason"), task.reason || text("console.approvals.no_reason")],
      [
        text("console.approvals.guards"),
        task.guards.filter((one) => one.guard === "approval").map((one) => h("p", {}, one.detail)),
      ],
      [text("console.label.filters"), describeFilters(task.filters, me.scenes[task.scene])],
      [text("console.label.columns"), chips(task.columns)],
      [
        text("console.approvals.encrypted"),
        task.encrypted ? text("console.yes") : text("console.no"),
      ],
    ]),
    verdict,
  );
}
