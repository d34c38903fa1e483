import { fill, h } from "../lib/dom.js";
import { valuesOf } from "../lib/filters.js";
import { empty, field, load, paged, select } from "../lib/parts.js";
import { t, time } from "../lib/words.js";
import { charts } from "./charts.js";
import { eventNames, eventTable, timeline } from "./events.js";

/** @typedef {import("../console.js").Shell} Shell */

/** @param {Shell} shell @param {string} exportId */
export async function auditPage(shell, exportId) {
  const { api } = shell;
  if (exportId) {
    const { items } = await api.get(`export-audit/timeline/${encodeURIComponent(exportId)}`);
    return [
      h("p", {}, h("a", { href: "#/audit" }, t("← All events", "← 全部事件"))),
      ...timeline(shell, items),
    ];
  }
  /** @param {string} title @param {...Node} content */
  const card = (title, ...content) => h("section", { class: "card" }, h("h2", {}, title), content);
  return [
    load(h("div"), async () => logState(await api.get("export-audit/status"))),
    card(
      t("Rows exported in 30 days", "近 30 天导出行数"),
      load(h("div"), async () => charts(await api.get("export-audit/volume"))),
    ),
    card(
      t("Risk signals", "风险信号"),
      events(
        shell,
        { type: "signal.raised", limit: 5 },
        t("No signal has been raised.", "暂无风险信号。"),
      ),
    ),
    card(t("Events", "事件"), ...search(shell)),
  ];
}

/** @param {{signed_at: string | null, first_bad: number | null, warnings: string[]}} status */
function logState({ signed_at, first_bad, warnings }) {
  const signed = signed_at
    ? t(
        `The log was last checked and signed at ${time(signed_at)}.`,
        `日志最近一次校验并签名于 ${time(signed_at)}。`,
      )
    : t("The log has not been signed yet.", "日志尚未签名。");
  return h(
    "div",
    { class: `notice ${first_bad ? "bad" : warnings.length || !signed_at ? "warn" : "good"}` },
    h(
      "strong",
      {},
      first_bad
        ? t(
            `The log was tampered with at event ${first_bad}.`,
            `日志在第 ${first_bad} 条事件处被篡改。`,
          )
        : signed,
    ),
    warnings.map((warning) => h("p", {}, warning)),
    h(
      "p",
      { class: "small" },
      t("To prove all of it, run ", "如需完整验证，请运行 "),
      h("code", {}, "exportgate audit verify --data-dir …"),
    ),
  );
}

/** @param {Shell} shell @param {Record<string, unknown>} query @param {string} none */
const events = (shell, query, none) =>
  paged(
    (cursor) => shell.api.get("export-audit", { order: "newest", limit: 20, ...query, cursor }),
    (/** @type {{items: object[], next: string | null}} */ { items }) =>
      items.length ? eventTable(shell, items) : empty(none),
  );

/** @param {Shell} shell */
function search(shell) {
  const scenes = Object.values(shell.me.scenes).map(({ scene, label }) => [scene, label]);
  const results = h("div");
  /** @param {string} name @param {Record<string, string>} options */
  const anyOf = (name, options) =>
    select([["", t("Any", "不限")], ...Object.entries(options)], { name });
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    show();
  };
  const form = h(
    "form",
    { submit },
    h(
      "div",
      { class: "grid" },
      field(t("Event", "事件"), anyOf("type", eventNames())),
      field(t("Scene", "场景"), anyOf("scene", Object.fromEntries(scenes))),
      field(t("Account id", "账号 ID"), h("input", { name: "account" })),
      field(t("From", "开始日期"), h("input", { name: "from", type: "date" })),
      field(t("To", "结束日期"), h("input", { name: "to", type: "date" })),
      field(t("Trace id", "追踪号"), h("input", { name: "trace_id" })),
      field(t("File's SHA-256", "文件 SHA-256"), h("input", { name: "sha256" })),
    ),
    h("div", { class: "actions" }, h("button", {}, t("Search", "查询"))),
  );
  const show = () =>
    fill(results, events(shell, valuesOf(form), t("No event matches.", "没有符合条件的事件。")));
  show();
  return [form, results];
}
