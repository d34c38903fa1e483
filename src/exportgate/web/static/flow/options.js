/** A request's options in words. */

import { text } from "../lib/words.js";

export const separators = () =>
  new Map([
    [",", text("console.choices.comma")],
    [";", text("console.choices.semicolon")],
    ["\t", text("console.choices.tab")],
    ["|", text("console.choices.pipe")],
  ]);

/**
 * An approver must see all that is approved, so an option that has no words is shown as it is.
 * @param {Record<string, unknown>} options
 */
export function optionsInWords(options) {
  return Object.entries(options).map(([name, value]) => optionInWords(name, value));
}

/**
 * @param {string} name
 * @param {unknown} value
 */
function optionInWords(name, value) {
  if (name === "plain" && value) return text("console.options.plain");
  if (name === "csv_profile" && value === "raw") return text("console.choices.raw_csv");
  if (name === "omit" && Array.isArray(value)) {
    return text("console.options.omit", { fields: value });
  }
  if (name === "encrypt") {
    return item(text("console.approvals.encrypted"), text(value ? "console.yes" : "console.no"));
  }
  const separator = name === "csv_separator" && separators().get(String(value));
  if (separator) return item(text("console.choices.separator"), separator);
  return item(name, JSON.stringify(value));
}

/**
 * @param {string} label
 * @param {string} value
 */
const item = (label, value) => text("console.filters.item", { label, value });
