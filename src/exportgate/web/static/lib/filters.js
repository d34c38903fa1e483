/** A scene's filters as a form, and as text. */

import { fill, h } from "./dom.js";
import { namesOfIds } from "./options.js";
import { chips, field, select } from "./parts.js";
import { Picker } from "./picker.js";
import { dayField, relativeDayInWords, takesDay } from "./relative-days.js";
import { requireValid } from "./validity.js";
import { text } from "./words.js";

/** @import { Api } from "./api.js" */
/** @import { NameSource } from "./options.js" */
/** @import { Filter, Scene } from "./types.js" */
/** @typedef {Record<string, string | string[]>} FormValues */

const MAX_LISTED = 8;

/**
 * @param {Scene} scene
 * @param {object} options
 * @param {Api} [options.api] With it, ids that have names are picked by name.
 * @param {Record<string, unknown>} [options.values] What the boxes start with.
 * @param {boolean} [options.relativeDays] Whether to offer them. A host's list does not take them.
 */
export function filterFields(scene, { api, values = {}, relativeDays = false } = {}) {
  const fields = scene.filters.map((filter) => {
    const given = [values[filter.name] ?? []].flat().map(String);
    if (api && filter.has_names) return new Picker(api, scene, filter, given).element;
    if (!relativeDays || !takesDay(filter) || filter.many || filter.choices) {
      return field(filter.label, filledControl(filter, given));
    }
    const isRelative = given.length === 1 && relativeDayInWords(given[0]) !== null;
    if (isRelative) return dayField(filter, control(filter), given[0]);
    return dayField(filter, filledControl(filter, given), "");
  });
  return h("div", { class: "grid" }, fields);
}

/**
 * @param {Filter} filter
 * @param {string[]} given
 */
function filledControl(filter, given) {
  const value = given.join(filter.many ? "\n" : ", ");
  let box = control(filter);
  box.value = value;
  if (value && !box.value) {
    // A date box or a list of choices drops a value that it cannot show. A text box keeps it.
    box = h("input", { name: filter.name, required: filter.required, autocomplete: "off" });
    box.value = value;
  }
  return box;
}

/** @param {Filter} filter */
function control(filter) {
  const { name, required } = filter;
  if (filter.many) {
    // An <input> would join the lines of a pasted column into one value.
    const placeholder = text("console.filters.several_values");
    return h("textarea", { name, required, rows: 1, placeholder, spellcheck: "false" });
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
 * It throws if a box has invalid input, and says so beside that box.
 * @param {HTMLFormElement} form
 */
export function valuesOf(form) {
  requireValid(form);
  return filledValues(new FormData(form));
}

/**
 * The values that are not empty. A name that has several gets a list.
 * @param {FormData | URLSearchParams} entries
 * @returns {FormValues}
 */
export function filledValues(entries) {
  const filled = [];
  for (const name of new Set(entries.keys())) {
    const all = entries.getAll(name).map(String);
    const values = all.filter((value) => value.trim());
    if (values.length > 0) filled.push([name, values.length > 1 ? values : values[0]]);
  }
  return Object.fromEntries(filled);
}

/**
 * @param {Record<string, unknown>} filters
 * @param {Scene | undefined} scene It is missing if the scene has been removed.
 * @param {NameSource} [source] With it, ids get their names as soon as those have been read.
 */
export function describeFilters(filters, scene, source) {
  const lines = filterLines(filters, scene);
  if (lines.length === 0) return text("console.filters.none");
  const shown = chips(lines);
  if (scene && source) {
    withNames(filters, scene, source).then((named) => {
      const namedLines = filterLines(filters, named);
      if (String(namedLines) !== String(lines)) fill(shown, [...chips(namedLines).childNodes]);
    });
  }
  return shown;
}

/**
 * The scene, with the names of the ids in `filters` as its filters' choices.
 * Each name is followed by its id, since anyone may have typed it and two may be the same.
 * @param {Record<string, unknown>} filters
 * @param {Scene} scene
 * @param {NameSource} source
 * @returns {Promise<Scene>}
 */
export async function withNames(filters, scene, source) {
  const named = scene.filters.map(async (filter) => {
    const ids = [filters[filter.name] ?? []].flat().filter((id) => id !== "");
    if (!filter.has_names || ids.length === 0) return filter;
    const names = await namesOfIds(source, scene, filter, ids);
    const choices = [...names].map(([id, name]) => {
      return { value: id, label: text("console.filters.named", { name, id }) };
    });
    return { ...filter, choices };
  });
  return { ...scene, filters: await Promise.all(named) };
}

/**
 * @param {Record<string, unknown>} filters
 * @param {Scene | undefined} scene
 */
function filterLines(filters, scene) {
  const lines = [];
  for (const [name, given] of Object.entries(filters)) {
    if (given == null) continue;
    const filter = scene?.filters.find((one) => one.name === name);
    const label = filter?.label ?? name;
    const value = Array.isArray(given) ? describeList(given, filter) : describeValue(given, filter);
    lines.push(text("console.filters.item", { label, value }));
  }
  return lines;
}

/**
 * The brackets matter: an empty list selects no rows, so it must not look like no filter.
 * @param {unknown[]} values
 * @param {Filter | undefined} filter
 */
function describeList(values, filter) {
  const all = values.map((value) => describeValue(value, filter)).join(", ");
  if (values.length <= MAX_LISTED) return `[${all}]`;
  return text("console.filters.long_list", { all, count: values.length });
}

/**
 * @param {unknown} value
 * @param {Filter | undefined} filter
 */
function describeValue(value, filter) {
  // A form sends every value as a string.
  const choice = choicesOf(filter).find((one) => String(one.value) === String(value));
  const relativeDay = takesDay(filter) ? relativeDayInWords(value) : null;
  const asGiven = typeof value === "object" ? JSON.stringify(value) : String(value);
  return choice?.label ?? relativeDay ?? asGiven;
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
