/** A scene's filters as a form, and as words. */

import { h } from "./dom.js";
import { chips, field, select } from "./parts.js";
import { text } from "./words.js";

/** @typedef {import("./api.js").Scene} Scene */
/** @typedef {import("./api.js").Filter} Filter */

/** @param {import("./api.js").Filter} filter */
function control({ name, type, many, required, choices }) {
  const truth = [
    { value: true, label: text("console.yes") },
    { value: false, label: text("console.no") },
  ];
  const options = many ? null : (choices ?? (type === "boolean" ? truth : null));
  if (options) {
    return select(
      [
        ["", text("console.any")],
        ...options.map((one) => /** @type {[unknown, string]} */ ([one.value, one.label])),
      ],
      { name, required },
    );
  }
  // An input would run the lines of a pasted column together.
  if (many)
    return h("textarea", {
      name,
      rows: 1,
      placeholder: text("console.filters.several_values"),
      spellcheck: "false",
    });
  return h("input", {
    name,
    required,
    type: type === "date" ? "date" : "text",
    autocomplete: "off",
  });
}

/** @param {Scene} scene */
export const filterFields = (scene) =>
  h(
    "div",
    { class: "grid" },
    scene.filters.map((filter) => field(filter.label, control(filter))),
  );

/** A box left empty is no filter, so it is left out. @param {HTMLFormElement} form */
export const valuesOf = (form) =>
  Object.fromEntries([...new FormData(form)].filter(([, value]) => String(value).trim()));

const MAX_LISTED = 8;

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
