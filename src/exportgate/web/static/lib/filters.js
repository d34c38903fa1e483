/** A scene's filters as a form, and as words. */

import { h } from "./dom.js";
import { chips, field, select } from "./parts.js";
import { text } from "./words.js";

/** @typedef {import("./api.js").Scene} Scene */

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

/** An empty list selects no rows, so it must not look like no filter. @param {unknown[]} values */
function listed(values) {
  if (values.length <= 8) return `[${values.join(", ")}]`;
  const first = values.slice(0, 8).join(", ");
  return text("console.filters.long_list", { first, count: values.length });
}

/** @param {Record<string, unknown>} filters @param {Scene | undefined} scene */
export function describeFilters(filters, scene) {
  const said = Object.entries(filters).flatMap(([name, value]) => {
    const filter = scene?.filters.find((one) => one.name === name);
    const choice = filter?.choices?.find((one) => String(one.value) === String(value));
    return value == null
      ? []
      : [
          `${filter?.label ?? name}: ${choice?.label ?? (Array.isArray(value) ? listed(value) : value)}`,
        ];
  });
  return said.length ? chips(said) : text("console.filters.none");
}
