import { fill, h } from "../lib/dom.js";
import { filterFields, valuesOf } from "../lib/filters.js";
import { empty, paged, table } from "../lib/parts.js";
import { rows, text } from "../lib/words.js";
import { exportButton } from "./exports.js";

/**
 * @typedef {{key: string, label: string, links: boolean}} Column
 * @typedef {{columns: Column[], items: Record<string, any>[], total: number, next: string | null}} Listing
 */

const ATTACHMENT = /^(.*): \S*\/export-attachments\/([^/\s]+)$/;

/** Only a field of links is searched for links, and each leads to this site's own landing page. @param {string} line */
function attachment(line) {
  const [, name, ref] = line.match(ATTACHMENT) ?? [];
  const href = new URL(`../../export-attachments/${ref}`, import.meta.url).href;
  return h("div", {}, ref ? h("a", { href, target: "_blank" }, name) : line);
}

/** @param {Column} column @param {string | null | Record<string, string | null>[]} value */
function cell(column, value) {
  if (Array.isArray(value))
    return value.map((slot) => h("div", {}, Object.values(slot).filter(Boolean).join(" · ")));
  return column.links && value ? value.split("\n").map(attachment) : value;
}

/** A host's list. The button exports what the table shows: the filters last searched for. @param {import("../console.js").Shell} shell @param {import("../lib/api.js").Scene} scene */
export async function listPage(shell, scene) {
  const [results, total] = [h("div"), h("h2")];
  const path = shell.session.config.lists[scene.scene].slice(1);
  let filters = {};

  /** @param {Listing} page */
  function show({ columns, items, total: count }) {
    fill(total, rows(count));
    const cells = items.map((item) => columns.map((column) => cell(column, item[column.key])));
    return items.length
      ? table(
          scene.label,
          columns.map((column) => column.label),
          cells,
        )
      : empty(text("console.list.no_rows"));
  }

  /** @param {Event} [event] */
  function search(event) {
    if (event?.type === "submit") event.preventDefault();
    filters = event?.type === "submit" ? valuesOf(form) : {};
    fill(total, text("console.list.rows"));
    fill(
      results,
      paged((cursor) => shell.api.get(path, { ...filters, cursor }), show),
    );
  }

  const buttons = [
    h("button", { type: "reset" }, text("console.list.clear")),
    h("button", {}, text("console.search")),
  ];
  const form = h(
    "form",
    { submit: search, reset: search },
    filterFields(scene),
    h("div", { class: "actions" }, buttons),
  );
  search();
  return [
    h(
      "details",
      { class: "card", open: matchMedia("(min-width: 800px)").matches },
      h("summary", {}, text("console.label.filters")),
      form,
    ),
    h(
      "section",
      { class: "card" },
      h(
        "header",
        {},
        total,
        exportButton(shell, scene.scene, () => filters),
      ),
      results,
    ),
  ];
}
