/** The audit log: its state, the search, one export's timeline, and evidence to take away. */

import { addressOf, keepInAddress } from "../lib/address.js";
import { fill, h } from "../lib/dom.js";
import { valuesOf } from "../lib/filters.js";
import {
  actions,
  attempt,
  button,
  card,
  empty,
  failure,
  field,
  loading,
  periodFields,
  select,
  submitButton,
} from "../lib/parts.js";
import { namesOf, text } from "../lib/words.js";
import { eventList, timeline } from "./events.js";
import { logStatus } from "./log-status.js";

/** @import { Shell } from "../console.js" */

const PAGE_SIZE = 25;
/** Links from other pages narrow a search by these. The form has no box for them. */
const FROM_LINKS = ["account", "task_id", "trace_id", "sha256", "seq"];

/**
 * @param {Shell} shell
 * @param {string} exportId
 * @param {Record<string, string>} query
 */
export async function auditPage(shell, exportId, query) {
  if (exportId) return timelinePage(shell, exportId);
  const results = h("div", {}, loading());
  const shown = findEvents(shell, query)
    .catch((error) => failure(error))
    .then((content) => fill(results, content));
  return [
    ...logStatus(shell.api, shown),
    card(text("console.audit.events"), searchForm(shell, query), results),
    evidenceCard(shell, query),
  ];
}

/**
 * @param {Shell} shell
 * @param {string} exportId
 */
async function timelinePage(shell, exportId) {
  const story = shell.api.get(`export-audit/timeline/${encodeURIComponent(exportId)}`);
  const { items } = await story;
  return [
    h("p", {}, h("a", { href: "#/audit" }, text("console.audit.all_events"))),
    ...logStatus(shell.api, story),
    ...timeline(shell, items),
  ];
}

/**
 * @param {Shell} shell
 * @param {Record<string, string>} query
 */
async function findEvents({ api }, query) {
  const page = await api.get("export-audit", { order: "newest", limit: PAGE_SIZE, ...query });
  if (page.items.length === 0) return empty(text("console.audit.no_events"));
  const first = addressOf("audit", { ...query, cursor: null });
  const next = addressOf("audit", { ...query, cursor: page.next });
  const links = actions(
    query.cursor && h("a", { class: "button", href: first }, text("console.audit.first_page")),
    page.next && h("a", { class: "button", href: next }, text("console.next")),
  );
  return [eventList(page.items), links];
}

/**
 * @param {Shell} shell
 * @param {Record<string, string>} query
 */
function searchForm({ me }, query) {
  /** @type {[string, string]} */
  const any = ["", text("console.any")];
  /** @type {[string, string][]} */
  const scenes = Object.values(me.scenes).map(({ scene, label }) => [scene, label]);
  const types = Object.entries(namesOf("console.event"));
  const box = h("input", { name: "q", type: "search", autocomplete: "off", spellcheck: "false" });
  const fromLinks = FROM_LINKS.filter((name) => query[name]);
  const form = h(
    "form",
    { role: "search" },
    field(text("console.audit.search_box"), box),
    h(
      "div",
      { class: "grid" },
      field(text("console.audit.event"), select([any, ...types], { name: "type" })),
      field(text("console.label.scene"), select([any, ...scenes], { name: "scene" })),
      periodFields(),
    ),
    fromLinks.map((name) => h("input", { type: "hidden", name })),
    fromLinks.map((name) => narrowedBy(name, query)),
    actions(submitButton(text("console.search"))),
  );
  return keepInAddress(form, "audit", query);
}

/**
 * @param {string} name
 * @param {Record<string, string>} query
 */
function narrowedBy(name, query) {
  const value = query[name];
  const label =
    name === "account"
      ? text("console.audit.only_account", { id: value })
      : text("console.audit.only", { value });
  const href = addressOf("audit", { ...query, [name]: null, cursor: null });
  return h("p", {}, label, " ", h("a", { href }, text("console.audit.remove")));
}

/**
 * @param {Shell} shell
 * @param {Record<string, string>} query
 */
function evidenceCard({ api }, query) {
  const outlet = h("div");
  const form = h("form", {}, h("div", { class: "grid" }, periodFields(query)));

  /** @param {string} format */
  const saveAs = (format) =>
    attempt(outlet, async () => {
      await api.saveAnswer("export-audit/bundle", { ...valuesOf(form), format });
    });

  const command = "exportgate audit verify --public-key … --file …";
  form.append(
    actions(
      button(text("console.audit.save_workbook"), saveAs("xlsx")),
      button(text("console.audit.save_bundle"), saveAs("jsonl"), { class: "primary" }),
    ),
  );
  return card(
    text("console.audit.evidence"),
    h("p", { class: "muted" }, text("console.audit.about_evidence"), " ", h("code", {}, command)),
    form,
    outlet,
  );
}
