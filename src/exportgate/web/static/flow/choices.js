/** The first step of an export: what it will hold, and in which format. There is no choice of columns. */

import { h } from "../lib/dom.js";
import { attempt, chips, tick } from "../lib/parts.js";
import { text } from "../lib/words.js";

/** @param {import("../lib/api.js").Offer} offer @param {(choices: object) => Promise<unknown>} start */
export function choicesForm({ fields, plain_fields = [] }, start) {
  const outlet = h("div");
  const [xlsx, csv] = [true, false].map((checked) =>
    h("input", { type: "radio", name: "format", checked }),
  );
  const [encrypt, raw, plain] = [0, 1, 2].map(() => h("input", { type: "checkbox" }));
  const forPrograms = tick(raw, text("console.choices.raw_csv"));
  const unmasked = plain_fields.map((field) => field.label);
  const change = () => forPrograms.toggleAttribute("hidden", !csv.checked);
  const submit = attempt(outlet, () =>
    start({
      format: csv.checked ? "csv" : "xlsx",
      csv_profile: csv.checked && raw.checked ? "raw" : "excel",
      encrypt: encrypt.checked || undefined,
      plain: plain.checked || undefined,
    }),
  );
  change();
  return h(
    "form",
    { submit, change },
    h(
      "div",
      {},
      h("h3", {}, text("console.choices.columns", { count: fields.length })),
      chips(fields.map((field) => field.label)),
    ),
    plain_fields.length > 0 &&
      tick(plain, text("console.choices.without_masks", { fields: unmasked })),
    h(
      "fieldset",
      { class: "row" },
      h("legend", {}, text("console.choices.format")),
      tick(xlsx, "Excel (XLSX)"),
      tick(csv, "CSV"),
    ),
    h(
      "details",
      {},
      h("summary", {}, text("console.choices.more_options")),
      tick(encrypt, text("console.choices.encrypt")),
      forPrograms,
    ),
    outlet,
    h(
      "div",
      { class: "actions" },
      h("button", { class: "primary", autofocus: true }, text("console.choices.start")),
    ),
  );
}
