/** A scene's filters as a form, and as text. */

import { h } from "./dom.js";
import { chips, field, select } from "./parts.js";
import { text } from "./words.js";

/** @import { Filter, Scene } from "./types.js" */

const MAX_LISTED = 8;

/** @param {Scene} scene */
export function filterFields(scene) {
  const fields = scene.filters.map((filter) => field(filter.label, control(filter)));
  return h("div", { class: "grid" }, fields);
}

/** @param {Filter} filter */
function control(filter) {
  const { name, required } = filter;
  if (filter.many) {
    // An <input> would join the lines of a pasted column into one value.
    const placeholder = text("console.filters.several_values");
    return h("textarea", { name, rows: 1, placeholder, spellcheck: "false" });
  }
  const choices = choicesOf(filter);
  if (choices.length > 0) {
    const all = [{ value: "", label: text("console.any") }, ...choices];
    return select(
      all.map(({ value, label }) => [value, label]),
      { name, required },
    );
  }
  if (filter.type === "time") {
    // It sends no offset, so the server reads it in the zone in which the pages show times.
    return h("input", { name, required, type: "datetime-local", step: 1 });
  }
  const type = filter.type === "date" ? "date" : "text";
  return h("input", { name, required, type, autocomplete: "off" });
}

/**
 * The form's values. An empty box is no filter, so it is left out.
 * @param {HTMLFormElement} form
 */
export function valuesOf(form) {
  const filled = [...new FormData(form)].filter(([, value]) => String(value).trim());
  return Object.fromEntries(filled);
}

/**
 * @param {Record<string, unknown>} filters
 * @param {Scene | undefined} scene It is missing if the scene has been removed.
 */
export function describeFilters(filters, scene) {
  const lines = [];
  for (const [name, given] of Object.entries(filters)) {
    if (given == null) continue;
    const filter = scene?.filters.find((one) => one.name === name);
    const label = filter?.label ?? name;
    const value = Array.isArray(given) ? describeList(given, filter) : describeValue(given, filter);
    lines.push(text("console.filters.item", { label, value }));
  }
  if (lines.length === 0) return text("console.filters.none");
  return chips(lines);
}

/**
 * The brackets matter: an empty list selects no rows, so it must not look like no filter.
 * @param {unknown[]} values
 * @param {Filter | undefined} filter
 */
function describeList(values, filter) {
  const labels = values.slice(0, MAX_LISTED).map((value) => describeValue(value, filter));
  const first = labels.join(", ");
  if (values.length <= MAX_LISTED) return `[${first}]`;
  return text("console.filters.long_list", { first, count: values.length });
}

/**
 * @param {unknown} value
 * @param {Filter | undefined} filter
 */
function describeValue(value, filter) {
  // A form sends every value as a string.
  const choice = choicesOf(filter).find((one) => String(one.value) === String(value));
  return choice?.label ?? String(value);
}

/** @param {Filter | undefined} filter */
function choicesOf(filter) {
  if (filter?.choices) return filter.choices;
  if (filter?.type !== "boolean") return [];
  return [
    { value: true, label: text("console.yes") },
    { value: false, label: text("console.no") },
  ];
}
