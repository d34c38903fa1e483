import { fill, h } from "../lib/dom.js";
import { valuesOf } from "../lib/filters.js";
import { describeWarning } from "../lib/health.js";
import { empty, field, load, paged, select } from "../lib/parts.js";
import { text, time } from "../lib/words.js";
import { charts } from "./charts.js";
import { eventNames, eventTable, timeline } from "./events.js";

/** @typedef {import("../console.js").Shell} Shell */

/** @param {Shell} shell @param {string} exportId */
export async function auditPage(shell, exportId) {
  const { api } = shell;
  if (exportId) {
    const { items } = await api.get(`export-audit/timeline/${encodeURIComponent(exportId)}`);
    return [
      h("p", {}, h("a", { href: "#/audit" }, text("console.audit.all_events"))),
      ...timeline(shell, items),
    ];
  }
  /** @param {string} title @param {...Node} content */
  const card = (title, ...content) => h("section", { class: "card" }, h("h2", {}, title), content);
  return [
    load(h("div"), async () => logState(await api.get("export-audit/status"))),
    card(
      text("console.audit.volume"),
      load(h("div"), async () => charts(await api.get("export-audit/volume"))),
    ),
    card(
      text("console.audit.signals"),
      events(shell, { type: "signal.raised", limit: 5 }, text("console.audit.no_signals")),
    ),
    card(text("console.audit.events"), ...search(shell)),
  ];
}

/** @param {import("../lib/types.js").LogStatus} status */
function logState({ signed_at, first_bad, warnings }) {
  const signed = signed_at
    ? text("console.audit.signed", { time: time(signed_at) })
    : text("console.audit.not_signed");
  return h(
    "div",
    { class: `notice ${first_bad ? "bad" : warnings.length || !signed_at ? "warn" : "good"}` },
    h(
      "strong",
      {},
      first_bad ? text("console.audit.tampered", { seq: String(first_bad) }) : signed,
    ),
    warnings.map((warning) => h("p", {}, describeWarning(warning))),
    h(
      "p",
      { class: "small" },
      text("console.audit.how_to_verify"),
      " ",
      h("code", {}, "exportgate audit verify --data-dir …"),
    ),
  );
}

/** @param {Shell} shell @param {Record<string, unknown>} query @param {string} none */
const events = (shell, query, none) =>
  paged(
    (cursor) => shell.api.get("export-audit", { order: "newest", limit: 20, ...query, cursor }),
    ({ items }) => (items.length ? eventTable(shell, items) : empty(none)),
  );

/** @param {Shell} shell */
function search(shell) {
  const scenes = Object.values(shell.me.scenes).map(({ scene, label }) => [scene, label]);
  const results = h("div");
  /** @param {string} name @param {Record<string, string>} options */
  const anyOf = (name, options) =>
    select([["", text("console.any")], ...Object.entries(options)], { name });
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
      field(text("console.audit.event"), anyOf("type", eventNames())),
      field(text("console.label.scene"), anyOf("scene", Object.fromEntries(scenes))),
      field(text("console.audit.account_id"), h("input", { name: "account" })),
      field(text("console.audit.from"), h("input", { name: "from", type: "date" })),
      field(text("console.audit.to"), h("input", { name: "to", type: "date" })),
      field(text("console.label.trace_id"), h("input", { name: "trace_id" })),
      field(text("console.audit.sha256"), h("input", { name: "sha256" })),
    ),
    h("div", { class: "actions" }, h("button", {}, text("console.search"))),
  );
  const show = () => fill(results, events(shell, valuesOf(form), text("console.audit.no_events")));
  show();
  return [form, results];
}
